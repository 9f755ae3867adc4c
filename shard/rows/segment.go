package rows

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"
)

// packedRow is a row in a segment: three varints, for the lengths of its text and value and
// the checkpoint that writes it; then the number and text of its key; then its value.
type packedRow []byte

func appendPacked(dst []byte, checkpoint uint32, key PackedKey, value []byte) []byte {
	for _, number := range [...]int{len(key.Text), len(value), int(checkpoint)} {
		dst = binary.AppendUvarint(dst, uint64(number))
	}
	return append(append(binary.BigEndian.AppendUint32(dst, key.Number), key.Text...), value...)
}

const maxPackedHead = 3*binary.MaxVarintLen32 + 4

// split takes apart the row that data starts with. The key is as it is stored, after the slot and kind.
func (data packedRow) split() (key, value []byte, checkpoint uint32, size int) {
	var head [3]uint64
	for i := range head {
		if head[i], size = uint64(data[size]), size+1; head[i] >= 0x80 {
			number, length := binary.Uvarint(data[size-1:])
			head[i], size = number, size-1+length
		}
	}
	keyEnd := size + 4 + int(head[0])
	end := keyEnd + int(head[1])
	return data[size:keyEnd], data[keyEnd:end:end], uint32(head[2]), end
}

// packedRows is copies of rows, end to end. A pointer to each would double the garbage collector's work.
type packedRows []byte

func (rows packedRows) all() iter.Seq[packedRow] {
	return func(yield func(packedRow) bool) {
		for len(rows) > 0 {
			_, _, _, size := packedRow(rows).split()
			if !yield(packedRow(rows[:size])) {
				return
			}
			rows = rows[size:]
		}
	}
}

// segment holds one slot's rows in chunks that only grow, under an open-addressing index.
// It has no pointer for each row, so millions of rows cost the garbage collector nothing,
// and finding one takes two cache misses. A row's bytes never change, so readers may keep them.
type segment struct {
	chunks [][]byte
	// A cell holds the top of a hash, a chunk counted from 1, and an offset there. Zero is empty.
	cells []uint64
	rows  int
	// chunkBytes is the capacity of the chunks, and deadBytes the part that replaced or empty rows take.
	chunkBytes, deadBytes int
}

const (
	offsetBits, chunkBits = 15, 17
	placeBits             = offsetBits + chunkBits
	minChunkBytes         = 256
	minCells              = 8
)

var packedSeed = maphash.MakeSeed()

func hashKey(key PackedKey) uint32 {
	return uint32((maphash.String(packedSeed, key.Text) + uint64(key.Number)) * 0x9e3779b97f4a7c15 >> 32)
}

func (s *segment) bytes() int { return s.chunkBytes + 8*len(s.cells) }

func (s *segment) row(cell uint64) packedRow {
	return s.chunks[uint32(cell)>>offsetBits-1][cell&(1<<offsetBits-1):]
}

// probe returns the cell that has the key, or else the empty one where it belongs.
func (s *segment) probe(hash uint32, key PackedKey) *uint64 {
	for i := s.home(hash); ; i++ {
		if i == len(s.cells) {
			i = 0
		}
		cell := &s.cells[i]
		if *cell == 0 {
			return cell
		}
		if uint32(*cell>>placeBits) == hash {
			if stored, _, _, _ := s.row(*cell).split(); binary.BigEndian.Uint32(stored) == key.Number && string(stored[4:]) == key.Text {
				return cell
			}
		}
	}
}

func (s *segment) home(hash uint32) int { return int(uint64(hash) * uint64(len(s.cells)) >> 32) }

func (s *segment) get(key PackedKey) (value []byte, found bool) {
	if s.rows == 0 {
		return nil, false
	}
	cell := *s.probe(hashKey(key), key)
	if cell != 0 {
		_, value, _, _ = s.row(cell).split()
	}
	return value, cell != 0
}

// set returns the row as it is packed.
func (s *segment) set(checkpoint uint32, key PackedKey, value []byte) packedRow {
	if 4*s.rows >= 3*len(s.cells) {
		s.resize()
	}
	hash := hashKey(key)
	cell := s.probe(hash, key)
	if *cell == 0 {
		s.rows++
	} else if _, old, _, size := s.row(*cell).split(); len(old) > 0 {
		s.deadBytes += size
	}
	chunk, place := s.room(maxPackedHead + len(key.Text) + len(value))
	start := len(*chunk)
	*chunk, *cell = appendPacked(*chunk, checkpoint, key, value), uint64(hash)<<placeBits|place
	if len(value) == 0 {
		s.deadBytes += len(*chunk) - start
	}
	return (*chunk)[start:]
}

// room returns a chunk that has so many bytes free, and the place where those start.
func (s *segment) room(bytes int) (chunk *[]byte, place uint64) {
	if last := len(s.chunks) - 1; last < 0 || cap(s.chunks[last])-len(s.chunks[last]) < bytes || len(s.chunks[last]) >= 1<<offsetBits {
		size := max(bytes, min(max(minChunkBytes, 1<<bits.Len(uint(s.chunkBytes/8))), 1<<offsetBits))
		s.chunks, s.chunkBytes = append(s.chunks, make([]byte, 0, size)), s.chunkBytes+size
	}
	chunk = &s.chunks[len(s.chunks)-1]
	return chunk, uint64(len(s.chunks)<<offsetBits | len(*chunk))
}

func (s *segment) resize() {
	old := s.cells
	s.cells = make([]uint64, max(minCells, 2*s.rows))
	for _, cell := range old {
		if cell != 0 {
			s.insert(cell)
		}
	}
}

func (s *segment) insert(cell uint64) {
	i := s.home(uint32(cell >> placeBits))
	for s.cells[i] != 0 {
		if i++; i == len(s.cells) {
			i = 0
		}
	}
	s.cells[i] = cell
}

// compacted returns a segment with the live rows. Of those that the durable checkpoint
// has, it leaves out the empty ones, and the ones in the oldest chunks, up to shedBytes of chunks.
func (s *segment) compacted(durable uint32, shedBytes int) segment {
	shedChunks := 0
	for ; shedBytes > 0 && shedChunks < len(s.chunks); shedChunks++ {
		shedBytes -= cap(s.chunks[shedChunks])
	}
	// The rows keep their order, so that the oldest are always in the first chunks.
	byChunk := make([][]uint64, len(s.chunks))
	for _, cell := range s.cells {
		if cell != 0 {
			i := uint32(cell)>>offsetBits - 1
			byChunk[i] = append(byChunk[i], cell)
		}
	}
	next := segment{cells: make([]uint64, len(s.cells))}
	for i, cells := range byChunk {
		for _, cell := range cells {
			row := s.row(cell)
			_, value, checkpoint, size := row.split()
			if checkpoint <= durable && (len(value) == 0 || i < shedChunks) {
				continue
			}
			chunk, place := next.room(size)
			*chunk = append(*chunk, row[:size]...)
			next.insert(cell>>placeBits<<placeBits | place)
			if next.rows++; len(value) == 0 {
				next.deadBytes += size
			}
		}
	}
	if 3*next.rows < len(next.cells) {
		next.resize()
	}
	return next
}
