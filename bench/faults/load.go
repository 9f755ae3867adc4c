package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/bench/history"
	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
)

// What callers go through, besides a node, which goes by its name.
const (
	viaRouter     = "router"
	viaRouterHTTP = "router-http"
)

const (
	// nodeDeadline is short, so that a node that is paused or cut off keeps getting new
	// calls, which can expose stale state, and so that some writes end in doubt.
	nodeDeadline = 500 * time.Millisecond
	// callsAwaited is how many calls of a caller count as progress: the one under way and some whole ones.
	callsAwaited = 5
)

// load is the callers of one round, and what they saw.
type load struct {
	name   string // begins the ids of the round's items
	epoch  time.Time
	rest   time.Duration
	router *client.Client
	ledger *ledger

	callers  []*caller
	stopping atomic.Bool
	running  sync.WaitGroup
	wiped    sync.Map // its keys are the names of nodes
	// writes and creations time two of the router's callers.
	writes, creations *caller

	mu      sync.Mutex // guards the rest until stop returns
	history []history.Operation
	errors  []Errors
	broken  error // the first wrong answer, or error that no fault excuses
}

// entry is a way into the cluster.
type entry struct {
	via      string
	client   func() *client.Client // a node's changes when it moves
	deadline time.Duration
}

// call is what a caller does over and over. It returns the error that it got, or one for a wrong answer.
type call func(context.Context, *client.Client) error

// caller makes one call at a time.
type caller struct {
	entry
	call  call
	calls atomic.Int64
	// stall is the longest time from the start of a call to the next success.
	stall time.Duration
}

func startLoad(ctx context.Context, cluster *testbed.Cluster, name string, seed uint64, config Config) (*load, error) {
	router, err := cluster.Connect(cluster.Routers...)
	if err != nil {
		return nil, err
	}
	l := &load{name: name, epoch: time.Now(), rest: config.Rest, router: router, ledger: &ledger{name: name}}
	add := func(e entry, call call) *caller {
		c := &caller{entry: e, call: call}
		l.callers = append(l.callers, c)
		return c
	}
	entries := []entry{{viaRouter, func() *client.Client { return router }, config.Deadline}}
	for _, node := range cluster.Nodes {
		entries = append(entries, entry{node.Name, node.Client, nodeDeadline})
	}
	for _, e := range entries {
		for _, readOnly := range []bool{false, false, true} {
			id := len(l.callers)
			add(e, l.contend(id, e.via, readOnly, rand.New(rand.NewPCG(seed, uint64(id)))))
		}
		add(e, l.ledger.searcher())
		if creator := add(e, l.ledger.create); e.via == viaRouter {
			l.creations = creator
		}
	}
	l.writes = add(entries[0], l.writeEverywhere())
	plain := entries[0]
	plain.via = viaRouterHTTP
	add(plain, l.writeOverHTTP(cluster.Routers[0].Addr(), cluster.Key))

	for _, c := range l.callers {
		l.running.Go(func() { l.run(ctx, c) })
	}
	return l, nil
}

func (l *load) run(ctx context.Context, c *caller) {
	var waitingSince time.Time
	for !l.stopping.Load() && event.Sleep(ctx, l.rest) == nil {
		if waitingSince.IsZero() {
			waitingSince = time.Now()
		}
		callCtx, cancel := context.WithTimeout(ctx, c.deadline)
		err := c.call(callCtx, c.client())
		cancel()
		c.stall = max(c.stall, time.Since(waitingSince))
		if err == nil {
			waitingSince = time.Time{}
		} else {
			l.noteError(c.via, err)
		}
		c.calls.Add(1)
	}
}

func (l *load) noteError(via string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	refusal, refused := errors.AsType[*client.Error](err)
	if !refused || !l.excuses(via, err) {
		l.broken = cmp.Or(l.broken, fmt.Errorf("through %s: %w", via, err))
		return
	}
	for i, seen := range l.errors {
		if seen.Via == via && seen.Code == refusal.Code {
			l.errors[i].Count++
			return
		}
	}
	l.errors = append(l.errors, Errors{Via: via, Code: refusal.Code, Count: 1, First: refusal.Detail})
}

// excusable reports whether a fault can explain an error.
func excusable(err error) bool {
	return errors.Is(err, client.ErrUnavailable) || errors.Is(err, client.ErrOutcomeUnknown) || errors.Is(err, client.ErrOverloaded)
}

// excuses also allows for a wiped node, which cannot know that there is a cluster until gossip has told it.
func (l *load) excuses(via string, err error) bool {
	_, wiped := l.wiped.Load(via)
	return excusable(err) || wiped && errors.Is(err, client.ErrNotInitialized)
}

func everyCaller(string) bool { return true }

func routerCallers(via string) bool { return via == viaRouter || via == viaRouterHTTP }

// awaitCalls returns once the chosen callers have each ended a few more calls, with or without success.
func (l *load) awaitCalls(ctx context.Context, chosen func(via string) bool) error {
	wanted := map[*caller]int64{}
	for _, c := range l.callers {
		if chosen(c.via) {
			wanted[c] = c.calls.Load() + callsAwaited
		}
	}
	for c, calls := range wanted {
		for c.calls.Load() < calls {
			if err := event.Sleep(ctx, l.rest); err != nil {
				return err
			}
		}
	}
	return nil
}

// stop waits for the calls under way, since canceling them would add errors of our own making.
func (l *load) stop() {
	l.stopping.Store(true)
	l.running.Wait()
}
