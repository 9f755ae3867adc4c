package shard

import (
	"bytes"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/entry"
	"github.com/tagshard/tagshard/shard/rows"
)

func (g *Group) transact(t *wire.Transact) (*wire.Reply, error) {
	if err := g.slots.Check(place.SetOf([]byte{byte(t.Slot)})); err != nil {
		return nil, err
	}
	if t.DictionaryVersion != nil && g.slots.Fenced(place.Slot(t.Slot), *t.DictionaryVersion) {
		return &wire.Reply{Entries: &wire.Entries{}}, nil
	}
	result, err := g.entries.Transact(t)
	return &wire.Reply{Entries: result}, err
}

// ReadEntries returns the values of some keys in some slots.
func (g *Group) ReadEntries(read *wire.ReadEntries) (*wire.Reply, error) {
	reply := &wire.Reply{}
	var refused error
	if err := g.read(place.SetOf(read.Slots), func() { reply.Entries, refused = g.entries.Read(read) }); err != nil {
		return nil, err
	}
	return reply, refused
}

// ListEntries returns the first entries of a range, across slots. Each slot is read as of its own moment.
func (g *Group) ListEntries(list *wire.ListEntries) (*wire.Reply, error) {
	var listed []*wire.Entry
	limit, before := int(list.Limit), list.End
	for _, slot := range list.Slots {
		if bytes.Compare(list.Start, before) >= 0 {
			break
		}
		start, end := entry.RowKey(place.Slot(slot), list.Start), entry.RowKey(place.Slot(slot), before)
		var view *rows.View
		if err := g.read(place.SetOf([]byte{slot}), func() { view = g.View(start, end) }); err != nil {
			return nil, err
		}
		listed = append(listed, entry.List(view, start, end, limit)...)
		view.Close()
		if limit > 0 && len(listed) >= 2*limit { // sorting after each slot would take most of the time
			listed = wire.FirstEntries(listed, limit)
			before = listed[limit-1].Key // no later key can make the cut
		}
	}
	return &wire.Reply{Entries: &wire.Entries{Listed: wire.FirstEntries(listed, limit)}}, nil
}
