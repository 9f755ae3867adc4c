// Package secret derives, from the one secret that a cluster's processes share,
// the key that encrypts gossip and the identity that they prove to each other.
//
// Whoever holds the secret is a member. Trust rests on nothing else: not on
// files, host names or clocks. No way of formatting a [Secret] reveals it.
package secret

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	minCharacters  = 16
	gossipKeyBytes = 32
	redacted       = "[redacted]"
)

var errStranger = errors.New("the other end has a different TAGSHARD_SECRET")

// Secret holds the derived keys. They are kept in closures, where reflection,
// and so fmt, cannot reach them even through another type's unexported field.
type Secret struct {
	gossipKey func() []byte
	tls       func() *tls.Config
}

// Parse derives the keys from text, less any line ending. It returns nil for "".
func Parse(text string) (*Secret, error) {
	if text == "" {
		return nil, nil
	}
	text = strings.TrimRight(text, "\r\n")
	if length := utf8.RuneCountInString(text); length < minCharacters {
		return nil, fmt.Errorf("the secret has %d characters and needs at least %d; make one with `openssl rand -hex 32`", length, minCharacters)
	}
	keys, err := hkdf.Key(sha256.New, []byte(text), nil, "tagshard cluster keys 1", gossipKeyBytes+ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("derive keys from the secret: %w", err)
	}
	config, err := mutualTLS(ed25519.NewKeyFromSeed(keys[gossipKeyBytes:]))
	if err != nil {
		return nil, fmt.Errorf("derive a certificate from the secret: %w", err)
	}
	return &Secret{gossipKey: func() []byte { return slices.Clone(keys[:gossipKeyBytes]) }, tls: config.Clone}, nil
}

// mutualTLS accepts exactly the peers that sign their handshake with key.
// The certificate only carries the public half; none of its other fields is read.
func mutualTLS(key ed25519.PrivateKey) (*tls.Config, error) {
	public, _ := key.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		// This skips the checks of chain, name and dates, which VerifyConnection replaces.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errStranger
			}
			return nil
		},
	}, nil
}

// GossipKey returns an AES-256 key.
func (s Secret) GossipKey() []byte { return s.gossipKey() }

// TLS returns a configuration for either end of a connection between members.
func (s Secret) TLS() *tls.Config { return s.tls() }

// String hides the secret from fmt.
func (Secret) String() string { return redacted }

// GoString hides the secret from fmt's %#v.
func (Secret) GoString() string { return redacted }

// LogValue hides the secret from slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }
