// Package term holds the rules about tags that the catalog and routers share.
//
// A tag has two names. Rows hold its number, which is small and dense; users see a
// UUID that ends in that number, so neither needs an index to find the other.
package term

import (
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// MaxNumber is the last number that the catalog gives. A trial write uses higher
// ones for terms that do not exist yet.
const MaxNumber = 1<<32 - 1<<26

// ID returns the UUID of a tag. Its first bytes differ from cluster to cluster,
// so that a tag id from another cluster names no tag here.
func ID(cluster uint64, number uint32) string { return newID(cluster, number).String() }

func newID(cluster uint64, number uint32) uuid.UUID {
	seed := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, cluster), number)
	id := uuid.NewSHA1(uuid.Nil, seed)
	id[6] = id[6]&0x0f | 0x80 // version 8: a layout of our own
	binary.BigEndian.PutUint32(id[12:], number)
	return id
}

// Number reverses ID. It returns zero for any other text.
func Number(cluster uint64, id string) uint32 {
	parsed, err := uuid.Parse(id)
	if number := binary.BigEndian.Uint32(parsed[12:]); err == nil && parsed == newID(cluster, number) {
		return number
	}
	return 0
}

// NotFound returns the problem with an id that names no tag.
func NotFound(id string) error {
	return problem.New(problem.NotFound, "no tag has the id %s", excerpt.Quote(id))
}

// Merge returns what into becomes when source is merged into it: it takes source's
// names as synonyms, and stands for its numbers.
func Merge(source, into *wire.Term) (*wire.Term, error) {
	if source.Number == into.Number {
		return nil, problem.New(problem.NameInUse, "both ids name the tag %q, which cannot be merged into itself", into.Name)
	}
	return &wire.Term{
		Number: into.Number, Namespace: into.Namespace, Key: into.Key, Name: into.Name, Id: into.Id,
		CreatedBy: into.CreatedBy, CreatedAtUnixMs: into.CreatedAtUnixMs,
		Synonyms: slices.Concat(into.Synonyms, []*wire.Spelling{{Name: source.Name, Key: source.Key}}, source.Synonyms),
		Merged:   slices.Concat(into.Merged, []uint32{source.Number}, source.Merged),
		Unswept:  slices.Concat(into.Unswept, []uint32{source.Number}, source.Unswept),
	}, nil
}
