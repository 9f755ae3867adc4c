package faults

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
)

// Under cappedBudget, a server has room for 64 MiB of requests, or 8,192 small calls.
const roomBytes, roomCalls = cappedBudget / 8, 8192

func TestOverload(t *testing.T) {
	server, ctx := startCapped(t), t.Context()
	// A page of these is 4 MB, and their export more than sockets hold.
	_, err := server.viaGRPC(ctx, batchCall("item", 3000, 4096))
	must(t, err)
	_, err = server.viaSDK(ctx, searchCall("batch", 1))
	must(t, err)
	calm, err := server.Usage(ctx)
	must(t, err)

	t.Run("small calls", func(t *testing.T) { floodWithCalls(t, server) })
	t.Run("large requests", func(t *testing.T) { floodWithBatches(t, server) })
	t.Run("slow clients", func(t *testing.T) { holdAndVanish(t, server) })

	eventually(t, func() error {
		// A few workers stay, and the writes have made files.
		usage, err := server.Usage(ctx)
		if err == nil && (usage.Goroutines > calm.Goroutines+30 || usage.Descriptors > calm.Descriptors+30) {
			err = fmt.Errorf("the server went from %+v to %+v", calm, usage)
		}
		return err
	})
	// Eight imports at once need all the room, so none can have leaked.
	eventually(t, func() error { return importAtOnce(t, server, roomBytes/(8<<20)) })
	must(t, testbed.Verify(ctx, server.Client()))
}

// importAtOnce ends no import until the server has begun to read them all.
func importAtOnce(t *testing.T, server capped, imports int) error {
	for range imports {
		conn, err := net.Dial("tcp", server.Addr())
		must(t, err)
		defer func() { _ = conn.Close() }()
		_, err = io.WriteString(conn, "POST /v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\nExpect: 100-continue\r\n\r\n")
		must(t, err)
		if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "100") {
			return fmt.Errorf("an import was answered %q: %w", status, err)
		}
	}
	return nil
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	err := try()
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); err = try() {
		time.Sleep(50 * time.Millisecond)
	}
	must(t, err)
}

// floodLedger holds the ids of writes, by the code of their answer.
type floodLedger struct {
	mu  sync.Mutex
	ids map[string][]string
}

func (l *floodLedger) note(code string, ids ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ids[code] = append(l.ids[code], ids...)
}

// check wants both outcomes to have occurred, every acknowledged write to be there, and no refused one.
func (l *floodLedger) check(t *testing.T, sdk *client.Client) {
	for code, ids := range l.ids {
		t.Logf("%d writes were answered %q", len(ids), code)
		if !slices.Contains([]string{"", "overloaded", "unavailable", "outcome_unknown"}, code) {
			t.Errorf("%d writes failed with %s", len(ids), code)
		}
	}
	for code, wanted := range map[string]bool{"": true, "overloaded": false} {
		if len(l.ids[code]) == 0 {
			t.Errorf("no write was answered %q", code)
		}
		for ids := range slices.Chunk(l.ids[code], 2000) {
			items, err := sdk.Items(t.Context(), ids)
			must(t, err)
			if i := slices.IndexFunc(items, func(item client.Item) bool { return item.Exists != wanted }); i >= 0 {
				t.Fatalf("the write of %s was answered %q, yet its existence is %v", ids[i], code, !wanted)
			}
		}
	}
}

// openCalls opens a stream on a connection of its own.
func openCalls(t *testing.T, addr string) api.Tagshard_CallsClient {
	stream, err := api.NewTagshardClient(dialGRPC(t, addr)).Calls(t.Context())
	must(t, err)
	return stream
}

func sendCalls(t *testing.T, stream api.Tagshard_CallsClient, calls []*api.Call) {
	id := uint64(0)
	for some := range slices.Chunk(calls, 256) {
		var frame callstream.Frame
		for _, call := range some {
			payload, err := call.MarshalVT()
			must(t, err)
			id++
			frame.Ids, frame.Payloads, frame.TimeoutsNs = append(frame.Ids, id), append(frame.Payloads, payload), append(frame.TimeoutsNs, int64(time.Minute))
		}
		must(t, stream.Send(&frame))
	}
}

