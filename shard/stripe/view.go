package stripe

import (
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// view is some stripes, as the evaluator sees them.
type view struct {
	*Stripes
	namespace uint32
	stripes   []uint32 // newest first, as Batch cuts them
	// given has the terms that need no postings: those to mirror, then those whose items came with the search.
	given []givenTerm
}

// givenTerm is filled in when it is first wanted.
type givenTerm struct {
	term            uint32
	mirrored, ready bool
	listed          []uint32 // in every stripe
	count           uint64
	bits            flat.Bits
	items           []uint32
}

var views = sync.Pool{New: func() any { return new(view) }}

// view returns one that the caller should release.
func (s *Stripes) view(namespace uint32, stripes, dense []uint32, listed []*wire.SearchStripes_Listed) *view {
	v := views.Get().(*view)
	v.Stripes, v.namespace, v.stripes = s, namespace, append(v.stripes[:0], stripes...)
	v.given = slices.Grow(v.given[:0], len(dense)+len(listed))[:len(dense)+len(listed)]
	for i := range v.given {
		g := &v.given[i]
		if g.mirrored, g.ready = i < len(dense), false; g.mirrored {
			g.term = dense[i]
		} else {
			g.term, g.listed = listed[i-len(dense)].GetTerm(), listed[i-len(dense)].GetItems()
		}
	}
	return v
}

func (v *view) release() {
	for i := range v.given {
		v.given[i].listed = nil
	}
	v.Stripes = nil
	views.Put(v)
}

// find returns nil for a term that must be read from the postings.
func (v *view) find(term uint32) *givenTerm {
	for i := range v.given {
		if g := &v.given[i]; g.term == term {
			if !g.ready {
				v.fill(g)
			}
			return g
		}
	}
	return nil
}

func (v *view) fill(g *givenTerm) {
	if g.ready = true; g.mirrored {
		g.count = v.mirrored(&g.bits, mirrorKey{v.namespace, g.term}, v.stripes)
		return
	}
	g.items = flat.AppendWithin(g.items[:0], g.listed, v.stripes, v.stripeBits)
	g.count = uint64(len(g.items))
}

// evaluate returns a stripe's matches. They last while the lock is held.
func (s *Stripes) evaluate(expr *wire.Expr, id stripeID) *roaring.Bitmap {
	v := s.view(id.namespace(), []uint32{id.number()}, nil, nil)
	defer v.release()
	return match.Evaluate(expr, v)
}

func (v *view) row(stripe, term uint32) *postings {
	return v.postings.Get(postingsKey{v.namespace, stripe, term % buckets})
}

func (v *view) Bits(term uint32) *flat.Bits {
	if g := v.find(term); g != nil && g.mirrored {
		return &g.bits
	}
	return nil
}

func (v *view) Count(term uint32) (count uint64) {
	if g := v.find(term); g != nil {
		return g.count
	}
	for _, stripe := range v.stripes {
		count += v.row(stripe, term).count(term)
	}
	return count
}

func (v *view) Sorted(term uint32, space *[]uint32) []uint32 {
	if g := v.find(term); g != nil && !g.mirrored {
		return g.items
	}
	*space = (*space)[:0]
	for _, stripe := range slices.Backward(v.stripes) {
		*space = v.row(stripe, term).appendItems(*space, term)
	}
	return *space
}

func (v *view) Listed() bool { return false }

func (v *view) Span(uint32) (first, last uint32) {
	return v.stripes[len(v.stripes)-1] << v.stripeBits, (v.stripes[0]+1)<<v.stripeBits - 1
}

func (v *view) Items(term uint32) *roaring.Bitmap {
	if g := v.find(term); g != nil && !g.mirrored {
		return roaring.BitmapOf(g.items...)
	}
	if len(v.stripes) == 1 {
		return v.row(v.stripes[0], term).items(term)
	}
	parts := make([]*roaring.Bitmap, len(v.stripes))
	for i, stripe := range v.stripes {
		parts[i] = v.row(stripe, term).items(term)
	}
	return roaring.FastOr(parts...)
}

func (v *view) Only(items *roaring.Bitmap, among func(term uint32) bool) *roaring.Bitmap {
	only := roaring.New()
	var card record.Card
	for ordinal := range roaring.Values(items) {
		rows.Must(card.Decode(v.pages.Get(v.pageOf(v.namespace, ordinal)).card(v.indexInPage(ordinal))))
		if !slices.ContainsFunc(card.Tags, func(tag record.Tagging) bool { return !among(tag.Term) }) {
			only.Add(ordinal)
		}
	}
	return only
}
