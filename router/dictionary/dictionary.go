// Package dictionary is a router's cache of the catalog's terms.
//
// The cache is used only under a lease, which the router renews by long-polling the
// catalog for changes. A change is acknowledged once every router has confirmed it
// or lost its lease, so a hit is never older than an acknowledged change. An unknown
// name is never cached: it asks the catalog's leader, behind a barrier, so a term is found
// everywhere once it is created.
package dictionary

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// termsPerRequest keeps a message, and a catalog log entry, small.
const termsPerRequest = 4096

// Dictionary finds and creates terms. It is safe for concurrent use.
type Dictionary struct {
	cluster *cluster.Cluster
	holder  *holder
	swept   func()
	stop    context.CancelFunc
	stopped sync.WaitGroup

	filling sync.Mutex // held to change the cache
	cache
}

// New returns a dictionary with nothing cached. It calls swept when a sweep may have
// ended, before any lookup shows that.
func New(c *cluster.Cluster, swept func()) *Dictionary {
	ctx, stop := context.WithCancel(context.Background())
	d := &Dictionary{cluster: c, holder: newHolder(), swept: swept, stop: stop}
	d.byKey = newKeyCache()
	d.stopped.Go(func() { d.keepLease(ctx) })
	return d
}

// Close gives up the lease.
func (d *Dictionary) Close() {
	d.stop()
	d.stopped.Wait()
}

// Find returns the term of each key, or nil where there is none. A synonym's is its tag.
func (d *Dictionary) Find(ctx context.Context, keys []Key) ([]*Entry, error) {
	return find(ctx, d, d.guessKeyed, d.keyed, keys, Key.Term)
}

// FindOne is Find for one key.
func (d *Dictionary) FindOne(ctx context.Context, key Key) (*Entry, error) {
	version, err := d.Version(ctx)
	if last := d.namespace.Load(); err == nil && last != nil && last.key == key {
		return last, nil
	}
	var found []*Entry
	if err == nil {
		found, err = d.Find(ctx, []Key{key})
	}
	if err != nil {
		return nil, err
	}
	if key.Kind == wire.Term_NAMESPACE && d.filling.TryLock() {
		defer d.filling.Unlock()
		if d.holder.held.Load().version == version {
			d.namespace.Store(found[0])
		}
	}
	return found[0], nil
}

// Numbered returns the term that each number stands for, which has another number
// after a merge; or nil where there is none.
func (d *Dictionary) Numbered(ctx context.Context, numbers []uint32) ([]*Entry, error) {
	return find(ctx, d, d.guessNumbered, d.numbered, numbers, func(number uint32) *wire.Term { return &wire.Term{Number: number} })
}

// Unswept maps each number that a namespace's items may hold, though its tag is gone,
// to the tag that it was merged into, or to zero if it was deleted.
func (d *Dictionary) Unswept(ctx context.Context, namespace uint32) (map[uint32]uint32, error) {
	found, err := d.Numbered(ctx, []uint32{namespace})
	if err != nil || found[0] == nil || len(found[0].Unswept) == 0 {
		return nil, err
	}
	numbers := found[0].Unswept
	tags, err := d.Numbered(ctx, numbers)
	unswept := make(map[uint32]uint32, len(tags))
	for i, tag := range tags {
		unswept[numbers[i]] = tag.GetNumber()
	}
	return unswept, err
}

// find takes each step for all the keys at once, so that their cache misses overlap.
func find[K comparable](ctx context.Context, d *Dictionary, guess func([]K, []*Entry), cached func(K, *Entry) (*Entry, bool),
	keys []K, wanted func(K) *wire.Term,
) ([]*Entry, error) {
	if _, err := d.Version(ctx); err != nil {
		return nil, err
	}
	entries := make([]*Entry, len(keys))
	guess(keys, entries)
	var none K
	var missing []*wire.Term
	var missingAt map[K]int
	for i, key := range keys {
		if key == none {
			entries[i] = nil
			continue
		}
		var known bool
		if entries[i], known = cached(key, entries[i]); known {
			continue
		}
		if missingAt == nil {
			missingAt = map[K]int{}
		}
		if _, asked := missingAt[key]; !asked {
			missingAt[key], missing = len(missing), append(missing, wanted(key))
		}
	}
	if len(missing) == 0 {
		return entries, nil
	}
	found, err := d.ask(ctx, missing, findTerms)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		if at, asked := missingAt[key]; asked {
			entries[i] = found[at]
		}
	}
	return entries, nil
}

// FindThrough is Find, and also returns a number up to which every term was there to be found.
func (d *Dictionary) FindThrough(ctx context.Context, keys []Key) (entries []*Entry, existing uint32, err error) {
	last, err := d.Call(ctx, findTerms(nil))
	if err != nil {
		return nil, 0, err
	}
	entries, err = d.Find(ctx, keys)
	return entries, uint32(last.Number), err
}

func findTerms(terms []*wire.Term) *wire.Request {
	return &wire.Request{Group: place.Catalog, Op: &wire.Request_FindTerms{FindTerms: &wire.FindTerms{Terms: terms}}}
}

// Create returns the given terms as the catalog has them, after it has stored those
// that are new. If user is not empty, new tags count against that user's limit.
func (d *Dictionary) Create(ctx context.Context, terms []*wire.Term, user string) ([]*Entry, error) {
	overdraw := false
	return d.ask(ctx, terms, func(terms []*wire.Term) *wire.Request {
		create := &wire.CreateTerms{Terms: terms, LimitedUser: user, Overdraw: overdraw, NowUnixMs: time.Now().UnixMilli()}
		overdraw = true // a request that was let in is not refused halfway
		return wire.Propose(place.Catalog, &wire.Command_CreateTerms{CreateTerms: create})
	})
}

// ListTags returns terms in the order of their keys.
func (d *Dictionary) ListTags(ctx context.Context, list *wire.ListTags) ([]*wire.Term, error) {
	reply, err := d.Call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ListTags{ListTags: list}})
	return reply.GetTerms(), err
}

// CallCatalog asks the catalog about something other than names, which it answers during a restore too.
func CallCatalog(ctx context.Context, c *cluster.Cluster, request *wire.Request) (*wire.Reply, error) {
	reply, err := c.Call(ctx, request)
	if reply.GetProblem() != nil {
		return nil, problem.FromMessage(reply.Problem)
	}
	return reply, err
}

// Call asks the catalog, and returns once the cache is as new as the answer.
func (d *Dictionary) Call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	reply, err := CallCatalog(ctx, d.cluster, request)
	if err == nil {
		_, err = d.Reach(ctx, reply.DictionaryVersion)
	}
	return reply, err
}

func (d *Dictionary) ask(ctx context.Context, terms []*wire.Term, request func([]*wire.Term) *wire.Request) ([]*Entry, error) {
	entries := make([]*Entry, 0, len(terms))
	for asked := range slices.Chunk(terms, termsPerRequest) {
		reply, err := d.Call(ctx, request(asked))
		if err != nil {
			return nil, err
		}
		d.filling.Lock()
		// An answer older than the lease may have missed a change that the cache will not hear of again.
		current := reply.DictionaryVersion == d.holder.held.Load().version
		for i, term := range reply.Terms {
			var entry *Entry
			if term.Number != 0 {
				if entry = newEntry(term); current {
					d.remember(entry, asked[i])
				}
			} else if number := asked[i].Number; number != 0 && uint64(number) <= reply.Number {
				d.number(number, deleted(number))
			}
			entries = append(entries, entry)
		}
		d.filling.Unlock()
	}
	return entries, nil
}
