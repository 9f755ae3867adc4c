package httpapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/router/httpapi"
	"github.com/tagshard/tagshard/router/metrics"
	"github.com/tagshard/tagshard/router/routertest"
)

// client talks to a real node over a loopback socket.
type client struct {
	t       *testing.T
	server  *httptest.Server
	headers map[string]string
}

func newHandler(t testing.TB) http.Handler {
	return httpapi.New(routertest.New(t), httpapi.Options{Requests: metrics.NewRequests(slog.New(slog.DiscardHandler))})
}

func newClient(t *testing.T) client {
	return serve(t, newHandler(t))
}

func serve(t *testing.T, handler http.Handler) client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return client{t: t, server: server}
}

// with returns a client that sends this header, and no other.
func (c client) with(header, value string) client {
	c.headers = map[string]string{header: value}
	return c
}

// do sends a request written as "METHOD /path", with the Content-Type of curl -d.
func (c client) do(request, body string) answer {
	c.t.Helper()
	return c.stream(request, strings.NewReader(body))
}

func (c client) stream(request string, body io.Reader) answer {
	c.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.server.URL, body)
	if err != nil {
		c.t.Fatal(err)
	}
	// Opaque is sent exactly as written.
	r.URL.Opaque, r.URL.RawQuery, _ = strings.Cut(target, "?")
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for header, value := range c.headers {
		r.Header.Set(header, value)
	}
	r.Host = c.headers["Host"]
	response, err := c.server.Client().Do(r)
	if err != nil {
		c.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return answer{t: c.t, request: request, status: response.StatusCode, header: response.Header, body: string(text)}
}

// sendThenRead writes raw text, ends its side of the connection, and returns the raw reply.
func (c client) sendThenRead(request string) string {
	c.t.Helper()
	conn, err := net.Dial("tcp", c.server.Listener.Addr().String())
	if err != nil {
		c.t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_, writeErr := io.WriteString(conn, request)
	closeErr := conn.(*net.TCPConn).CloseWrite()
	reply, readErr := io.ReadAll(conn)
	if err := errors.Join(writeErr, closeErr, readErr); err != nil {
		c.t.Fatal(err)
	}
	return string(reply)
}

type answer struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    string
}

// is checks the status, and that the body contains pattern.
func (a answer) is(status int, pattern string) answer {
	a.t.Helper()
	if a.status != status || !contains(a.parse(a.body), a.parse(pattern)) {
		a.t.Errorf("%s\n got %d %.600s\nwant %d %s", a.request, a.status, a.body, status, pattern)
	}
	return a
}

// fails checks for a problem document whose detail mentions cause.
func (a answer) fails(status int, code, cause string) answer {
	a.t.Helper()
	a.is(status, fmt.Sprintf(`{"status": %d, "title": %q, "code": %q}`, status, http.StatusText(status), code))
	if a.header.Get("Content-Type") != "application/problem+json" || !strings.Contains(a.text("detail"), cause) {
		a.t.Errorf("%s\n got %s %.600s\nwant a problem that mentions %s", a.request, a.header.Get("Content-Type"), a.body, cause)
	}
	return a
}

// finds checks a search's item ids, in order.
func (a answer) finds(ids ...string) answer {
	a.t.Helper()
	hits := make([]string, len(ids))
	for i, id := range ids {
		hits[i] = fmt.Sprintf(`{"content_id": %q}`, id)
	}
	return a.is(200, `{"content_items": [`+strings.Join(hits, ",")+`]}`)
}

// text returns a top-level field of the body.
func (a answer) text(field string) string {
	a.t.Helper()
	object, _ := a.parse(a.body).(map[string]any)
	if object[field] == nil || object[field] == "" {
		a.t.Fatalf("%s: no %s in %.600s", a.request, field, a.body)
	}
	return fmt.Sprint(object[field])
}

func (a answer) parse(text string) (value any) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		a.t.Fatalf("%s: %v in %.600s", a.request, err, text)
	}
	return value
}

// contains is equality, except that an object may have fields that the pattern
// does not mention, and must lack those that it gives as null.
func contains(value, pattern any) bool {
	switch pattern := pattern.(type) {
	case map[string]any:
		object, ok := value.(map[string]any)
		for name, want := range pattern {
			got, present := object[name]
			ok = ok && present == (want != nil) && contains(got, want)
		}
		return ok
	case []any:
		list, ok := value.([]any)
		ok = ok && len(list) == len(pattern)
		for i, want := range pattern {
			ok = ok && contains(list[i], want)
		}
		return ok
	default:
		return reflect.DeepEqual(value, pattern)
	}
}
