package faults

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
)

// TestLimits spells the published numbers out, so that a change to package limits does not change it too.
func TestLimits(t *testing.T) {
	server, x := startCapped(t), strings.Repeat
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// Reads go to the default namespace, where "wide" has 250 kB of names.
	for _, call := range []*api.Call{batchCall("item", 1001, 0), putCall("wide", "", numbered(x("n", 250), 1000)...)} {
		_, err := server.viaSDK(ctx, call)
		must(t, err)
	}
	asUser := func(call *api.Call) *api.Call {
		call.User = "ada"
		return call
	}
	blanks := func(n int) *api.Call {
		return &api.Call{Operation: &api.Call_WriteBatch{WriteBatch: &api.Batch{Items: slices.Repeat([]*api.ItemWrite{{}}, n)}}}
	}
	manyTags := blanks(0)
	manyTags.GetWriteBatch().Items = slices.Repeat([]*api.ItemWrite{putCall("a", "", slices.Repeat([]string{"t"}, 1000)...).GetWriteItem()}, 3000)
	terms := func(n int) string { return strings.Join(append(numbered("t", n-1), "batch"), " OR ") }
	nested := func(n int) string { return x("(", n) + "batch" + x(")", n) }

	for row, c := range []struct {
		name string
		// fits is at the limit, and its answer lists so many.
		fits   *api.Call
		listed int
		// Each of past is refused, with an error that has this text.
		past  []*api.Call
		names string
	}{
		{"tag name", putCall("a", "", x("é", 255)), 1, []*api.Call{putCall("a", "", x("é", 256)), putCall("a", "", x("é", 4<<20))}, "255"},
		{"item id", putCall(x("i", 1024), "", "t"), 1, []*api.Call{putCall(x("i", 1025), "", "t"), putCall(x("i", 1e6), "", "t")}, "limit is 1024"},
		{"snippet", putCall("a", x("s", 4096), "t"), 1, []*api.Call{putCall("a", x("s", 4097), "t"), putCall("a", x("s", 8<<20), "t")}, "limit is 4096"},
		{"tags on an item", putCall("a", "", numbered("t", 1000)...), 1000, []*api.Call{putCall("a", "", numbered("t", 1001)...), putCall("a", "", make([]string, 2e6)...)}, " 1000"},
		{"items in a batch", batchCall("a", 10_000, 0), 10_000, []*api.Call{batchCall("a", 10_001, 0), blanks(1e6)}, " 10000"},
		{"items in a read", getCall(numbered("item", 10_000)), 10_000, []*api.Call{getCall(numbered("item", 10_001)), getCall(make([]string, 2e6))}, " 10000"},
		{"request body", searchCall(x(" ", 32<<20-100)+"batch", 5), 5, []*api.Call{batchCall("a", 8200, 4096), putCall("a", x("s", 60<<20))}, "32 MiB"},
		{"decoded request", nil, 0, []*api.Call{manyTags}, "limit is 64 MiB"},
		{"answer", getCall(slices.Repeat([]string{"wide"}, 20)), 20, []*api.Call{getCall(slices.Repeat([]string{"wide"}, 10_000))}, "64 MiB"},
		{"terms in a query", searchCall(terms(20_000), 5), 5, []*api.Call{searchCall(terms(20_001), 5), searchCall(x("t ", 4<<20), 5)}, "20000"},
		{"terms in a list", searchCall("", 5, numbered("t", 20_000)...), 5, []*api.Call{searchCall("", 5, numbered("t", 20_001)...), searchCall("", 5, make([]string, 2e6)...)}, "20000"},
		{"nesting", searchCall(nested(100), 5), 5, []*api.Call{searchCall(nested(101), 5), searchCall(nested(4<<20), 5), searchCall(x("NOT ", 2<<20)+"t", 5)}, "100"},
		{"page size", searchCall("batch", 1000), 1000, []*api.Call{searchCall("batch", 1001), searchCall("batch", 1<<40)}, "at most 1000"},
		{"new tags by a user", asUser(putCall("a", "", numbered("t", 500)...)), 500, []*api.Call{asUser(putCall("b", "", "another"))}, "5 a second"},
	} {
		for via, send := range map[string]face{"HTTP": server.viaHTTP, "SDK": server.viaSDK, "gRPC": server.viaGRPC} {
			t.Run(c.name+"/"+via, func(t *testing.T) {
				namespace := fmt.Sprint(via, row)
				try := func(call *api.Call) (int, error) {
					if call.GetWriteItem() != nil || call.GetWriteBatch() != nil {
						call.Namespace = namespace
					}
					if call.User != "" {
						call.User = via
					}
					return send(ctx, call)
				}
				items := int64(0)
				if c.fits != nil {
					if listed, err := try(c.fits); err != nil || listed != c.listed {
						t.Fatalf("at the limit: listed %d, want %d: %v", listed, c.listed, err)
					}
					if items = int64(len(c.fits.GetWriteBatch().GetItems())); c.fits.GetWriteItem() != nil {
						items = 1
					}
				}
				sdk := server.Client().With(client.WithNamespace(namespace))
				before := contentsOf(t, sdk)
				if before.items != items {
					t.Errorf("the namespace has %d items, want %d", before.items, items)
				}
				for i, call := range c.past {
					_, err := try(call)
					if !slices.Contains([]string{"limit_exceeded", "too_large", "rate_limited"}, refusalCode(err)) || !strings.Contains(err.Error(), c.names) || len(err.Error()) > 500 {
						t.Errorf("call %d past the limit: got %s %.600v, want a refusal with %q", i, refusalCode(err), err, c.names)
					}
				}
				if after := contentsOf(t, sdk); after != before {
					t.Errorf("refused calls changed %+v into %+v", before, after)
				}
			})
		}
	}
	// Only gRPC can give it more than the default deadline, which a busy machine may need.
	t.Run("a batch that fills a request", func(t *testing.T) {
		if listed, err := server.viaGRPC(ctx, batchCall("full", 8000, 4096)); err != nil || listed != 8000 {
			t.Errorf("listed %d: %v", listed, err)
		}
	})
	t.Run("import", func(t *testing.T) { testImportLimits(ctx, t, server) })
	t.Run("wire", func(t *testing.T) { testWireLimits(ctx, t, server) })
}

