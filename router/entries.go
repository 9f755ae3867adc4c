package router

import (
	"context"
	"sync"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// Entries reaches the keys and values that features outside the tag index keep in slots.
// Every read goes to a leader, behind a barrier.
type Entries struct{ router *Router }

// Entries returns the cluster's entries.
func (r *Router) Entries() Entries { return Entries{r} }

// eachOwner sends every group that owns some of the slots a request about those, which it gives as
// positions in slots. It may call use in parallel.
func (e Entries) eachOwner(ctx context.Context, slots []byte, request func(owned []int) *wire.Request, use func(owned []int, found *wire.Entries)) error {
	if err := e.router.terms.CheckWhole(ctx); err != nil {
		return err
	}
	return e.router.cluster.Scatter(ctx, cluster.Waiting, len(slots), func(i int) place.Slot { return place.Slot(slots[i]) }, func(group uint32, owned []int) error {
		sent := request(owned)
		sent.Group = group
		reply, err := e.router.cluster.Call(ctx, sent)
		if err == nil {
			use(owned, reply.Entries)
		}
		return err
	})
}

func readEntries(read *wire.ReadEntries) *wire.Request {
	return &wire.Request{Op: &wire.Request_ReadEntries{ReadEntries: read}}
}

// Read returns the values of some keys in a slot as of one moment, or else the receipt of once, which may be nil.
func (e Entries) Read(ctx context.Context, slot place.Slot, once *wire.Once, keys ...[]byte) (found *wire.Entries, err error) {
	slots := []byte{byte(slot)}
	err = e.eachOwner(ctx, slots, func([]int) *wire.Request {
		return readEntries(&wire.ReadEntries{Slots: slots, Keys: keys, Once: once})
	}, func(_ []int, answer *wire.Entries) { found = answer })
	return found, explain(err)
}

// ReadPairs returns the value of each key in the slot at the same position, with one request to each group.
func (e Entries) ReadPairs(ctx context.Context, slots []byte, keys [][]byte) ([][]byte, error) {
	values := make([][]byte, len(keys))
	return values, explain(e.eachOwner(ctx, slots, func(owned []int) *wire.Request {
		return readEntries(&wire.ReadEntries{Slots: appendPicked(nil, slots, owned), Keys: appendPicked(nil, keys, owned), Paired: true})
	}, func(owned []int, found *wire.Entries) {
		for i, at := range owned {
			values[at] = found.Values[i]
		}
	}))
}

// ReadEach calls use with a key's value in each of the slots, possibly in parallel. A group that is down holds up only its own.
func (e Entries) ReadEach(ctx context.Context, set place.Set, key []byte, use func(slot place.Slot, value []byte)) error {
	slots := set.Bytes()
	return explain(e.eachOwner(ctx, slots, func(owned []int) *wire.Request {
		return readEntries(&wire.ReadEntries{Slots: appendPicked(nil, slots, owned), Keys: [][]byte{key}})
	}, func(owned []int, found *wire.Entries) {
		for i, at := range owned {
			use(place.Slot(slots[at]), found.Values[i])
		}
	}))
}

// List returns the first entries of the slots, by key, from start up to end.
func (e Entries) List(ctx context.Context, set place.Set, start, end []byte, limit int) (listed []*wire.Entry, err error) {
	var mu sync.Mutex
	slots := set.Bytes()
	err = e.eachOwner(ctx, slots, func(owned []int) *wire.Request {
		list := &wire.ListEntries{Slots: appendPicked(nil, slots, owned), Start: start, End: end, Limit: uint32(limit)}
		return &wire.Request{Op: &wire.Request_ListEntries{ListEntries: list}}
	}, func(_ []int, found *wire.Entries) {
		mu.Lock()
		defer mu.Unlock()
		listed = wire.FirstEntries(append(listed, found.GetListed()...), limit)
	})
	return listed, explain(err)
}

// Transact commits a transaction. The result is not applied if an expectation failed or, for a
// pinned caller, if a job fenced the slot meanwhile. Such a caller is refused once its namespace is deleted.
func (e Entries) Transact(ctx context.Context, caller Caller, t *wire.Transact) (result *wire.Entries, err error) {
	if caller.NamespaceID != 0 {
		version, err := e.router.terms.Version(ctx)
		if err == nil {
			err = e.router.checkNamespace(ctx, caller, caller.NamespaceID)
		}
		if err != nil {
			return nil, explain(err)
		}
		t.DictionaryVersion = &version
	}
	err = e.eachOwner(ctx, []byte{byte(t.Slot)}, func([]int) *wire.Request {
		return wire.Propose(0, &wire.Command_Transact{Transact: t})
	}, func(_ []int, answer *wire.Entries) { result = answer })
	return result, explainWrite(err, false)
}
