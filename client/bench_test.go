package client_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/tagshard/tagshard/client"
)

// BenchmarkCalls measures the SDK and a server together, with 64 callers and no disk.
func BenchmarkCalls(b *testing.B) {
	const callers, items = 64, 10_000
	c, ctx := newClient(b), b.Context()
	batch := make([]client.BatchItem, items)
	for i := range batch {
		batch[i] = client.BatchItem{ID: strconv.Itoa(i), Fields: client.Fields{Tags: []string{"a", "b", "c"}}}
	}
	must(c.Batch(ctx, batch))

	measure := func(name string, call func(i int)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var running sync.WaitGroup
			for caller := range callers {
				running.Go(func() {
					for i := caller; i < b.N; i += callers {
						call(i)
					}
				})
			}
			running.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
	measure("Tags", func(i int) { must(c.Tags(ctx, batch[i%items].ID)) })
	measure("Search", func(int) { must(c.Search(ctx, client.Query{Text: "a"})) })
	measure("Attach", func(i int) { must(c.Attach(ctx, batch[i%items].ID, []string{strconv.Itoa(i / items)})) })
}
