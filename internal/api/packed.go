package api

import (
	"slices"

	"github.com/tagshard/tagshard/internal/codec"
)

// Hit is an item as a search shows it.
type Hit struct {
	ContentID, Service, Snippet string
}

// AddHit appends a hit to the result.
func (r *SearchResult) AddHit(hit Hit) {
	r.PackedHits = codec.AppendBytes(codec.AppendBytes(codec.AppendBytes(r.PackedHits, hit.ContentID), hit.Service), hit.Snippet)
	r.HitCount++
}

// UnpackHits returns the result's hits, each converted. Their strings alias the result.
func UnpackHits[T any](r *SearchResult, convert func(Hit) T) []T {
	in := codec.NewReader(r.GetPackedHits())
	hits := make([]T, 0, min(int(r.GetHitCount()), len(r.GetPackedHits())))
	for in.More() {
		hits = append(hits, convert(Hit{ContentID: in.String(), Service: in.String(), Snippet: in.String()}))
	}
	return hits
}

// AppendTag appends a tag as an Item packs it.
func AppendTag(dst []byte, id, name string) []byte {
	return codec.AppendBytes(codec.AppendBytes(dst, id), name)
}

// UnpackTags returns the item's tags, each converted, or nil if it has none. Their strings alias the item.
func UnpackTags[T any](item *Item, convert func(id, name string) T) []T {
	in := codec.NewReader(item.GetPackedTags())
	tags := slices.Grow([]T(nil), min(int(item.GetTagCount()), len(item.GetPackedTags())))
	for in.More() {
		tags = append(tags, convert(in.String(), in.String()))
	}
	return tags
}

// Tags is UnpackTags into messages.
func (x *Item) Tags() []*TagRef {
	return UnpackTags(x, func(id, name string) *TagRef { return &TagRef{Id: id, Name: name} })
}