// namespaceContents sums up a namespace. Its writes go to the item "a", or to new ones.
type namespaceContents struct {
	items   int64
	tags    int
	version uint64
}

func contentsOf(t *testing.T, sdk *client.Client) (c namespaceContents) {
	t.Helper()
	items, err := sdk.Items(t.Context(), []string{"a"})
	must(t, err)
	c.version = items[0].Version
	c.items, err = sdk.Count(t.Context(), client.Query{Strong: true})
	must(t, err)
	for _, err := range sdk.ListAllTags(t.Context(), client.TagQuery{Limit: 1000, Strong: true}) {
		must(t, err)
		c.tags++
	}
	return c
}

// repeated reads as n copies of text, without holding them.
func repeated(text string, n int) io.Reader {
	copies := make([]io.Reader, n)
	for i := range copies {
		copies[i] = strings.NewReader(text)
	}
	return io.MultiReader(copies...)
}

func testImportLimits(ctx context.Context, t *testing.T, server capped) {
	padded := func(id string, bytes int) io.Reader {
		row := `{"content_id":"` + id + `"`
		return strings.NewReader(row + strings.Repeat(" ", bytes-len(row)-1) + "}\n")
	}
	file := func() io.Reader {
		return io.MultiReader(
			padded("fits", 4<<20), padded("over", 4<<20+1),
			repeated(strings.Repeat("x", 1<<20), 200), strings.NewReader("\n"),
			strings.NewReader(`{"content_id":"tags","tags":[`+strings.Repeat(`"",`, 1e6)+`""]}`+"\n"),
			strings.NewReader(`{"content_id":"service","service":"`+strings.Repeat("s", 4e6)+`"}`+"\n"),
			padded("last", 100))
	}
	want := []string{"limit of 4194304", "limit of 4194304", "limit is 1000", "limit is 255"}
	var overHTTP struct {
		Items  int64
		Errors []client.Error
	}
	must(t, server.send(ctx, http.MethodPost, "/v1/import", http.Header{"Tagshard-Namespace": {"imported"}}, file(), &overHTTP))
	overSDK, err := server.Client().With(client.WithNamespace("imported")).Import(ctx, file())
	must(t, err)
	if overHTTP.Items != 2 || overSDK.Items != 2 || len(overHTTP.Errors) != len(want) || len(overSDK.BadLines) != len(want) {
		t.Fatalf("got %+v and %+v", overHTTP, overSDK)
	}
	for i, text := range want {
		if http, sdk := overHTTP.Errors[i].Detail, overSDK.BadLines[i].Err.Detail; !strings.Contains(http, text) || sdk != http {
			t.Errorf("got %q and %q, want %q", http, sdk, text)
		}
	}
}

// testWireLimits sends what no call of the table can express.
func testWireLimits(ctx context.Context, t *testing.T, server capped) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zipper, "{}")
	must(t, zipper.Close())
	compressed := http.Header{"Content-Encoding": {"gzip"}}
	post := func(path string, header http.Header, body io.Reader) error {
		return server.send(ctx, http.MethodPost, path, header, body, new(any))
	}
	get := func(path string) error { return server.send(ctx, http.MethodGet, path, http.Header{}, nil, new(any)) }
	frame := func(frame *callstream.Frame) error {
		stream, err := api.NewTagshardClient(dialGRPC(t, server.Addr())).Calls(ctx)
		must(t, err)
		_ = stream.Send(frame) // receiving tells why it failed
		for err == nil {
			_, err = stream.Recv()
		}
		return err
	}
	for _, c := range []struct {
		got  error
		want string
	}{
		{post("/v1/batch", http.Header{}, repeated(strings.Repeat(" ", 1<<20), 10_000)), "limit of 32 MiB"},
		{post("/createTag", http.Header{}, strings.NewReader(`{"extra":`+strings.Repeat("[", 8<<20))), "max depth"},
		{post("/v1/batch", compressed, bytes.NewReader(zipped.Bytes())), "send it uncompressed"},
		{post("/v1/import", compressed, bytes.NewReader(zipped.Bytes())), "send it uncompressed"},
		{get("/v1/search?" + strings.Repeat("any=t&", 100_000)), "limit is 10000"},
		{get("/v1/search?q=" + strings.Repeat("t", 1<<20+8<<10)), "431"},
		{frame(&callstream.Frame{Payloads: make([][]byte, 1e6)}), "limit is 65536"},
		{frame(&callstream.Frame{Piece: make([]byte, 16<<20)}), "8388608"},
	} {
		if c.got == nil || !strings.Contains(c.got.Error(), c.want) {
			t.Errorf("got %.300v, want %q", c.got, c.want)
		}
	}
}
