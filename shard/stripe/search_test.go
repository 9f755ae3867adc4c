package stripe

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// updateMark returns the mark that an item's slot makes as a record changes.
func updateMark(namespace uint32, former, next record.Record) mark.Mark {
	former.Tags = slices.Clone(former.Tags)
	return mark.Mark{Payload: record.AppendUpdate(nil, namespace, "id", &former, &next, next.Append(nil))}
}

func openStripes(t *testing.T) (*rows.Store, *Stripes) {
	db, err := rows.Open(vfs.NewMem(), "", 64<<20, Merges, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	store := db.Store(1)
	return store, New(store, mark.NewOutbox(store, rows.ChangeOutbox), 16)
}

// Full-size stripes are searched many at once, through mirrors. The cluster's tests use small ones, which are not.
func TestSearchesOfManyStripesMatchTheRecords(t *testing.T) {
	const namespace, stripeBits, stripeCount, terms = 1, 16, stripesAtOnce + 8, 5
	store, s := openStripes(t)
	random, items, builder := rand.New(rand.NewPCG(1, 1)), map[uint32]record.Record{}, match.Builder{All: record.AllTerm(namespace)}
	term := func() *wire.Expr { return match.Term(10 + random.Uint32N(terms)) }
	for round := range 300 {
		var marks []mark.Mark
		for range 40 {
			item := record.Record{Ordinal: 1 + random.Uint32N(stripeCount)<<stripeBits + random.Uint32N(40)*1679, Version: 1, Exists: true}
			for tag := range uint32(terms) {
				if random.IntN(2) == 0 {
					item.Tags = append(item.Tags, record.Tagging{Term: 10 + tag})
				}
			}
			marks, items[item.Ordinal] = append(marks, updateMark(namespace, items[item.Ordinal], item)), item
		}
		store.Change(store.Applied()+1, nil, func() { s.Store(marks) })
		if round%50 == 0 {
			if err := store.BeginCheckpoint()(); err != nil {
				t.Fatal(err)
			}
		}

		search := &wire.SearchStripes{Namespace: namespace, Newest: math.MaxUint32, Limit: 1 + random.Uint32N(50), Count: random.IntN(2) == 0}
		search.Expr = []*wire.Expr{
			builder.And(term(), term()), builder.And(builder.Or(term(), term()), builder.Not(term())), builder.Not(term()),
			builder.Or(term(), builder.And(term(), term())), builder.And(term(), builder.Or(term(), term()), builder.Not(term())),
		}[random.IntN(5)]
		search.Dense = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(match.AppendTerms(nil, search.Expr)))), func(uint32) bool { return random.IntN(3) == 0 })
		for stripe := range uint32(stripeCount) {
			if random.IntN(8) > 0 {
				search.Stripes = slices.Insert(search.Stripes, 0, stripe)
			}
		}
		var want []uint32
		listed := !search.Count && random.IntN(2) == 0
		given := &wire.SearchStripes_Listed{Term: term().Term}
		for ordinal, item := range items {
			if slices.Contains(item.AppendTerms(nil, namespace), given.Term) {
				given.Items = append(given.Items, ordinal)
			}
			if !slices.Contains(search.Stripes, ordinal>>stripeBits) || listed && ordinal%3 == 0 {
				continue
			}
			if listed {
				search.Ordinals, search.Sieve = append(search.Ordinals, ordinal), search.Expr
			}
			if match.Matches(search.Expr, item.AppendTerms(nil, namespace)) {
				want = append(want, ordinal)
			}
		}
		slices.Sort(search.Ordinals)
		if slices.Sort(given.Items); search.Count {
			search.Listed = append(search.Listed, given)
		}
		slices.SortFunc(want, func(a, b uint32) int { return int(b) - int(a) })

		var found wire.Found
		for rest := search.Stripes; len(rest) > 0; rest = rest[len(s.Batch(search, rest)):] {
			s.Search(search, s.Batch(search, rest), &found)
		}
		var count uint64
		var got []uint32
		for _, number := range found.Numbers {
			count += number
		}
		for _, card := range found.Rows {
			got = append(got, record.OrdinalOf(card))
		}
		if search.Count && count != uint64(len(want)) || !search.Count && !slices.Equal(got, want[:min(len(want), int(search.Limit))]) {
			t.Fatalf("round %d: %v found %d or %v, want %d: %v", round, search, count, got, len(want), want)
		}
	}
}

// A repair drops a card, a write stores the next one whole, and only then does the item send it again.
func TestAResentCardMendsPostingsThatAWriteLeftShort(t *testing.T) {
	const namespace = 1
	store, s := openStripes(t)
	before := record.Record{Ordinal: 1, Version: 1, Exists: true, Tags: []record.Tagging{{Term: 10}, {Term: 11}}}
	after := record.Record{Ordinal: 1, Version: 2, Exists: true, Tags: before.Tags[:1]}
	resent := mark.Mark{Payload: record.AppendUpdate(nil, namespace, "id", nil, &after, after.Append(nil))}
	store.Change(1, nil, func() { s.Store([]mark.Mark{updateMark(namespace, before, after), resent, resent}) })
	for term, want := range map[uint32]bool{record.AllTerm(namespace): true, 10: true, 11: false} {
		if s.Items(namespace, 0, term).Contains(1) != want {
			t.Errorf("term %d lists the item: %v", term, !want)
		}
	}
}
