package links_test

import (
	"fmt"
	"testing"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/routertest"
)

func BenchmarkPopular(b *testing.B) {
	service := links.New(routertest.New(b), links.Options{})
	defer service.Close()
	for i := range 1000 {
		create := &api.CreateLink{UserId: "ada", AnyUser: true, Url: fmt.Sprint("https://example.org/", i)}
		if _, err := service.Create(b.Context(), auth.Grant{}, router.Caller{}, create); err != nil {
			b.Fatal(err)
		}
	}
	for _, limit := range []int64{10, 1000} {
		b.Run(fmt.Sprint(limit), func(b *testing.B) {
			for b.Loop() {
				page, err := service.Popular(b.Context(), router.Caller{}, &api.PopularLinks{Limit: limit})
				if err != nil || len(page.Links) != int(limit) {
					b.Fatalf("got %d links: %v", len(page.GetLinks()), err)
				}
			}
		})
	}
}
