package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
)

// cappedBudget is the server's --memory. The kernel refuses it more than twice that, which kills it:
// the cap counts all that was ever mapped for writing, including what has been given back.
const cappedBudget = 512 << 20

// capped is a server process under a memory cap, and three ways to make a call on it.
type capped struct {
	*testbed.Process
	calls *callstream.Client
}

func startCapped(t *testing.T) capped {
	dev, err := prepare(t, testbed.Config{Groups: 2, MemoryBytes: cappedBudget}).AddDev()
	must(t, err)
	must(t, dev.Start(t.Context()))
	must(t, unix.Prlimit(dev.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 2 * cappedBudget, Max: 2 * cappedBudget}, nil))
	t.Cleanup(func() {
		_, peak, err := dev.Resident()
		// The budget is a target for the collector, which a burst may overshoot.
		if t.Logf("at most %d MiB were resident", peak>>20); err != nil || peak > cappedBudget*5/4 {
			t.Errorf("the server did not keep to its budget of %d MiB: %v", cappedBudget>>20, err)
		}
	})
	return capped{dev, dialCalls(t, dev.Addr())}
}

func dialCalls(t *testing.T, addr string) *callstream.Client {
	raw := api.NewTagshardClient(dialGRPC(t, addr))
	calls := callstream.NewClient(func(ctx context.Context) (callstream.Stream, error) { return raw.Calls(ctx) })
	t.Cleanup(calls.Close)
	return calls
}

func dialGRPC(t *testing.T, addr string) *grpc.ClientConn {
	conn, err := grpc.NewClient(addr, append(callstream.DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// face makes a call, and counts what its answer lists: an item's tags, the items of a batch, or hits.
type face func(context.Context, *api.Call) (listed int, err error)

// viaGRPC skips the SDK's own checks and retries.
func (c capped) viaGRPC(ctx context.Context, call *api.Call) (int, error) {
	request, err := call.MarshalVT()
	if err != nil {
		return 0, err
	}
	answer, err := c.calls.Call(ctx, time.Now().Add(time.Minute), request)
	var result api.Result
	if err := cmp.Or(err, result.UnmarshalVT(answer)); err != nil {
		return 0, err
	}
	if p := result.Problem; p != nil {
		return 0, &client.Error{Code: p.Code, Detail: p.Detail}
	}
	return int(result.Written.GetItem().GetTagCount()+result.Found.GetHitCount()) + len(result.Batch.GetResults()) + len(result.Items.GetItems()), nil
}

func (c capped) viaSDK(ctx context.Context, call *api.Call) (int, error) {
	sdk := c.Client().With(client.WithNamespace(call.Namespace), client.WithUser(call.User))
	fields := func(write *api.ItemWrite) client.Fields {
		return client.Fields{Snippet: write.Snippet, Tags: write.Replace.GetValues()}
	}
	switch op := call.Operation.(type) {
	case *api.Call_WriteItem:
		written, err := sdk.Put(ctx, op.WriteItem.ContentId, fields(op.WriteItem))
		return len(written.Item.Tags), err
	case *api.Call_WriteBatch:
		items := make([]client.BatchItem, len(op.WriteBatch.Items))
		for i, write := range op.WriteBatch.Items {
			items[i] = client.BatchItem{ID: write.ContentId, Fields: fields(write)}
		}
		result, err := sdk.Batch(ctx, items)
		return len(result.Entries), err
	case *api.Call_GetItems:
		items, err := sdk.Items(ctx, op.GetItems.ContentIds)
		return len(items), err
	default:
		search := call.GetSearch()
		page, err := sdk.Search(ctx, client.Query{Text: search.Q, None: search.None, Limit: int(search.GetLimit()), Strong: true})
		return len(page.Items), err
	}
}

func (c capped) viaHTTP(ctx context.Context, call *api.Call) (int, error) {
	type item struct {
		ID      string   `json:"content_id,omitzero"`
		Snippet *string  `json:"snippet,omitzero"`
		Tags    []string `json:"tag_names,omitzero"`
	}
	method, path, body := http.MethodPost, "", any(nil)
	switch op := call.Operation.(type) {
	case *api.Call_WriteItem:
		method, path = http.MethodPut, "/v1/content/"+url.PathEscape(op.WriteItem.ContentId)
		body = item{Snippet: op.WriteItem.Snippet, Tags: op.WriteItem.Replace.GetValues()}
	case *api.Call_WriteBatch:
		items := make([]item, len(op.WriteBatch.Items))
		for i, write := range op.WriteBatch.Items {
			items[i] = item{write.ContentId, write.Snippet, write.Replace.GetValues()}
		}
		path, body = "/v1/batch", map[string]any{"items": items}
	case *api.Call_GetItems:
		path, body = "/v1/batch/get", map[string]any{"content_ids": op.GetItems.ContentIds}
	default:
		search := call.GetSearch()
		path, body = "/v1/search", map[string]any{"q": search.Q, "none": append([]string{}, search.None...), "limit": search.Limit, "consistency": "strong"}
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return 0, err
	}
	var answer struct {
		Tags, Results, Items []struct{}
		Hits                 []struct{} `json:"content_items"`
	}
	err = c.send(ctx, method, path, http.Header{"Tagshard-Namespace": {call.Namespace}, "Tagshard-User": {call.User}}, bytes.NewReader(encoded), &answer)
	return len(answer.Tags) + len(answer.Results) + len(answer.Items) + len(answer.Hits), err
}

// send returns a refusal as the SDK would.
func (c capped) send(ctx context.Context, method, path string, header http.Header, body io.Reader, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.Addr()+path, body)
	if err != nil {
		return err
	}
	request.Header = header
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode < http.StatusBadRequest {
		return json.NewDecoder(response.Body).Decode(answer)
	}
	var refusal client.Error
	if err := json.NewDecoder(response.Body).Decode(&refusal); err != nil {
		return fmt.Errorf("%s: %w", response.Status, err)
	}
	return &refusal
}

func refusalCode(err error) string {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Code
	}
	return ""
}

func putCall(id, snippet string, tags ...string) *api.Call {
	write := &api.ItemWrite{ContentId: id, Snippet: &snippet, Replace: &api.Strings{Values: tags}}
	return &api.Call{Operation: &api.Call_WriteItem{WriteItem: write}}
}

// batchCall writes items named by the prefix and their number, each with the tag "batch".
func batchCall(prefix string, items, snippetBytes int) *api.Call {
	batch, snippet := &api.Batch{}, string(bytes.Repeat([]byte{'s'}, snippetBytes))
	for _, id := range numbered(prefix, items) {
		batch.Items = append(batch.Items, putCall(id, snippet, "batch").GetWriteItem())
	}
	return &api.Call{Operation: &api.Call_WriteBatch{WriteBatch: batch}}
}

func searchCall(q string, limit int64, none ...string) *api.Call {
	return &api.Call{Operation: &api.Call_Search{Search: &api.Search{Q: q, None: none, Limit: &limit, Freshness: &api.Freshness{Strong: true}}}}
}

func getCall(ids []string) *api.Call {
	return &api.Call{Operation: &api.Call_GetItems{GetItems: &api.GetItems{ContentIds: ids}}}
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}
