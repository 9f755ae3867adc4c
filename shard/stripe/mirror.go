package stripe

import (
	"sync"

	"github.com/tagshard/tagshard/internal/flat"
)

// mirror holds a dense term's postings as plain bits, for each stripe that a search has wanted.
// It lets a search treat all of a group's stripes as one set, with no row to look up for each.
type mirror struct {
	mu      sync.Mutex       // readers add stripes
	stripes []mirroredStripe // by number
	held    int
}

type mirroredStripe struct {
	block flat.Block
	count uint32
	held  bool
}

type mirrorKey struct{ namespace, term uint32 }

// mirrored adds a term's items in some stripes to bits, and returns their number. The
// stripes must descend, with no two in one block. The bits last while the lock is held.
func (s *Stripes) mirrored(bits *flat.Bits, key mirrorKey, stripes []uint32) (count uint64) {
	m := s.mirrors.Get(key, func() (*mirror, int) { return &mirror{}, 0 })
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stripes = lengthen(m.stripes, int(stripes[0])+1)
	bits.Reset(flat.BlockOf(stripes[len(stripes)-1]<<s.stripeBits), flat.BlockOf(stripes[0]<<s.stripeBits))
	for _, number := range stripes {
		stripe, block := &m.stripes[number], flat.BlockOf(number<<s.stripeBits)
		if !stripe.held {
			row := s.postings.Peek(postingsKey{key.namespace, number, key.term % buckets})
			items := row.appendItems(nil, key.term)
			*stripe = mirroredStripe{flat.NewBlock(), uint32(len(items)), true}
			stripe.block.PaintList(block, items, true)
			m.held++
			s.mirrors.Resize(key, m.held*flat.BlockBytes+32*len(m.stripes))
		}
		bits.Put(block, stripe.block)
		count += uint64(stripe.count)
	}
	return count
}

// follow keeps a mirror in step with the postings. It needs the lock exclusively.
func (m *mirror) follow(number, ordinal uint32, present bool) {
	if int(number) >= len(m.stripes) || !m.stripes[number].held {
		return
	}
	if stripe := &m.stripes[number]; stripe.block.Has(ordinal) != present {
		if stripe.block.Set(ordinal, present); present {
			stripe.count++
		} else {
			stripe.count--
		}
	}
}