// floodWithCalls queues its calls while the server is paused, so that they all arrive at once however slow the test is.
func floodWithCalls(t *testing.T, server capped) {
	const perStream = 2048
	ledger := floodLedger{ids: map[string][]string{}}
	var streams []api.Tagshard_CallsClient
	for range 10 * roomCalls / perStream {
		streams = append(streams, openCalls(t, server.Addr()))
	}
	must(t, server.Pause())
	var readers sync.WaitGroup
	for i, stream := range streams {
		ids := numbered(fmt.Sprint("call", i, "-"), perStream)
		var calls []*api.Call
		for _, id := range ids {
			calls = append(calls, putCall(id, "", "flood"))
		}
		sendCalls(t, stream, calls)
		readers.Go(func() {
			for answered := 0; answered < perStream; {
				frame, err := stream.Recv()
				if err != nil {
					t.Error(err)
					return
				}
				for j, id := range frame.Ids {
					var result api.Result
					if err := result.UnmarshalVT(frame.Payloads[j]); err != nil {
						t.Error(err)
					}
					ledger.note(result.Problem.GetCode(), ids[id-1])
					answered++
				}
			}
		})
	}
	must(t, server.Resume())
	readers.Wait()
	ledger.check(t, server.Client())
}

func floodWithBatches(t *testing.T, server capped) {
	const items, snippetBytes = 1000, 4096
	ledger := floodLedger{ids: map[string][]string{}}
	var callers sync.WaitGroup
	for i := range 10 * roomBytes / (items * snippetBytes) {
		caller, prefix := server, fmt.Sprint("batch", i, "-")
		send := caller.viaHTTP
		if i%2 == 0 {
			caller.calls = dialCalls(t, server.Addr())
			send = caller.viaGRPC
		}
		callers.Go(func() {
			_, err := send(t.Context(), batchCall(prefix, items, snippetBytes))
			code := refusalCode(err)
			if err != nil && code == "" { // a caller gives up on a server that a busy machine keeps silent
				code = "outcome_unknown"
			}
			ledger.note(code, prefix+"0", fmt.Sprint(prefix, items-1))
		})
	}
	callers.Wait()
	ledger.check(t, server.Client())
}

// holdAndVanish has clients stop halfway through everything, until there is no room left. They vanish as the test ends.
func holdAndVanish(t *testing.T, server capped) {
	hold := func(request string) {
		conn, err := net.Dial("tcp", server.Addr())
		must(t, err)
		_ = conn.(*net.TCPConn).SetLinger(0) // closing resets it
		t.Cleanup(func() { _ = conn.Close() })
		go func() { _, _ = io.WriteString(conn, request) }()
	}
	const headers = " HTTP/1.1\r\nHost: localhost\r\n"
	halfBody := "POST /v1/batch" + headers + "Content-Length: 8000000\r\n\r\n" + strings.Repeat(" ", 2<<20)
	for range 3 {
		hold("GET /v1/export" + headers + "\r\n")
		_, err := api.NewTagshardClient(dialGRPC(t, server.Addr())).Export(t.Context(), &api.ExportRequest{})
		must(t, err)
	}
	for range 40 {
		hold("GET /v1/search" + headers + "X-Unfinished: ")
		hold("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
		hold("POST /v1/import" + headers + "Content-Length: 100\r\n\r\n{")
		hold(strings.Repeat("GET /v1/search?limit=1000&q=batch"+headers+"\r\n", 3))
		hold(halfBody)
	}
	for range 4 {
		sendCalls(t, openCalls(t, server.Addr()), slices.Repeat([]*api.Call{searchCall("batch", 1000)}, 100))
	}
	for _, send := range []face{server.viaHTTP, server.viaGRPC} {
		eventually(t, func() error {
			hold(halfBody)
			if _, err := send(t.Context(), searchCall(strings.Repeat(" ", 4<<20), 1)); refusalCode(err) != "overloaded" {
				return fmt.Errorf("a large request was not refused: %w", err)
			}
			return nil
		})
		eventually(t, func() error {
			_, err := send(t.Context(), putCall("small", "", "served"))
			return err
		})
	}
}
