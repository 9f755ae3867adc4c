package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	slotsPerFreeze = 8
	// A freeze fails if a replica restarts, or takes a snapshot in place of the entry,
	// and may show twice in the log of a new leader. It is tried again for this long.
	freezePatience = 3 * time.Second
	freezePause    = 50 * time.Millisecond
)

// compareReplicas covers every slot of every group, since one that a group does not own may hold strays.
func (r *run) compareReplicas(ctx context.Context) error {
	for _, group := range r.cluster.Known().Groups {
		for first := uint32(0); first < place.Slots; first += slotsPerFreeze {
			err := r.compareSlots(ctx, group.Id, first)
			for failed := time.Now(); err != nil; err = r.compareSlots(ctx, group.Id, first) {
				if time.Since(failed) > freezePatience || event.Sleep(ctx, freezePause) != nil {
					return err
				}
				_ = r.cluster.Discover(ctx) // the replica may have moved
			}
		}
	}
	return nil
}

// compareSlots reports nothing unless it succeeds. It leaves out a replica that is on its way in or out.
func (r *run) compareSlots(ctx context.Context, id, first uint32) error {
	layout := r.cluster.Known()
	group := &wire.Layout_Group{Id: id, Replicas: layout.Group(id).Staying()}
	if group.Replicas = slices.DeleteFunc(group.Replicas, func(node string) bool { return node == layout.Group(id).Joining }); len(group.Replicas) < 2 {
		return nil
	}
	freeze := &wire.Freeze{Ticket: rand.Uint64(), FirstSlot: first, LastSlot: first + slotsPerFreeze - 1}
	if _, err := r.askReplicas(ctx, group, &wire.Inspect{Op: &wire.Inspect_ExpectTicket{ExpectTicket: freeze.Ticket}}); err != nil {
		return err
	}
	frozen, err := r.call(ctx, wire.Propose(group.Id, &wire.Command_Freeze{Freeze: freeze}))
	if err != nil {
		return err
	}
	wanted := &wire.Inspect_Checksums{Ticket: freeze.Ticket, Index: frozen.Number}
	answers, err := r.askReplicas(ctx, group, &wire.Inspect{Op: &wire.Inspect_Checksums_{Checksums: wanted}})
	if err != nil {
		return err
	}
	parts := map[string]uint64{}
	for _, answer := range answers {
		maps.Copy(parts, answer.GetChecksums())
	}
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		camps := map[uint64][]string{}
		for i, answer := range answers {
			sum := answer.GetChecksums()[part]
			camps[sum] = append(camps[sum], group.Replicas[i])
		}
		if len(camps) > 1 {
			r.noteOutvoted(layout, group, camps)
			r.report(func() string {
				return fmt.Sprintf("The replicas of %s disagree on %s, at log index %d: %s.", cluster.NameGroup(group.Id), part, frozen.Number, nameCamps(camps))
			})
		}
	}
	return nil
}

func (r *run) noteOutvoted(layout *wire.Layout, group *wire.Layout_Group, camps map[uint64][]string) {
	largest := slices.MaxFunc(slices.Collect(maps.Values(camps)), func(a, b []string) int { return len(a) - len(b) })
	if 2*len(largest) <= len(group.Replicas) {
		r.undecided = true
		return
	}
	for _, node := range group.Replicas {
		if !slices.Contains(largest, node) {
			r.damage.noteReplica(layout, group.Id, node)
		}
	}
}

// askReplicas returns the answer of each replica, or an error that names the first to fail.
func (r *run) askReplicas(ctx context.Context, group *wire.Layout_Group, inspect *wire.Inspect) ([]*wire.Inspection, error) {
	answers := make([]*wire.Inspection, len(group.Replicas))
	for i, id := range group.Replicas {
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		reply, err := r.cluster.Ask(step, id, inspection(group.Id, inspect))
		if cancel(); err != nil {
			return nil, fmt.Errorf("the replica of %s on node %s cannot be checked: %w", cluster.NameGroup(group.Id), cluster.NameOf(id), err)
		}
		answers[i] = reply.Inspection
	}
	return answers, nil
}

// nameCamps lists the sets of nodes that agree among themselves, the smallest first.
func nameCamps(camps map[uint64][]string) string {
	var names []string
	for _, nodes := range slices.SortedFunc(maps.Values(camps), func(a, b []string) int { return cmp.Or(len(a)-len(b), slices.Compare(a, b)) }) {
		names = append(names, "node "+strings.Join(cluster.NamesOf(slices.Sorted(slices.Values(nodes))), " and node "))
	}
	return strings.Join(names, " against ")
}
