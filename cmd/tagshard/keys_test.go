package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

func serveWith(t *testing.T, options server.Options) (addr string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := server.Serve(l, routertest.New(t), options)
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	return l.Addr().String()
}

func TestKeyCommands(t *testing.T) {
	const adminKey = "the-first-admin-key"
	t.Setenv("TAGSHARD_ADDR", serveWith(t, server.Options{RequireKeys: true, AdminKey: adminKey}))
	fails(t, "needs an API key.*--key", "tags", "a")
	t.Setenv("TAGSHARD_KEY", adminKey)
	if help := succeeds(t, "tags", "--help"); strings.Contains(help, adminKey) {
		t.Error("the help shows the key")
	}
	fails(t, "--role", "admin", "keys", "create", "sync")
	secret := strings.TrimSpace(succeeds(t, "admin", "keys", "create", "sync", "--role", "write", "--namespace", "acme"))

	prints(t, "x\n", "tag", "a", "x", "--key", secret)
	prints(t, "x\n", "tags", "a", "--namespace", "acme")
	fails(t, "needs manage-tags", "export", "--key", secret)
	fails(t, "^tagshard: [^\n]*needs manage-tags\nAn admin can make[^\n]*\n$", "import", "-", "--key", secret)
	fails(t, "needs admin", "admin", "verify", "--key", secret)
	prints(t, "Checked 1 item: no differences.\n", "admin", "verify")

	listed := strings.Fields(succeeds(t, "admin", "keys", "list", "--namespace", "acme"))
	if len(listed) != 10 || listed[6] != "write" || listed[9] != "sync" {
		t.Fatalf("listed %q", listed)
	}
	succeeds(t, "admin", "keys", "revoke", listed[5])
	fails(t, "revoked", "tags", "a", "--key", secret)
}

// writeCertificate makes a self-signed one for loopback, in one file with its key.
func writeCertificate(t *testing.T, name string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	data := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(certErr, keyErr, os.WriteFile(name, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestTLS(t *testing.T) {
	file := filepath.Join(t.TempDir(), "server.pem")
	writeCertificate(t, file)
	config, err := server.LoadTLS(file, file, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	secure, plain := serveWith(t, server.Options{TLS: config}), serveWith(t, server.Options{})
	prints(t, "x\n", "tag", "a", "x", "--addr", secure, "--ca-cert", file)

	trust, _ := (&connectionFlags{caCert: file}).tlsConfig()
	if err := os.WriteFile(file, []byte("half written"), 0o600); err != nil {
		t.Fatal(err)
	}
	// A browser offers HTTP/2 as well, which only gRPC may get.
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trust.RootCAs}, ForceAttemptHTTP2: true}
	response, err := (&http.Client{Transport: transport}).Get("https://" + secure + "/v1/content/a")
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("over HTTPS, with the file half written: %v, error %v", response, err)
	}
	writeCertificate(t, file)
	prints(t, "x\n", "tags", "a", "--addr", secure, "--ca-cert", file)

	for hint, args := range map[string][]string{
		"add --tls":       {"--addr", secure},
		"Give --ca-cert":  {"--addr", secure, "--tls"},
		"Leave out --tls": {"--addr", plain, "--tls"},
	} {
		t.Run(hint, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			var stderr strings.Builder
			if run(ctx, append([]string{"tags", "a"}, args...), nil, &stderr, &stderr) == 0 || !strings.Contains(stderr.String(), hint) {
				t.Errorf("got %s", &stderr)
			}
		})
	}
}
