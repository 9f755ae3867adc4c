package server_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/server"
)

const adminKey = "the-first-admin-key"

func openNode(t *testing.T) *node.Node {
	n, err := node.OpenAlone(t.Context(), node.Config{Dir: "data", FS: vfs.NewMem(), Logger: slog.New(slog.DiscardHandler)}, 0)
	check(t, err)
	t.Cleanup(func() { _ = n.Close() })
	return n
}

// secured is a router of its own that requires keys.
type secured struct {
	t    *testing.T
	addr string
}

func serveSecured(t *testing.T, n *node.Node, adminKey string) secured {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := router.New(n.Cluster())
	t.Cleanup(r.Close)
	s := server.Serve(l, r, server.Options{Logger: slog.New(slog.NewTextHandler(t.Output(), nil)), RequireKeys: true, AdminKey: adminKey})
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	return secured{t, l.Addr().String()}
}

func (s secured) sdk(key string) *client.Client {
	c, err := client.New([]string{s.addr}, client.WithKey(key))
	check(s.t, err)
	s.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s secured) mint(role client.Role, namespace string) (id, secret string) {
	key, secret, err := s.sdk(adminKey).CreateKey(s.t.Context(), client.KeySpec{Role: role, Namespace: namespace})
	check(s.t, err)
	return key.ID, secret
}

// http sends "METHOD /path", with headers as name and value in turn.
func (s secured) http(key, request, body string, headers ...string) (status int, answer string) {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, strings.NewReader(body))
	check(s.t, err)
	if key != "" {
		r.Header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	response, err := http.DefaultClient.Do(r)
	check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	check(s.t, err)
	if response.StatusCode == http.StatusUnauthorized && response.Header.Get("WWW-Authenticate") == "" {
		s.t.Errorf("%s: a 401 without WWW-Authenticate", request)
	}
	if key != "" && strings.Contains(string(text), key) {
		s.t.Errorf("%s: the answer repeats the key", request)
	}
	return response.StatusCode, string(text)
}

func (s secured) wantHTTP(status int, mention, key, request, body string, headers ...string) {
	s.t.Helper()
	if got, answer := s.http(key, request, body, headers...); got != status || !strings.Contains(answer, mention) {
		s.t.Errorf("%s: got %d %s, want %d and %s", request, got, answer, status, mention)
	}
}

func wantKind(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got error %v, want %v", err, kind)
	}
}

func TestKeysComeAndGoOnEveryRouterAtOnce(t *testing.T) {
	t.Parallel()
	n := openNode(t)
	first, second := serveSecured(t, n, adminKey), serveSecured(t, n, "")
	check(t, first.sdk(adminKey).Ready(t.Context()))
	check(t, second.sdk(adminKey).Ready(t.Context())) // stored by its first use, and now second holds a lease

	id, secret := first.mint(client.RoleWrite, "")
	writer := second.sdk(secret)
	check(t, writer.Ready(t.Context()))
	revoked := make(chan struct{})
	go func() {
		defer close(revoked)
		first.wantHTTP(204, "", adminKey, "DELETE /admin/v1/keys/"+id, "")
	}()
	for busy := true; busy; {
		select {
		case <-revoked:
			busy = false
		default:
			second.http(secret, "GET /v1/tags", "") // keeps the lease renewed
			time.Sleep(5 * time.Millisecond)
		}
	}
	_, err := writer.Attach(t.Context(), "a", []string{"x"})
	wantKind(t, err, client.ErrUnauthenticated)
	second.wantHTTP(401, "revoked", secret, "GET /v1/tags", "")
	second.wantHTTP(404, "", adminKey, "DELETE /admin/v1/keys/unknown", "")
}

