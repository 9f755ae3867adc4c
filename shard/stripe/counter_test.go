package stripe

import (
	"bytes"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tally"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// The terms and sizes of countedStripes.
const (
	countedNamespace                = 1
	firstScope, firstTag            = 10, 20
	countedStripeBits, countedItems = 8, 700
)

// countedStripes is stripes beside a plain map of their items.
type countedStripes struct {
	*Stripes
	store  *rows.Store
	random *rand.Rand
	items  map[uint32]record.Record
}

func (c *countedStripes) randomItem() record.Record {
	item := record.Record{Ordinal: 1 + c.random.Uint32N(countedItems), Version: 1, Exists: c.random.IntN(10) > 0}
	if !item.Exists {
		return item
	}
	if c.random.IntN(4) > 0 {
		item.Scope = firstScope + c.random.Uint32N(3)
	}
	old := c.items[item.Ordinal].Tags
	item.Tags = slices.Clone(old[:c.random.IntN(len(old)+1)])
	for range c.random.IntN(4) {
		tag := firstTag + c.random.Uint32N(12)
		at := []int64{0, -5000, 1000, 1999, 2000, 3000, 4000, math.MaxInt64, (1<<32 + 2) * 1000}[c.random.IntN(9)]
		if !slices.ContainsFunc(item.Tags, func(held record.Tagging) bool { return held.Term == tag }) {
			item.Tags = append(item.Tags, record.Tagging{Term: tag, Stamp: record.Stamp{AtUnixMs: at}})
		}
	}
	return item
}

func (c *countedStripes) deliver(count int) {
	marks := make([]mark.Mark, count)
	for i := range marks {
		item := c.randomItem()
		marks[i], c.items[item.Ordinal] = updateMark(countedNamespace, c.items[item.Ordinal], item), item
	}
	c.store.Change(c.store.Applied()+1, nil, func() { c.Store(marks) })
}

func (c *countedStripes) randomRequest() *wire.Tally {
	request := &wire.Tally{Namespace: countedNamespace, Stripes: [][]uint32{{0, 1, 2}, {0, 1, 2}, {0, 1, 2}, {0, 1}, {1}}[c.random.IntN(5)]}
	if c.random.IntN(2) == 0 {
		start := 1 + c.random.Uint32N(3)
		request.Window = &wire.Tally_Window{Start: start, End: start + 1 + c.random.Uint32N(3)}
	}
	if c.random.IntN(2) == 0 {
		return request
	}
	if c.random.IntN(2) == 0 {
		request.Expr = match.Term(firstTag + c.random.Uint32N(12))
	}
	if c.random.IntN(2) == 0 {
		request.Scopes = []uint32{firstScope, firstScope + 2}
	}
	if c.random.IntN(2) == 0 {
		request.Rewrites = map[uint32]uint32{firstTag: firstTag + 1, firstTag + 2: firstTag + 1, firstTag + 3: 0}
	}
	return request
}

func (c *countedStripes) got(request *wire.Tally) map[uint32]uint32 {
	got := map[uint32]uint32{}
	read := func(counts *tally.Counts) {
		for count := range counts.All() {
			got[count.Term()] = count.N()
		}
	}
	if request.WantsTotals() {
		rows.Must(c.ReadTotals(request, func(step func(), _ ...uint32) error { step(); return nil }, read))
		return got
	}
	var counts tally.Counts
	counter := c.NewCounter(request, &counts)
	for _, stripe := range request.Stripes {
		counter.Add(stripe)
	}
	read(&counts)
	return got
}

func (c *countedStripes) want(request *wire.Tally) map[uint32]uint32 {
	want := map[uint32]uint32{}
	for ordinal, item := range c.items {
		if !slices.Contains(request.Stripes, ordinal>>countedStripeBits) ||
			request.Scopes != nil && !slices.Contains(request.Scopes, item.Scope) ||
			request.Expr != nil && !match.Matches(request.Expr, item.AppendTerms(nil, countedNamespace)) {
			continue
		}
		times := map[uint32]int64{}
		for _, tagging := range slices.Backward(item.Tags) {
			tag, rewritten := request.Rewrites[tagging.Term]
			if !rewritten {
				tag = tagging.Term
			}
			times[tag] = tagging.AtUnixMs
		}
		for tag, at := range times {
			if w := request.Window; tag != 0 && (w == nil || 1000*int64(w.Start) <= at && at < 1000*int64(w.End)) {
				want[tag]++
			}
		}
	}
	return want
}

// The smaller memory holds one column at a time.
func TestCountsEqualTheCardsThroughWritesEvictionsAndRestores(t *testing.T) {
	for seed, memory := range []int64{8 << 10, 64 << 20, 64 << 20} {
		db, err := rows.Open(vfs.NewMem(), "", memory, Merges, slog.Default())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		store := db.Store(1)
		c := &countedStripes{
			Stripes: New(store, mark.NewOutbox(store, rows.ChangeOutbox), countedStripeBits),
			store:   store, random: rand.New(rand.NewPCG(uint64(seed), 0)), items: map[uint32]record.Record{},
		}
		var snapshot bytes.Buffer
		var itemsThen map[uint32]record.Record
		for step := range 600 {
			switch c.deliver(c.random.IntN(30)); step % 150 {
			case 100:
				rows.Must(store.BeginCheckpoint()())
				rows.Must(store.Export(&snapshot))
				itemsThen = maps.Clone(c.items)
			case 120:
				rows.Must(store.Restore(&snapshot))
				c.items = itemsThen
			}
			request := c.randomRequest()
			if got, want := c.got(request), c.want(request); !maps.Equal(got, want) {
				t.Fatalf("seed %d, step %d, %v:\n got %v\nwant %v", seed, step, request, got, want)
			}
		}
	}
}
