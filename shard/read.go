package shard

import (
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/item"
	"github.com/tagshard/tagshard/shard/rows"
)

// read runs view on one consistent state, if the group owns all the slots.
func (g *Group) read(slots place.Set, view func()) error {
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	if err := g.slots.Check(slots); err != nil {
		return err
	}
	view()
	return nil
}

// ReadItems returns the encoded record of each id.
func (g *Group) ReadItems(read *wire.ReadItems) (*wire.Reply, error) {
	var slots place.Set
	for _, id := range read.Ids {
		slots.Add(place.Item(read.Namespace, id))
	}
	reply := &wire.Reply{Rows: make([][]byte, len(read.Ids))}
	return reply, g.read(slots, func() {
		for i, id := range read.Ids {
			reply.Rows[i] = g.items.Read(read.Namespace, id)
		}
	})
}

// ListItems returns the first ids of a namespace in a slot.
func (g *Group) ListItems(list *wire.ListItems) (*wire.Reply, error) {
	var view *rows.View
	if err := g.read(place.Only(place.Slot(list.Slot)), func() { view = g.View(item.Range(list)) }); err != nil {
		return nil, err
	}
	defer view.Close()
	return &wire.Reply{Rows: item.List(view, list)}, nil
}

// TryItems returns what each edit would result in, taken alone, and changes nothing.
func (g *Group) TryItems(write *wire.WriteItems) (*wire.Reply, error) {
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	return g.editItems(write, g.items.Try)
}

var needsOrdinal = &wire.EditResult{Outcome: wire.EditResult_NEEDS_ORDINAL}

// ScreenItems answers the edits that need an ordinal, and leaves nil for those
// that are ready for the log.
func (g *Group) ScreenItems(write *wire.WriteItems) (*wire.Reply, error) {
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	return g.editItems(write, func(write *wire.WriteItems, edit *wire.Edit) *wire.EditResult {
		if g.items.NeedsOrdinal(write, edit) {
			return needsOrdinal
		}
		return nil
	})
}

// ReadHomes returns the home of each term.
func (g *Group) ReadHomes(read *wire.ReadHomes) ([]wire.Home, error) {
	var slots place.Set
	for _, term := range read.Terms {
		slots.Add(place.Home(term))
	}
	homes := make([]wire.Home, len(read.Terms))
	return homes, g.read(slots, func() {
		for i, term := range read.Terms {
			homes[i] = g.homes.Read(term, read.CountsOnly)
		}
	})
}

// SearchStripes returns each stripe's count, or the newest matching cards. It
// takes the lock for one stripe at a time, so that a long search holds up no write.
func (g *Group) SearchStripes(search *wire.SearchStripes) (*wire.Reply, error) {
	if len(search.Ordinals) > 0 {
		return g.checkCandidates(search)
	}
	reply, skip := &wire.Reply{}, search.Skip
	var ordinals []uint32
	for _, stripe := range search.Stripes {
		err := g.read(place.Only(place.Stripe(search.Namespace, stripe)), func() {
			if search.Count {
				reply.Numbers = append(reply.Numbers, g.stripes.Count(search, stripe))
				return
			}
			ordinals = g.stripes.AppendMatches(ordinals[:0], search, stripe, skip, int(search.Limit)-len(reply.Rows))
			reply.Rows = g.stripes.AppendCards(reply.Rows, search, ordinals, true)
		})
		if err != nil {
			return nil, err
		}
		if skip = 0; !search.Count && len(reply.Rows) >= int(search.Limit) {
			break
		}
	}
	return reply, nil
}

func (g *Group) checkCandidates(search *wire.SearchStripes) (*wire.Reply, error) {
	var slots place.Set
	for _, ordinal := range search.Ordinals {
		slots.Add(place.Stripe(search.Namespace, ordinal>>g.stripeBits))
	}
	reply := &wire.Reply{Rows: make([][]byte, 0, len(search.Ordinals))}
	return reply, g.read(slots, func() { reply.Rows = g.stripes.AppendCards(reply.Rows, search, search.Ordinals, false) })
}
