package router

import (
	"context"
	"sync"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
)

// reading is one request for items, homes or stripes, with room for its answer. Readings are
// reused: the garbage that they made was a quarter of the cost of a search.
type reading struct {
	wire.Found
	request wire.Request

	items    wire.ReadItems
	homes    wire.ReadHomes
	search   wire.SearchStripes
	itemsOp  wire.Request_ReadItems
	homesOp  wire.Request_ReadHomes
	searchOp wire.Request_SearchStripes
}

var readings = sync.Pool{New: func() any {
	r := new(reading)
	r.itemsOp.ReadItems, r.homesOp.ReadHomes, r.searchOp.SearchStripes = &r.items, &r.homes, &r.search
	return r
}}

// newReading returns one whose lists are empty. The caller must set the other fields of the op that it uses.
func newReading(group uint32, minIndex uint64) *reading {
	r := readings.Get().(*reading)
	r.request.Group, r.request.MinIndex = group, minIndex
	return r
}

func (r *reading) readItems(ctx context.Context, c *cluster.Cluster) error {
	r.request.Op = &r.itemsOp
	return c.Find(ctx, &r.request, &r.Found)
}

func (r *reading) readHomes(ctx context.Context, c *cluster.Cluster) error {
	r.request.Op = &r.homesOp
	return c.Find(ctx, &r.request, &r.Found)
}

func (r *reading) searchStripes(ctx context.Context, c *cluster.Cluster) error {
	r.request.Op = &r.searchOp
	return c.Find(ctx, &r.request, &r.Found)
}

func (r *reading) release() {
	r.Reset()
	clear(r.items.Ids)
	r.items.Ids, r.homes.Terms = r.items.Ids[:0], r.homes.Terms[:0]
	r.search = wire.SearchStripes{Stripes: r.search.Stripes[:0], Ordinals: r.search.Ordinals[:0], Dense: r.search.Dense}
	readings.Put(r)
}

// appendPicked appends the elements at the given positions.
func appendPicked[T any](picked, all []T, positions []int) []T {
	for _, position := range positions {
		picked = append(picked, all[position])
	}
	return picked
}
