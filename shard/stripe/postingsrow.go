package stripe

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/shard/tag"
)

// pairsForm is the first byte of a row of postings.
const pairsForm = 1

// appendPairs writes a row of postings: each term with its ordinals, all as the difference from
// the number before. So a set has one encoding, which in roaring's format it does not.
func appendPairs(dst []byte, pairs []pair) []byte {
	var last pair
	for i, next := range pairs {
		if i == 0 {
			dst = append(dst, pairsForm)
		}
		if i > 0 && next.term() == last.term() {
			dst = binary.AppendUvarint(dst, uint64(next-last)<<1)
		} else {
			dst = binary.AppendUvarint(dst, uint64(next.term()-last.term())<<1|1)
			dst = binary.AppendVarint(dst, int64(next.ordinal())-int64(last.ordinal()))
		}
		last = next
	}
	return dst
}

// decodePairs reverses appendPairs, reusing pairs.
func decodePairs(pairs []pair, data []byte) ([]pair, error) {
	in := codec.NewReader(data)
	if pairs = pairs[:0]; in.More() && in.Byte() != pairsForm {
		return pairs, codec.ErrMalformed
	}
	for last := pair(0); in.More(); last = pairs[len(pairs)-1] {
		step := in.Uvarint()
		next := last + pair(step>>1)
		if step&1 == 1 {
			next = pairOf(last.term()+uint32(step>>1), last.ordinal()+uint32(in.Varint()))
		}
		if len(pairs) > 0 && next <= last {
			return pairs, codec.ErrMalformed
		}
		pairs = append(pairs, next)
	}
	return pairs, in.Err()
}

// rowSpace is scratch space for decoding or merging a row.
type rowSpace struct {
	pairs, merged []pair
	ordinals      []uint32
	amendments    []amendment
}

var rowSpaces = sync.Pool{New: func() any { return new(rowSpace) }}

func decodePostings(data []byte) (p postings, err error) {
	space := rowSpaces.Get().(*rowSpace)
	defer rowSpaces.Put(space)
	if space.pairs, err = decodePairs(space.pairs, data); err != nil {
		return p, err
	}
	sparse := space.pairs[:0]
	for rest := space.pairs; len(rest) > 0; {
		term, ordinals := rest[0].term(), space.ordinals[:0]
		for len(ordinals) < len(rest) && rest[len(ordinals)].term() == term {
			ordinals = append(ordinals, rest[len(ordinals)].ordinal())
		}
		if len(ordinals) >= denseItems {
			p.dense = append(p.dense, denseTerm{term, uint32(len(ordinals)), roaring.BitmapOf(ordinals...)})
		} else {
			sparse = append(sparse, rest[:len(ordinals)]...)
		}
		rest, space.ordinals = rest[len(ordinals):], ordinals
	}
	p.sparse = slices.Clone(sparse)
	return p, nil
}

// amendment adds a pair to a row of postings, or removes it.
type amendment struct {
	pair  pair
	order uint32
	added bool
}

const amendmentBytes = 9

func appendAmendment(dst []byte, change tag.Change) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(pairOf(change.Term, change.Ordinal)))
	if change.Added {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func amendmentAt(amendments []byte, i int) amendment {
	data := amendments[i*amendmentBytes:][:amendmentBytes]
	return amendment{pair(binary.LittleEndian.Uint64(data)), uint32(i), data[8] != 0}
}

func (p *postings) amend(amendments []byte) {
	for i := range len(amendments) / amendmentBytes {
		if a := amendmentAt(amendments, i); a.added {
			p.add(a.pair.term(), a.pair.ordinal())
		} else {
			p.remove(a.pair.term(), a.pair.ordinal())
		}
	}
}

// mergePostings is amend for an encoded row.
func mergePostings(row, amendments []byte) (_ []byte, err error) {
	space := rowSpaces.Get().(*rowSpace)
	defer rowSpaces.Put(space)
	if space.pairs, err = decodePairs(space.pairs, row); err != nil {
		return nil, err
	}
	sorted, pairs, merged := space.amendments[:0], space.pairs, space.merged[:0]
	for i := range len(amendments) / amendmentBytes {
		sorted = append(sorted, amendmentAt(amendments, i))
	}
	slices.SortFunc(sorted, func(a, b amendment) int {
		if a.pair != b.pair {
			return cmp.Compare(a.pair, b.pair)
		}
		return cmp.Compare(a.order, b.order)
	})
	for i, a := range sorted {
		for ; len(pairs) > 0 && pairs[0] <= a.pair; pairs = pairs[1:] {
			if pairs[0] < a.pair {
				merged = append(merged, pairs[0])
			}
		}
		if last := i+1 == len(sorted) || sorted[i+1].pair != a.pair; last && a.added {
			merged = append(merged, a.pair)
		}
	}
	merged = append(merged, pairs...)
	space.amendments, space.merged = sorted, merged
	return appendPairs(make([]byte, 0, len(row)+len(amendments)/2), space.merged), nil
}
