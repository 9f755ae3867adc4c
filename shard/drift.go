package shard

import (
	"context"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/tag"
)

// ReadCounts returns the counts of homes that have moved since a cursor, or else
// all of them. The first call starts a log of counts, and gives it the id newLog.
func (g *Group) ReadCounts(ctx context.Context, read *wire.Complete_Counts, newLog uint64) (*wire.Completions, error) {
	slots := place.SetOf(read.Slots)
	var counts *wire.Completions
	if err := g.read(slots, func() { counts = g.homes.Drift(read.Since) }); err != nil || counts != nil {
		return counts, err
	}
	// The cursor comes first, so that what changes during the scan is read next time.
	g.Lock.Lock()
	counts = &wire.Completions{Whole: true, Cursor: g.homes.StartDrift(newLog)}
	g.Lock.Unlock()
	for slot := range slots.All() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := g.appendCounts(counts, slot); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func (g *Group) appendCounts(counts *wire.Completions, slot place.Slot) error {
	start, end := rows.AppendKey(nil, slot, rows.Home), rows.AppendKey(nil, slot, rows.Home+1)
	var view *rows.View
	if err := g.read(place.Only(slot), func() { view = g.View(start, end) }); err != nil {
		return err
	}
	defer view.Close()
	for key, stored := range view.Rows(start, end) {
		tag.AppendCount(counts, key, stored)
	}
	return nil
}
