package links_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

// site is a server on loopback, with an SDK client for it.
type site struct {
	*client.Client
	t         *testing.T
	router    *router.Router
	addr      string
	transport *http.Transport
	stop      func()
}

func newSite(t *testing.T, options links.Options) site {
	return serve(t, routertest.New(t), server.Options{Links: options})
}

func serve(t *testing.T, r *router.Router, options server.Options) site {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	running := server.Serve(listener, r, options)
	s := site{t: t, router: r, addr: listener.Addr().String(), transport: &http.Transport{}}
	s.stop = sync.OnceFunc(func() {
		s.transport.CloseIdleConnections()
		check(t, running.Shutdown(context.Background()))
	})
	t.Cleanup(s.stop)
	s.Client = s.connect(options.AdminKey)
	return s
}

func (s site) connect(key string) *client.Client {
	c := must(client.New([]string{s.addr}, client.WithKey(key)))(s.t)
	s.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s site) in(namespace string) site {
	s.Client = s.With(client.WithNamespace(namespace))
	return s
}

func (s site) as(user string) *client.Client { return s.With(client.WithUser(user)) }

// patient returns a context that outlasts an election on a busy machine.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func (s site) shorten(user, url string, tags ...string) client.Link {
	s.t.Helper()
	return must(s.CreateLink(patient(s.t), client.LinkSpec{UserID: user, URL: url, Tags: tags, AnyUser: true}))(s.t)
}

type answer struct {
	header http.Header
	body   string
}

// try sends "METHOD /path" through the bare transport, which follows no redirect. Headers are names and values in turn.
func (s site) try(request, body string, headers ...string) (int, answer) {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, strings.NewReader(body)))(s.t)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := s.transport.RoundTrip(r)
	check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, answer{response.Header, string(must(io.ReadAll(response.Body))(s.t))}
}

// want checks a request's status, and that its answer mentions some text.
func (s site) want(status int, mention, request, body string, headers ...string) answer {
	s.t.Helper()
	got, a := s.try(request, body, headers...)
	if got != status || !strings.Contains(a.body, mention) {
		s.t.Fatalf("%s %s: %d %s, want %d with %q", request, body, got, a.body, status, mention)
	}
	return a
}

func (a answer) field(t *testing.T, name string) string {
	t.Helper()
	var fields map[string]any
	check(t, json.Unmarshal([]byte(a.body), &fields))
	return fields[name].(string)
}

func (s site) redirects(link client.Link, headers ...string) {
	s.t.Helper()
	equal(s.t, s.want(302, "", "GET /s/"+link.Code, "", headers...).header.Get("Location"), link.URL)
}

func (s site) awaitStatus(code string, want int) {
	s.t.Helper()
	eventually(s.t, func() bool {
		got, _ := s.try("HEAD /s/"+code, "")
		return got == want
	})
}

// awaitClicks fails if the count passes want, as it would if a batch applied twice.
func (s site) awaitClicks(code string, want int64) client.Link {
	s.t.Helper()
	var link client.Link
	eventually(s.t, func() bool {
		link = must(s.Link(patient(s.t), code))(s.t)
		return link.Clicks >= want
	})
	equal(s.t, link.Clicks, want)
	return link
}

func (s site) awaitJob(job client.Job, err error) {
	s.t.Helper()
	check(s.t, err)
	eventually(s.t, func() bool { return must(s.Job(patient(s.t), job.ID))(s.t).State == "done" })
}

func (s site) popular(minClicks int64) (urls []string) {
	s.t.Helper()
	for link, err := range s.PopularLinks(patient(s.t), minClicks) {
		check(s.t, err)
		urls = append(urls, link.URL)
	}
	return urls
}

func (s site) wantItem(link client.Link, status int) {
	s.t.Helper()
	s.want(status, "", "GET /v1/content/"+link.ContentID, "")
}

func (s site) wantNoRows() {
	s.t.Helper()
	if kinds := must(links.Kinds(s.t.Context(), s.router))(s.t); len(kinds) > 0 {
		s.t.Errorf("entries are left: %v", kinds)
	}
}

// clock stands still until it is set.
type clock struct{ unix atomic.Int64 }

func (c *clock) now() time.Time { return time.Unix(c.unix.Load(), 0) }

func (c *clock) set(t *testing.T, text string) {
	c.unix.Store(must(time.Parse(time.DateTime, text))(t).Unix())
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("it never happened")
		}
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func refused(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func second[T any](_ T, err error) error { return err }
