package shard

import (
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/item"
	"github.com/tagshard/tagshard/shard/rows"
)

// read runs view on one consistent state, if the group owns all the slots.
func (g *Group) read(slots place.Set, view func()) error {
	g.Demand()
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	if err := g.slots.Check(slots); err != nil {
		return err
	}
	view()
	return nil
}

// ReadItems finds the encoded record of each id.
func (g *Group) ReadItems(read *wire.ReadItems, found *wire.Found) error {
	var slots place.Set
	for _, id := range read.Ids {
		slots.Add(place.Item(read.Namespace, id))
	}
	return g.read(slots, func() {
		for _, id := range read.Ids {
			found.Rows = append(found.Rows, g.items.Read(read.Namespace, id))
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
// that are ready for the log. It returns no answers if they all are.
func (g *Group) ScreenItems(write *wire.WriteItems) (answers []*wire.EditResult, err error) {
	err = g.read(slotsOf(write), func() {
		for i, edit := range write.Edits {
			if !g.items.NeedsOrdinal(write, edit) {
				continue
			}
			if answers == nil {
				answers = make([]*wire.EditResult, len(write.Edits))
			}
			answers[i] = needsOrdinal
		}
	})
	return answers, err
}

// ReadHomes finds the home of each term.
func (g *Group) ReadHomes(read *wire.ReadHomes, found *wire.Found) error {
	var slots place.Set
	for _, term := range read.Terms {
		slots.Add(place.Home(term))
	}
	return g.read(slots, func() {
		defer g.Searching.Stop(g.Searching.Start())
		for _, term := range read.Terms {
			found.Homes = append(found.Homes, g.homes.Read(term, read.CountsOnly))
		}
	})
}

// SearchStripes finds counts, or the newest matching cards. It takes the lock
// for a few stripes at a time, so that a long search holds up no write.
func (g *Group) SearchStripes(search *wire.SearchStripes, found *wire.Found) error {
	for rest := search.Stripes; len(rest) > 0 && (search.Count || len(found.Rows) < int(search.Limit)); {
		batch := g.stripes.Batch(search, rest)
		var slots place.Set
		for _, stripe := range batch {
			slots.Add(place.Stripe(search.Namespace, stripe))
		}
		err := g.read(slots, func() {
			defer g.Searching.Stop(g.Searching.Start())
			g.stripes.Search(search, batch, found)
		})
		if err != nil {
			return err
		}
		rest = rest[len(batch):]
	}
	return nil
}
