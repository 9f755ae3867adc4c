package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router/routertest"
)

// attachUnanswered starts a write whose answer the proxy loses, and returns once it has applied.
func attachUnanswered(ctx context.Context, t *testing.T) (direct *client.Client, p *proxy, outcome <-chan error) {
	addr, _ := serve(t, routertest.New(t))
	direct, p = connect(t, addr), newProxy(t, addr)
	c := connect(t, p.addr)
	equal(t, "Ready", c.Ready(ctx), nil)

	p.mute.Store(true)
	done := make(chan error, 1)
	go func() {
		_, err := c.Attach(ctx, "a", []string{"x"})
		done <- err
	}()
	for len(must(direct.Tags(ctx, "a"))) == 0 {
		time.Sleep(time.Millisecond)
	}
	return direct, p, done
}

func patient(t *testing.T) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.Context(), time.Minute)
}

func TestRetryAfterALostAnswerAppliesOnce(t *testing.T) {
	ctx, cancel := patient(t)
	defer cancel()
	direct, p, outcome := attachUnanswered(ctx, t)
	must(direct.Detach(ctx, "a", []string{"x"}))
	p.cut()
	equal(t, "error of the retried write", <-outcome, nil)
	equal(t, "tags after the retry", must(direct.Tags(ctx, "a")), nil)
}

func TestUnansweredWriteHasUnknownOutcome(t *testing.T) {
	ctx, cancel := patient(t)
	_, _, outcome := attachUnanswered(ctx, t)
	cancel()
	err := <-outcome
	wantError(t, err, client.ErrOutcomeUnknown, context.Canceled)
	equal(t, "is ErrUnavailable", errors.Is(err, client.ErrUnavailable), false)
}

func TestUnsentWriteIsUnavailable(t *testing.T) {
	addr, s := serve(t, routertest.New(t))
	equal(t, "Shutdown", s.Shutdown(t.Context()), nil)
	c := connect(t, addr)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := c.Attach(ctx, "a", []string{"x"})
	wantError(t, err, client.ErrUnavailable, context.DeadlineExceeded)
	equal(t, "is ErrOutcomeUnknown", errors.Is(err, client.ErrOutcomeUnknown), false)

	equal(t, "Close", c.Close(), nil)
	equal(t, "second Close", c.Close(), nil)
	_, err = c.Attach(t.Context(), "a", []string{"x"})
	wantError(t, err, client.ErrClosed)
	_, err = c.Import(t.Context(), strings.NewReader(""))
	wantError(t, err, client.ErrClosed)
}

// Callers share a client while its connections are cut and its servers shut down.
// No call may fail or apply twice, and each search must see its caller's last write.
func TestFailoverUnderLoad(t *testing.T) {
	ctx, cancel := patient(t)
	defer cancel()
	r := routertest.New(t)
	firstAddr, first := serve(t, r)
	secondAddr, second := serve(t, r)
	lastAddr, _ := serve(t, r)
	p := newProxy(t, lastAddr)
	c := connect(t, firstAddr, secondAddr, p.addr)

	var callers sync.WaitGroup
	for caller := range 16 {
		callers.Go(func() {
			id, version := fmt.Sprint(caller), uint64(0)
			for round := range 40 {
				switch {
				case caller > 0:
				case round == 5:
					equal(t, "Shutdown", first.Shutdown(ctx), nil)
				case round == 10:
					equal(t, "Shutdown", second.Shutdown(ctx), nil)
				case round%4 == 0:
					p.cut()
				}
				name := fmt.Sprintf("%d/%d", caller, round)
				written, err := c.SetTags(ctx, id, []string{name}, client.IfVersion(version))
				if err != nil {
					t.Errorf("write %s: %v", name, err)
					return
				}
				version = written.Item.Version
				if page, err := c.Search(ctx, client.Query{All: []string{name}}); err != nil || len(page.Items) != 1 {
					t.Errorf("search %s: %v, error %v", name, ids(page), err)
				}
			}
		})
	}
	callers.Wait()
}

func TestTokenCarriesFreshnessToAnotherClient(t *testing.T) {
	addr, _ := serve(t, routertest.New(t))
	writer, reader := connect(t, addr), connect(t, addr).With(client.WithoutReadYourWrites())
	for i := range 50 {
		id := fmt.Sprint(i)
		written := must(writer.Attach(t.Context(), id, []string{"x"}))
		page := must(reader.Search(t.Context(), client.Query{Text: "x", Limit: 1, Token: written.Token}))
		equal(t, "newest", ids(page), []string{id})
	}
}
