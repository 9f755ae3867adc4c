package secret

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
)

const text = "sixteen characters or more"

func mustParse(t *testing.T, text string) *Secret {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParse(t *testing.T) {
	if mustParse(t, "") != nil {
		t.Error("no text made a secret")
	}
	for _, short := range []string{"\n", "hunter2", "123456789012345\n", strings.Repeat("é", 15)} {
		if _, err := Parse(short); err == nil || !strings.Contains(err.Error(), "openssl rand") || strings.Contains(err.Error(), short) {
			t.Errorf("Parse(%q): %v", short, err)
		}
	}
	key := mustParse(t, text).GossipKey()
	if !bytes.Equal(key, mustParse(t, text+"\r\n").GossipKey()) || bytes.Equal(key, mustParse(t, text+"!").GossipKey()) {
		t.Error("the key must depend on the text, and not on its line ending")
	}
}

func TestNeverShown(t *testing.T) {
	s := mustParse(t, text)
	var shown bytes.Buffer
	for _, value := range []any{s, *s, struct{ hidden *Secret }{s}, struct{ hidden Secret }{*s}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
			fmt.Fprintf(&shown, verb, value)
		}
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "secret", value)
	}
	key := s.GossipKey()
	for _, leak := range []string{text, string(key), fmt.Sprintf("%x", key), fmt.Sprintf("%d", key)} {
		if strings.Contains(shown.String(), leak) {
			t.Errorf("the output reveals a key: %s", &shown)
		}
	}
}

// serverAccepts runs a handshake over loopback, which unlike net.Pipe has room for an alert.
func serverAccepts(t *testing.T, client, server *tls.Config) bool {
	t.Helper()
	l, err := tls.Listen("tcp", "127.0.0.1:0", server)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	raw, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = raw.Close() }()
	go func() { _ = tls.Client(raw, client).Handshake() }()
	conn, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	return conn.(*tls.Conn).Handshake() == nil
}

func TestEachEndChecksTheOther(t *testing.T) {
	member := mustParse(t, text).TLS()
	if !serverAccepts(t, mustParse(t, text).TLS(), member) {
		t.Error("two holders of one secret could not connect")
	}
	stranger := mustParse(t, text+"!").TLS()
	stranger.VerifyConnection = nil // so that only the member's check counts
	anonymous := stranger.Clone()
	anonymous.Certificates = nil
	if serverAccepts(t, stranger, member) || serverAccepts(t, anonymous, member) || serverAccepts(t, member, stranger) {
		t.Error("a member connected with a process that lacks the secret")
	}
}
