package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	// turnTimeout tells a change that is stuck from one that is slow.
	turnTimeout = 3 * time.Minute
	retryPause  = 50 * time.Millisecond
)

// change is something that an operator does to a cluster. A round repeats it for as long as its
// fault lasts, so the fault lands in the middle of it.
type change struct {
	name string
	turn func(o *operator, ctx context.Context, turn int) error
}

// replicaChange needs a node to spare.
const replicaChange = "replicas"

func allChanges() []change {
	return []change{
		{"slots", (*operator).moveSlots},
		{replicaChange, (*operator).moveReplicas},
		{"split", (*operator).splitAndJoin},
		{"merge", (*operator).merge},
	}
}

// ChangeNames lists the changes that faults can be injected during.
func ChangeNames() (names []string) {
	for _, c := range allChanges() {
		names = append(names, c.name)
	}
	return names
}

func chooseChanges(names []string) ([]change, error) {
	for _, name := range names {
		if !slices.Contains(ChangeNames(), name) {
			return nil, fmt.Errorf("unknown change %q: choose from %s", name, strings.Join(ChangeNames(), ", "))
		}
	}
	return slices.DeleteFunc(allChanges(), func(c change) bool { return !slices.Contains(names, c.name) }), nil
}

// detour is how the cluster differs from its first shape. A rebalance goes one way in a turn and
// back in the next, perhaps rounds later. If it went both ways in one, faults would only meet the first.
type detour struct {
	addedGroup bool
	drained    string // a node, or empty
}

// operator makes one round's changes, through the router.
type operator struct {
	load      *load
	processes []*testbed.Process
	detour    *detour
	groups    int
	// toDrain is the node that replicas move off, if none is drained.
	toDrain string

	stopping atomic.Bool
	turns    atomic.Int64
	running  errgroup.Group
}

func (s *scene) startChanges(ctx context.Context) *operator {
	o := &operator{load: s.load, processes: s.Processes(), detour: s.detour, groups: len(s.status.Groups), toDrain: s.shuffled(s.Nodes)[0].Name}
	for _, c := range s.changes {
		o.running.Go(func() error {
			for turn := 0; turn == 0 || !o.stopping.Load(); turn++ {
				ctx, cancel := context.WithTimeout(ctx, turnTimeout)
				err := c.turn(o, ctx, turn)
				if cancel(); err != nil {
					return fmt.Errorf("the change %s: %w", c.name, err)
				}
				o.turns.Add(1)
			}
			return nil
		})
	}
	return o
}

// finish waits for the turns under way, and returns how many there were in all.
func (o *operator) finish() (turns int, err error) {
	o.stopping.Store(true)
	err = o.running.Wait()
	return int(o.turns.Load()), err
}

// persist repeats a call that is safe to repeat, for as long as a fault could explain its error.
func persist(ctx context.Context, call func() error) error {
	for {
		err := call()
		if !excusable(err) && !errors.Is(err, client.ErrCannotRebalance) || event.Sleep(ctx, retryPause) != nil {
			return err
		}
	}
}

func (o *operator) awaitJob(ctx context.Context, id string) error {
	return persist(ctx, func() error { return testbed.AwaitJob(ctx, o.load.router, id) })
}

func (o *operator) reach(ctx context.Context, goal client.Goal) error {
	var job client.Job
	err := persist(ctx, func() (err error) {
		job, err = o.load.router.Rebalance(ctx, goal)
		return err
	})
	if err != nil {
		return err
	}
	return o.awaitJob(ctx, job.ID)
}

func (o *operator) moveSlots(ctx context.Context, _ int) error {
	if o.detour.addedGroup = !o.detour.addedGroup; o.detour.addedGroup {
		o.groups++
	} else {
		o.groups--
	}
	return o.reach(ctx, client.Groups(o.groups))
}

func (o *operator) moveReplicas(ctx context.Context, _ int) error {
	if node := o.detour.drained; node != "" {
		o.detour.drained = ""
		return o.reach(ctx, client.Undrain(node))
	}
	o.detour.drained = o.toDrain
	return o.reach(ctx, client.Drain(o.toDrain))
}

func (o *operator) tagID(ctx context.Context, name string) (id string, err error) {
	err = persist(ctx, func() error {
		tag, _, err := o.load.router.CreateTag(ctx, name)
		id = tag.ID
		return err
	})
	return id, err
}

// splitAndJoin reshapes the tag that every new item of the round gets, and every search names.
func (o *operator) splitAndJoin(ctx context.Context, _ int) error {
	id, err := o.tagID(ctx, o.load.ledger.name)
	if err != nil {
		return err
	}
	for _, reshape := range []func(context.Context, string) (client.Placement, error){o.load.router.SplitTag, o.load.router.UnsplitTag} {
		err := persist(ctx, func() error {
			_, err := reshape(ctx, id)
			return err
		})
		if err = errors.Join(err, event.Sleep(ctx, retryPause)); err != nil {
			return err
		}
	}
	return nil
}
