package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// script is a membership whose nodes answer as a function says.
type script func(node string, request *wire.Request) (*wire.Reply, error)

type scripted struct {
	Peer
	script script
	node   string
}

func (s script) Peer(id string) Peer { return scripted{script: s, node: id} }
func (script) Nodes() []Member       { return nil }
func (script) SetCluster(uint64)     {}

func (s scripted) Call(_ context.Context, request *wire.Request) (*wire.Reply, error) {
	return s.script(s.node, request)
}

func scriptedCluster(answer script) *Cluster {
	c := New("", answer)
	c.Learn(Plan([]Member{{ID: "a"}, {ID: "b"}, {ID: "c"}}, 2, 3))
	return c
}

func TestCallFindsTheLeaderAndRemembersIt(t *testing.T) {
	var asked []string
	c := scriptedCluster(func(node string, _ *wire.Request) (*wire.Reply, error) {
		if asked = append(asked, node); node != "c" {
			return nil, &wire.Refusal{Reason: wire.Refusal_NOT_LEADER, Leader: "c"}
		}
		return &wire.Reply{}, nil
	})
	for range 2 {
		if _, err := c.Call(t.Context(), &wire.Request{Group: 1}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(asked, []string{"a", "c", "c"}) {
		t.Errorf("asked %v", asked)
	}
}

func TestOneDoubtfulTryMakesTheWholeCallDoubtful(t *testing.T) {
	for first, want := range map[wire.Refusal_Reason]bool{wire.Refusal_OUTCOME_UNKNOWN: true, wire.Refusal_UNAVAILABLE: false} {
		synctest.Test(t, func(t *testing.T) {
			reason := first
			c := scriptedCluster(func(string, *wire.Request) (*wire.Reply, error) {
				defer func() { reason = wire.Refusal_WRONG_GROUP }()
				return nil, &wire.Refusal{Reason: reason}
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			err := c.Scatter(ctx, Waiting, 1, func(int) place.Slot { return 0 }, func(group uint32, _ []int) error {
				_, err := c.Call(ctx, &wire.Request{Group: group})
				return err
			})
			if failure, ok := errors.AsType[*Error](err); !ok || failure.MayHaveApplied != want {
				t.Errorf("after %v: got %#v", first, err)
			}
		})
	}
}

func TestScatterFollowsSlotsThatMoved(t *testing.T) {
	var moved *wire.Layout
	c := scriptedCluster(func(_ string, request *wire.Request) (*wire.Reply, error) {
		if request.Group == 1 {
			return nil, &wire.Refusal{Reason: wire.Refusal_WRONG_GROUP}
		}
		return &wire.Reply{Layout: moved}, nil
	})
	moved = &wire.Layout{Cluster: c.Known().Cluster, Epoch: 2, Groups: c.Known().Groups, Owners: slices.Repeat([]uint32{2}, place.Slots)}
	var mu sync.Mutex
	answered := make([]int, place.Slots)
	err := c.Scatter(t.Context(), Waiting, place.Slots, func(key int) place.Slot { return place.Slot(key) }, func(group uint32, keys []int) error {
		if _, err := c.Call(t.Context(), &wire.Request{Group: group}); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for _, key := range keys {
			answered[key]++
		}
		return nil
	})
	if err != nil || slices.Min(answered) != 1 || slices.Max(answered) != 1 {
		t.Errorf("got %v, with keys answered %v times", err, answered)
	}
}
