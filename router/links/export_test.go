package links

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
)

var CodeFor = codeFor

// Plant makes a link under a code that its URL does not hash to, as a collision would find it.
func (s *Service) Plant(ctx context.Context, code, url, user string) error {
	return s.write(ctx, router.Caller{User: user}, &api.CreateLink{}, func(ctx context.Context, step steps) error {
		return s.claim(ctx, step(stepClaim), &api.CreateLink{Url: url}, code, func() error { return nil }, &ClaimReceipt{})
	})
}

// Kinds counts the entries by the first byte of their keys, but for the record of deletions, which stays.
func Kinds(ctx context.Context, r *router.Router) (map[string]int, error) {
	listed, err := r.Entries().List(ctx, allSlots, []byte{0}, []byte{0xff}, 10_000)
	kinds := map[string]int{}
	for _, entry := range listed {
		if kind := entry.Key[0]; kind != deletionsKind && kind != deletionCountKind {
			kinds[string(kind)]++
		}
	}
	return kinds, err
}