func TestANewAdminKeyReplacesARevokedOne(t *testing.T) {
	t.Parallel()
	n := openNode(t)
	admin := serveSecured(t, n, adminKey).sdk(adminKey)
	keys, err := admin.Keys(t.Context())
	if err != nil || len(keys) != 1 || keys[0].Name != "TAGSHARD_ADMIN_KEY" {
		t.Fatalf("keys: %v, error %v", keys, err)
	}
	check(t, admin.RevokeKey(t.Context(), keys[0].ID))
	_, err = admin.Cluster(t.Context())
	wantKind(t, err, client.ErrUnauthenticated)

	restarted := serveSecured(t, n, adminKey)
	restarted.wantHTTP(401, "", adminKey, "GET /admin/v1/cluster", "")
	const replacement = "another-admin-key-entirely"
	serveSecured(t, n, replacement).wantHTTP(200, `"healthy":true`, replacement, "GET /admin/v1/cluster", "")
	restarted.wantHTTP(200, `"jobs_running":0`, replacement, "GET /admin/v1/cluster", "")
}

func TestBoundKeyStaysInItsNamespace(t *testing.T) {
	s := serveSecured(t, openNode(t), adminKey)
	otherID, _ := s.mint(client.RoleRead, "other")
	_, secret := s.mint(client.RoleAdmin, "acme")
	tenant := s.sdk(secret)
	s.wantHTTP(201, "", secret, "POST /v1/content/http/tags", `{"tag_name": "x"}`)
	_, attachErr := tenant.Attach(t.Context(), "grpc", []string{"x"})
	_, importErr := tenant.Import(t.Context(), strings.NewReader(`{"content_id": "import", "tags": ["x"]}`))
	var export strings.Builder
	check(t, errors.Join(attachErr, importErr, tenant.Export(t.Context(), &export)))
	if strings.Count(export.String(), "\n") != 3 {
		t.Errorf("exported %s", &export)
	}
	const count = "GET /v1/search?count=true&consistency=strong"
	s.wantHTTP(200, `"count":3`, adminKey, count, "", "Tagshard-Namespace", "acme")
	s.wantHTTP(200, `"count":0`, adminKey, count, "")

	s.wantHTTP(201, `"namespace":"acme"`, secret, "POST /admin/v1/keys", `{"role": "admin"}`)
	s.wantHTTP(403, "bound", secret, "POST /admin/v1/keys", `{"role": "read", "namespace": "other"}`)
	wantKind(t, tenant.RevokeKey(t.Context(), otherID), client.ErrNotFound)
	if keys, err := tenant.Keys(t.Context()); len(keys) != 2 {
		t.Errorf("it sees %v, error %v", keys, err)
	}
	wantKind(t, tenant.With(client.WithKey(adminKey)).Ready(t.Context()), client.ErrInvalid)
}

func TestRepeatedCreationMakesOneKey(t *testing.T) {
	s := serveSecured(t, openNode(t), adminKey)
	const create = "POST /admin/v1/keys"
	s.wantHTTP(201, `"key":"tsk_`, adminKey, create, `{"role": "read"}`, "Idempotency-Key", "k")
	s.wantHTTP(409, "key_exists", adminKey, create, `{"role": "read"}`, "Idempotency-Key", "k")
	s.wantHTTP(422, "reused", adminKey, create, `{"role": "write"}`, "Idempotency-Key", "k")
	s.wantHTTP(400, "manage-tags", adminKey, create, `{"role": "root"}`)
	if _, list := s.http(adminKey, "GET /admin/v1/keys", ""); strings.Count(list, `"id"`) != 2 || strings.Contains(list, "tsk_") {
		t.Errorf("listed %s", list)
	}
}

func TestWithKeysAnyHostPassesButNoOtherSite(t *testing.T) {
	s := serveSecured(t, openNode(t), adminKey)
	s.wantHTTP(200, "", adminKey, "GET /v1/tags", "", "Host", "tags.example")
	s.wantHTTP(403, "another site", adminKey, "GET /v1/tags", "", "Sec-Fetch-Site", "cross-site")
}

func TestRefusalDoesNotWaitForTheBody(t *testing.T) {
	conn, err := net.Dial("tcp", serveSecured(t, openNode(t), adminKey).addr)
	check(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "POST /v1/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n")
	check(t, err)
	reply := make([]byte, len("HTTP/1.1 401"))
	if _, err := io.ReadFull(conn, reply); string(reply) != "HTTP/1.1 401" {
		t.Errorf("got %q, error %v", reply, err)
	}
}
