package api

import "github.com/tagshard/tagshard/internal/codec"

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
