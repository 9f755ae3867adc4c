package faults

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
)

// lossyLink carries one connection to a server, and can lose the answers on it.
type lossyLink struct {
	net.Conn
	losing atomic.Bool
}

func (l *lossyLink) Write(p []byte) (int, error) {
	if l.losing.Load() {
		return len(p), nil
	}
	return l.Conn.Write(p)
}

// proxy returns an address that leads to addr, and the links as they are made.
func proxy(t *testing.T, addr string) (string, <-chan *lossyLink) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	links := make(chan *lossyLink, 1)
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", addr)
			if err != nil {
				_ = caller.Close()
				continue
			}
			link := &lossyLink{Conn: caller}
			go func() { _, _ = io.Copy(link, server) }()
			go func() {
				_, _ = io.Copy(server, caller)
				_ = server.Close()
			}()
			select {
			case links <- link:
			default:
			}
		}
	}()
	return listener.Addr().String(), links
}

// A write commits, its answer is lost, another caller undoes it, and its leader
// dies. Only then does the SDK retry, and the new leader must know it for a repeat.
func TestARetryAfterALostAnswerAppliesOnce(t *testing.T) {
	t.Parallel()
	cluster := start(t, testbed.Config{Nodes: 3, Routers: 1, Groups: 1})
	ctx, cancel := context.WithTimeout(t.Context(), checkTimeout)
	defer cancel()
	direct := cluster.Routers[0].Client()
	addr, links := proxy(t, cluster.Routers[0].Addr())
	unlucky, err := client.New([]string{addr})
	must(t, err)
	defer func() { _ = unlucky.Close() }()
	must(t, unlucky.Ready(ctx))
	link := <-links
	link.losing.Store(true)

	var written client.Written
	answered := make(chan error, 1)
	go func() {
		var err error
		written, err = unlucky.Attach(ctx, "item", []string{"once"})
		answered <- err
	}()
	must(t, cluster.Await(ctx, func() error {
		_, err := direct.Item(ctx, "item")
		return err
	}))
	_, err = direct.SetTags(ctx, "item", []string{"later"})
	must(t, err)
	status, err := cluster.AwaitHealthy(ctx)
	must(t, err)
	(&scene{Cluster: cluster}).leaderOf(status.Groups[0]).Kill()
	must(t, link.Close())

	must(t, <-answered)
	if got := written.Item; got.Version != 1 || len(got.Tags) != 1 || got.Tags[0].Name != "once" {
		t.Errorf("the retry was answered %+v, want the first answer", got)
	}
	must(t, cluster.Start(ctx))
	hasEverywhere(t, cluster, "item", "later")
}
