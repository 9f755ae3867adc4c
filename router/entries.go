package router

import (
	"context"
	"sync"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// Entries reaches the keys and values that features outside the tag index keep in slots.
// Every read goes to a leader, behind a barrier.
type Entries struct {
	cluster *cluster.Cluster
	terms   *dictionary.Dictionary
}

// Entries returns the cluster's entries.
func (r *Router) Entries() Entries { return Entries{r.cluster, r.terms} }

// eachOwner sends every group that owns some of the slots a request about those. It may call use in parallel.
func (e Entries) eachOwner(ctx context.Context, slots []byte, request func(slots []byte) *wire.Request, use func(slots []byte, found *wire.Entries)) error {
	if err := e.terms.CheckWhole(ctx); err != nil {
		return err
	}
	return e.cluster.Scatter(ctx, cluster.Waiting, len(slots), func(i int) place.Slot { return place.Slot(slots[i]) }, func(group uint32, keys []int) error {
		owned := appendPicked(nil, slots, keys)
		sent := request(owned)
		sent.Group = group
		reply, err := e.cluster.Call(ctx, sent)
		if err == nil {
			use(owned, reply.Entries)
		}
		return err
	})
}

// Read returns the values of some keys in a slot as of one moment, or else the receipt of once, which may be nil.
func (e Entries) Read(ctx context.Context, slot place.Slot, once *wire.Once, keys ...[]byte) (found *wire.Entries, err error) {
	err = e.eachOwner(ctx, []byte{byte(slot)}, func(slots []byte) *wire.Request {
		return &wire.Request{Op: &wire.Request_ReadEntries{ReadEntries: &wire.ReadEntries{Slots: slots, Keys: keys, Once: once}}}
	}, func(_ []byte, answer *wire.Entries) { found = answer })
	return found, explain(err)
}

// ReadEach calls use with a key's value in each of the slots, possibly in parallel. A group that is down holds up only its own.
func (e Entries) ReadEach(ctx context.Context, slots place.Set, key []byte, use func(slot place.Slot, value []byte)) error {
	return explain(e.eachOwner(ctx, slots.Bytes(), func(slots []byte) *wire.Request {
		return &wire.Request{Op: &wire.Request_ReadEntries{ReadEntries: &wire.ReadEntries{Slots: slots, Keys: [][]byte{key}}}}
	}, func(slots []byte, found *wire.Entries) {
		for i, slot := range slots {
			use(place.Slot(slot), found.Values[i])
		}
	}))
}

// List returns the first entries of the slots, by key, from start up to end.
func (e Entries) List(ctx context.Context, slots place.Set, start, end []byte, limit int) (listed []*wire.Entry, err error) {
	var mu sync.Mutex
	err = e.eachOwner(ctx, slots.Bytes(), func(slots []byte) *wire.Request {
		return &wire.Request{Op: &wire.Request_ListEntries{ListEntries: &wire.ListEntries{Slots: slots, Start: start, End: end, Limit: uint32(limit)}}}
	}, func(_ []byte, found *wire.Entries) {
		mu.Lock()
		defer mu.Unlock()
		listed = wire.FirstEntries(append(listed, found.GetListed()...), limit)
	})
	return listed, explain(err)
}

// Transact commits a transaction. The result is not applied if an expectation failed.
func (e Entries) Transact(ctx context.Context, t *wire.Transact) (result *wire.Entries, err error) {
	err = e.eachOwner(ctx, []byte{byte(t.Slot)}, func([]byte) *wire.Request {
		return wire.Propose(0, &wire.Command_Transact{Transact: t})
	}, func(_ []byte, answer *wire.Entries) { result = answer })
	return result, explainWrite(err, false)
}
