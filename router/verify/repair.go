package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/watermark"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/stripe"
)

const (
	// maxNoted bounds the items and the homes that one pass notes. The next pass finds the rest.
	maxNoted = 1 << 18
	// Mending one layer can uncover damage in the next, so this many passes in a row may leave no fewer differences.
	layers         = 4
	itemsPerResend = 1024
	jobPause       = 100 * time.Millisecond
)

// damage is what a pass found that can be rebuilt.
type damage struct {
	replicas []*wire.Goal
	stripes  map[[2]uint32]*wire.Mend
	homes    map[uint32]bool
	cards    []*wire.Summary
	strays   int
	// lostRecords says that some records are unreadable. Their cards are then all that is left of them, and no stray is dropped.
	lostRecords bool
}

// Repair verifies the cluster, rebuilds the derived rows and the outvoted replicas that
// differ, and verifies again. It never changes an item record but to copy a majority's.
// The result is that of the last pass, with the first pass's details if all was mended.
func Repair(ctx context.Context, c *cluster.Cluster, watermarks *watermark.Tracker) (*api.VerifyResult, error) {
	first, err := pass(ctx, c, watermarks)
	last := first
	for futile := 0; err == nil && !last.result.Ok && futile < layers; {
		before := last.result.Differences
		if err = last.mend(ctx); err == nil {
			last, err = pass(ctx, c, watermarks)
		}
		if err == nil && last.result.Differences >= before {
			futile++
		}
	}
	if err != nil {
		return nil, err
	}
	if last.result.Repaired = max(0, first.result.Differences-last.result.Differences); last.result.Ok {
		last.result.Details = first.result.Details
	}
	return last.result, nil
}

func (d *damage) noteReplica(layout *wire.Layout, group uint32, node string) {
	if !slices.ContainsFunc(d.replicas, func(g *wire.Goal) bool { return g.Group == group && g.Node == node }) {
		d.replicas = append(d.replicas, &wire.Goal{Action: wire.Goal_REBUILD, Group: group, Node: node, Epoch: layout.Epoch})
	}
}

func (d *damage) noteStripe(namespace, number uint32) *wire.Mend {
	key := [2]uint32{namespace, number}
	d.stripes[key] = cmp.Or(d.stripes[key], &wire.Mend{Namespace: namespace, Stripe: number})
	return d.stripes[key]
}

func (d *damage) noteStray(card *wire.Summary, stripeBits uint32) {
	if mend := d.noteStripe(card.Namespace, card.Ordinal>>stripeBits); d.strays < maxNoted && !d.lostRecords {
		mend.Strays, d.strays = append(mend.Strays, &wire.Summary{Ordinal: card.Ordinal, Checksum: card.Checksum}), d.strays+1
	}
}

func (d *damage) noteHome(term uint32) {
	if len(d.homes) < maxNoted {
		d.homes[term] = true
	}
}

func (d *damage) noteCard(item *wire.Summary) {
	if len(d.cards) < maxNoted {
		d.cards = append(d.cards, &wire.Summary{Namespace: item.Namespace, Id: item.Id})
	}
}

// noteFaults has only a page's first faults. The next pass finds the others.
func (d *damage) noteFaults(faults []*wire.Fault, stripeBits uint32) {
	for _, fault := range faults {
		if item := fault.Item; item != nil {
			d.noteStripe(item.Namespace, item.Ordinal>>stripeBits)
			continue
		}
		switch rows.Kind(fault.Row[1]) {
		case rows.CardPage, rows.Postings:
			d.noteStripe(stripe.OfRow(fault.Row, stripeBits))
		case rows.Item:
			d.lostRecords = true
		case rows.Home:
			d.noteHome(rows.KeyNumber(fault.Row, 0))
		}
	}
}

// mend works from the truth outward. Replicas come first and alone: a command that
// rebuilds one row from another would make replicas that differ differ further.
// Cards come last, since their marks must find rows that can be read.
func (r *run) mend(ctx context.Context) error {
	if len(r.damage.replicas) > 0 {
		return r.rebuildReplicas(ctx)
	}
	if r.undecided {
		return nil
	}
	for _, mend := range r.damage.stripes {
		if err := r.propose(ctx, place.Stripe(mend.Namespace, mend.Stripe), &wire.Command{Op: &wire.Command_Mend{Mend: mend}}); err != nil {
			return err
		}
	}
	if err := r.rebuildHomes(ctx); err != nil {
		return err
	}
	bySlot := map[place.Slot][]*wire.Summary{}
	for _, item := range r.damage.cards {
		slot := place.Item(item.Namespace, item.Id)
		bySlot[slot] = append(bySlot[slot], item)
	}
	for slot, items := range bySlot {
		for chunk := range slices.Chunk(items, itemsPerResend) {
			if err := r.propose(ctx, slot, &wire.Command{Op: &wire.Command_Resend{Resend: &wire.Resend{Items: chunk}}}); err != nil {
				return err
			}
		}
	}
	return r.settle(ctx)
}

func (r *run) propose(ctx context.Context, slot place.Slot, command *wire.Command) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	_, err := r.cluster.CallSlot(ctx, slot, func(group uint32) *wire.Request { return wire.Propose(group, command.Op) })
	return err
}

func (r *run) rebuildHomes(ctx context.Context) error {
	numbers := slices.Sorted(maps.Keys(r.damage.homes))
	terms, err := r.findTerms(ctx, slices.Clone(numbers))
	if err != nil {
		return err
	}
	for _, number := range numbers {
		rebuild := &wire.Reshape{Term: number, Action: wire.Reshape_REBUILD}
		if term := terms[number]; term != nil {
			rebuild.Namespace = namespaceOf(term)
			next, err := r.call(ctx, wire.Propose(place.Catalog, &wire.Command_TakeOrdinals{TakeOrdinals: &wire.TakeOrdinals{Namespace: rebuild.Namespace}}))
			if err != nil {
				return err
			}
			rebuild.Newest = uint32(next.Number - 1)
		}
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		_, err := r.cluster.Reshape(step, rebuild)
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) rebuildReplicas(ctx context.Context) error {
	for _, goal := range r.damage.replicas {
		reply, err := r.call(ctx, wire.Rebalance(goal, time.Now()))
		for err == nil && len(reply.Jobs) > 0 && reply.Jobs[0].State == wire.Job_RUNNING {
			if err = event.Sleep(ctx, jobPause); err == nil {
				reply, err = r.call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ReadJobs{ReadJobs: &wire.ReadJobs{Id: reply.Jobs[0].Id}}})
			}
		}
		if err != nil {
			return err
		}
		if len(reply.Jobs) == 0 || reply.Jobs[0].State != wire.Job_DONE {
			return fmt.Errorf("the replica of %s on node %s was not rebuilt; see the list of jobs", cluster.NameGroup(goal.Group), cluster.NameOf(goal.Node))
		}
	}
	return nil
}
