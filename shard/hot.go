package shard

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/tag"
)

func (g *Group) reshape(reshape *wire.Reshape) error {
	if err := g.slots.Check(place.Only(place.Home(reshape.Term))); err != nil {
		return err
	}
	return g.homes.Reshape(reshape)
}

// TakeActivity returns what each home has taken since the last call.
func (g *Group) TakeActivity() map[uint32]tag.Activity {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	return g.homes.TakeActivity()
}

// WatchedTerms returns the group's terms that are split or pinned.
func (g *Group) WatchedTerms() (terms []uint32) {
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	for slot := range place.Slots {
		if g.slots.Owns(place.Slot(slot)) {
			terms = g.homes.AppendWatched(terms, place.Slot(slot))
		}
	}
	return terms
}

// DescribeHome returns the state of a term's home, without its rate.
func (g *Group) DescribeHome(term uint32) (heat *wire.Heat, err error) {
	err = g.read(place.Only(place.Home(term)), func() { heat = g.homes.Describe(term) })
	return heat, err
}

// CheckSlots refuses unless the group owns all the slots.
func (g *Group) CheckSlots(slots place.Set) error { return g.read(slots, func() {}) }

// ReadPostings returns the items that some stripes list under a term.
func (g *Group) ReadPostings(read *wire.ReadPostings) (*wire.Reply, error) {
	items := roaring.New()
	for _, stripe := range read.Stripes {
		// Or may share containers, which writes change in place once the lock is released.
		err := g.readStripe(read.Namespace, stripe, func() { items.AddMany(g.stripes.Items(read.Namespace, stripe, read.Term).ToArray()) })
		if err != nil {
			return nil, err
		}
	}
	data, err := items.ToBytes()
	return &wire.Reply{Rows: [][]byte{data}, Number: items.GetCardinality()}, err
}
