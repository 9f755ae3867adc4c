package auth

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/wire"
)

// minChosenKeyChars matters because keys are stored under a fast hash, which protects only what cannot be guessed.
const minChosenKeyChars = 16

// CheckChosenKey refuses an operator's own key if it is weak, or a header could not carry it.
func CheckChosenKey(key string) error {
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the key may hold only printable ASCII characters, and no space or line break")
	}
	if len(key) < minChosenKeyChars {
		return fmt.Errorf("the key has %d characters; it needs at least %d", len(key), minChosenKeyChars)
	}
	return nil
}

const hashBytes = sha256.Size

// Credential is the key that a request brought, hashed. The zero value is no key.
type Credential struct {
	hash  [hashBytes]byte
	given bool
}

// ParseAuthorization reads an Authorization header. Any scheme but Bearer counts as no key.
func ParseAuthorization(header string) Credential {
	scheme, secret, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Credential{}
	}
	return credentialOf(strings.TrimSpace(secret))
}

func credentialOf(secret string) Credential {
	if secret == "" {
		return Credential{}
	}
	return Credential{hash: sha256.Sum256([]byte(secret)), given: true}
}

func (c Credential) matches(key *wire.Key) bool { return bytes.Equal(key.Hash, c.hash[:]) }

func (c Credential) asKey() *wire.Key {
	return &wire.Key{Id: KeyID(c.hash[:]), Hash: c.hash[:], CreatedAtUnixMs: time.Now().UnixMilli()}
}

func (c Credential) asAdminKey() *wire.Key {
	key := c.asKey()
	key.Name, key.Role, key.FromEnvironment = "TAGSHARD_ADMIN_KEY", wire.Key_ADMIN, true
	return key
}

// secretPrefix lets people and secret scanners recognize a key.
const secretPrefix = "tsk_"

// Mint returns the secret that a random seed stands for, and its stored form, as yet without a role.
func Mint(seed []byte) (secret string, key *wire.Key) {
	digest := sha256.Sum256(seed)
	secret = secretPrefix + hex.EncodeToString(digest[:24])
	return secret, credentialOf(secret).asKey()
}

// KeyID returns the id of the key that origin identifies, and reveals nothing of origin.
func KeyID(origin []byte) string {
	digest := sha256.Sum256(origin)
	return hex.EncodeToString(digest[:8])
}
