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
	// looseReads counts the reads of blocks that were added since the last pack.
	looseReads int
}

// readsPerPack is how many reads of loose blocks, for each block held, pay for packing them all.
const readsPerPack = 16

type mirroredStripe struct {
	block        flat.Block
	count        uint32
	held, packed bool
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
			*stripe = mirroredStripe{block: flat.NewBlock(), count: uint32(len(items)), held: true}
			stripe.block.PaintList(block, items, true)
			m.held++
			s.mirrors.Resize(key, m.held*flat.BlockBytes+32*len(m.stripes))
		}
		if !stripe.packed {
			m.looseReads++
		}
		bits.Put(block, stripe.block)
		count += uint64(stripe.count)
	}
	if m.looseReads > readsPerPack*m.held {
		m.pack()
	}
	return count
}

// pack moves the blocks side by side. Readers may go on with the old ones, since no write comes between.
func (m *mirror) pack() {
	blocks := flat.NewBlocks(m.held)
	for i := range m.stripes {
		if stripe := &m.stripes[i]; stripe.held {
			blocks[0].Copy(stripe.block)
			stripe.block, stripe.packed, blocks = blocks[0], true, blocks[1:]
		}
	}
	m.looseReads = 0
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
