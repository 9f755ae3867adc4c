package client_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

// lonelyNode is a membership of one node, which belongs to no cluster or cannot be reached.
type lonelyNode struct {
	cluster.Peer
	reachable bool
	asked     atomic.Bool
}

type lonelyMembers struct{ node *lonelyNode }

func (m lonelyMembers) Peer(string) cluster.Peer { return m.node }
func (lonelyMembers) Nodes() []cluster.Member    { return []cluster.Member{{ID: "n1", Up: true}} }
func (lonelyMembers) SetCluster(uint64)          {}

func (n *lonelyNode) Call(context.Context, *wire.Request) (*wire.Reply, error) {
	if n.asked.Store(true); !n.reachable {
		return nil, wire.Refuse(wire.Refusal_UNAVAILABLE, "no route")
	}
	return &wire.Reply{}, nil
}

func serveLonely(t *testing.T, n *lonelyNode) (addr string) {
	r := router.New(cluster.New("", lonelyMembers{n}))
	t.Cleanup(r.Close)
	addr, _ = serve(t, r)
	return addr
}

func TestCallMovesOnFromARouterThatIsCutOff(t *testing.T) {
	t.Parallel()
	unreachable := &lonelyNode{}
	cutOff := serveLonely(t, unreachable)
	good, _ := serve(t, routertest.New(t))
	for !unreachable.asked.Load() { // a client starts at a random address
		_, err := connect(t, cutOff, good).Attach(t.Context(), "a", []string{"x"})
		equal(t, "error", err, nil)
	}
}

func TestBeforeInit(t *testing.T) {
	t.Parallel()
	c := connect(t, serveLonely(t, &lonelyNode{reachable: true}))
	ctx, cancel := patient(t)
	defer cancel()
	_, err := c.Attach(ctx, "a", []string{"x"})
	if wantError(t, err, client.ErrNotInitialized); ctx.Err() != nil || !strings.Contains(err.Error(), "admin init") {
		t.Errorf("got %v, with the context at %v", err, ctx.Err())
	}
	equal(t, "initialized", must(c.Cluster(ctx)).Initialized, false)

	ctx, cancel = context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	wantError(t, c.Ready(ctx), client.ErrNotInitialized)
}

func TestLostAnswersWithKeys(t *testing.T) {
	t.Parallel()
	const adminKey = "the-first-admin-key"
	ctx, cancel := patient(t)
	defer cancel()
	logger := slog.New(slog.DiscardHandler)
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), Logger: logger}, 0)
	l := listen(t)
	s := server.Serve(l, r, server.Options{Logger: logger, RequireKeys: true, AdminKey: adminKey})
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	as := func(key, addr string) *client.Client {
		c := must(client.New([]string{addr}, client.WithKey(key)))
		t.Cleanup(func() { _ = c.Close() })
		equal(t, "Ready", c.Ready(ctx), nil)
		return c
	}
	admin, p := as(adminKey, l.Addr().String()), newProxy(t, l.Addr().String())
	// loseAnswer runs call, and lets it be retried once it has applied and meanwhile has run.
	loseAnswer := func(call func() error, applied func() bool, meanwhile func()) error {
		p.mute.Store(true)
		done := make(chan error, 1)
		go func() { done <- call() }()
		for !applied() {
			time.Sleep(time.Millisecond)
		}
		meanwhile()
		p.cut()
		return <-done
	}

	var key client.Key
	var secret string
	creator := as(adminKey, p.addr)
	err := loseAnswer(func() (err error) {
		key, secret, err = creator.CreateKey(ctx, client.KeySpec{Role: client.RoleWrite})
		return err
	}, func() bool { return len(must(admin.Keys(ctx))) > 1 }, func() {})
	equal(t, "error of the retried creation", err, nil)
	equal(t, "keys", must(admin.Keys(ctx))[1:], []client.Key{key})

	writer := as(secret, p.addr)
	err = loseAnswer(func() error {
		_, err := writer.Attach(ctx, "a", []string{"x"})
		return err
	}, func() bool { return len(must(admin.Tags(ctx, "a"))) > 0 }, func() { equal(t, "RevokeKey", admin.RevokeKey(ctx, key.ID), nil) })
	wantError(t, err, client.ErrOutcomeUnknown)
	equal(t, "is ErrUnauthenticated", errors.Is(err, client.ErrUnauthenticated), false)
}
