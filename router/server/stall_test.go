package server_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

const testStall = 200 * time.Millisecond

// awaitGoroutine waits until some goroutine is in a function with this in its name, or until none is.
func awaitGoroutine(t *testing.T, function string, present bool) {
	t.Helper()
	stacks := make([]byte, 4<<20)
	for deadline := time.Now().Add(time.Minute); strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), function) != present; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("after a minute, whether a goroutine is in %s is still not %v", function, present)
		}
	}
}

// The clients stay connected throughout, so only the server can end what they began.
func TestStalledClientsAreDropped(t *testing.T) {
	r, ctx := routertest.New(t), t.Context()
	var batch api.Batch
	for i := range 4000 {
		batch.Items = append(batch.Items, &api.ItemWrite{ContentId: fmt.Sprint(i), Snippet: new(strings.Repeat("s", 4096))})
	}
	_, err := r.WriteBatch(ctx, router.Caller{}, &batch)
	check(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s := server.Serve(l, r, server.Options{Stall: testStall})
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })

	const headers = " HTTP/1.1\r\nHost: localhost\r\n"
	for _, request := range []string{
		"",
		"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
		"GET /v1/search" + headers + "X-Unfinished: ",
		"POST /v1/search" + headers + "Content-Length: 100\r\n\r\n{",
		"POST /nowhere" + headers + "Content-Length: 100\r\n\r\n{",
		"POST /v1/import" + headers + "Content-Length: 100\r\n\r\n{",
		"GET /v1/export" + headers + "\r\n",
		strings.Repeat("GET /v1/search?consistency=strong&limit=1000"+headers+"\r\n", 10),
		strings.Repeat("GET /v1/search?consistency=strong&limit=3"+headers+"\r\n", 2000),
	} {
		conn, err := net.Dial("tcp", l.Addr().String())
		check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		go func() { _, _ = io.WriteString(conn, request) }()
	}

	conn, err := grpc.NewClient(l.Addr().String(), append(callstream.DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	raw := api.NewTagshardClient(conn)
	_, err = raw.Export(ctx, &api.ExportRequest{}, grpc.WaitForReady(true))
	check(t, err)
	_, err = raw.Import(ctx)
	check(t, err)
	page, err := (&api.Call{Operation: &api.Call_Search{Search: &api.Search{Limit: new(int64(1000)), Freshness: &api.Freshness{Strong: true}}}}).MarshalVT()
	check(t, err)
	for _, frame := range []*callstream.Frame{
		{Piece: make([]byte, 64<<10)},
		{Ids: []uint64{1, 2}, Payloads: [][]byte{page, page}, TimeoutsNs: []int64{int64(time.Minute), int64(time.Minute)}},
	} {
		stream, err := raw.Calls(ctx)
		check(t, err)
		_, err = stream.Recv() // the server's greeting
		check(t, err)
		check(t, stream.Send(frame))
	}

	awaitGoroutine(t, "admitStream", true)
	for _, function := range []string{"admitStream", "net/http.(*conn).serve", "transport.NewServerTransport(", "cmux.(*cMux).serve("} {
		awaitGoroutine(t, function, false)
	}

	// Neither an idle stream nor an import that pauses for less than its allowance is dropped.
	idle, err := raw.Calls(ctx)
	check(t, err)
	_, err = idle.Recv()
	check(t, err)
	body, input := io.Pipe()
	go func() {
		for range 3 {
			_, _ = io.WriteString(input, `{"content_id": "slow"}`+"\n")
			time.Sleep(testStall)
		}
		_ = input.Close()
	}()
	response, err := http.Post("http://"+l.Addr().String()+"/v1/import", "", body)
	check(t, err)
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Errorf("a slow import was answered %s", response.Status)
	}
	check(t, idle.Send(&callstream.Frame{}))
	_, err = idle.Recv()
	check(t, err)
}
