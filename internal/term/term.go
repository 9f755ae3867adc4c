// Package term relates the two names of a tag. Rows hold a term's number, which is
// small and dense; users see a UUID that ends in it, so neither needs an index to
// find the other.
package term

import (
	"encoding/binary"

	"github.com/google/uuid"
)

// MaxNumber is the last number that the catalog gives. A trial write uses higher
// ones for terms that do not exist yet.
const MaxNumber = 1<<32 - 1<<26

// ID returns the UUID of a new tag. Its first bytes differ from cluster to cluster,
// so that a tag id from another cluster names no tag here.
func ID(cluster uint64, number uint32) string {
	seed := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, cluster), number)
	id := uuid.NewSHA1(uuid.Nil, seed)
	id[6] = id[6]&0x0f | 0x80 // version 8: a layout of our own
	binary.BigEndian.PutUint32(id[12:], number)
	return id.String()
}

// ParseID returns the number in a tag id, and the id as the catalog spells it.
// The number is zero if id is no UUID.
func ParseID(id string) (number uint32, canonical string) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return 0, ""
	}
	return binary.BigEndian.Uint32(parsed[12:]), parsed.String()
}
