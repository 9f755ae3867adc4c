package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tagshard/tagshard/bench/history"
	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/problem"
)

const (
	// contendedItems are few, so that callers collide, yet likely to be in every group.
	contendedItems = 12
	// spreadItems are all but sure to be in every group.
	spreadItems = 64
	// sendingTime lets a call reach the socket of its server.
	sendingTime = 50 * time.Millisecond
)

// contend adds random operations on the contended items to the history.
// A caller that only reads is never held up by a write that cannot commit.
func (l *load) contend(id int, via string, readOnly bool, random *rand.Rand) call {
	versions := map[string]uint64{}
	var item string
	return func(ctx context.Context, c *client.Client) error {
		// Staying with an item for a while lets some conditions hold.
		if item == "" || random.IntN(2) == 0 {
			item = l.contendedItem(random.IntN(contendedItems))
		}
		op := history.Operation{Item: item, Kind: history.Read}
		if !readOnly {
			op = history.Draw(random, item, versions[item])
		}
		op.Caller, op.Via = id, via
		err := l.record(ctx, c, &op)
		versions[item] = max(versions[item], op.Saw.Version)
		return err
	}
}

// queueReads sends a paused process a read of each contended item, to be the first that it
// answers. The others have changed those items meanwhile, so any stale state will show.
func (l *load) queueReads(ctx context.Context, p *testbed.Process) error {
	for i := range contendedItems {
		op := history.Operation{Caller: len(l.callers) + i, Via: p.Name, Item: l.contendedItem(i), Kind: history.Read}
		l.running.Go(func() {
			if err := l.record(ctx, p.Client(), &op); err != nil {
				l.noteError(p.Name, err)
			}
		})
	}
	return event.Sleep(ctx, sendingTime)
}

func (l *load) record(ctx context.Context, c *client.Client, op *history.Operation) error {
	err := op.Perform(ctx, c, l.epoch)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history = append(l.history, *op)
	return err
}

func (l *load) contendedItem(i int) string { return fmt.Sprintf("%s-contended%d", l.name, i) }

// writeEverywhere changes items of every group in one batch, so it takes as long as the slowest group.
func (l *load) writeEverywhere() call {
	turn := 0
	return func(ctx context.Context, c *client.Client) error {
		turn++
		batch := make([]client.BatchItem, spreadItems)
		for i := range batch {
			batch[i] = client.BatchItem{ID: l.spreadItem(i), Fields: client.Fields{Snippet: new(strconv.Itoa(turn))}}
		}
		written, err := c.Batch(ctx, batch)
		for _, entry := range written.Entries {
			if entry.Err != nil {
				return entry.Err
			}
		}
		return err
	}
}

func (l *load) spreadItem(i int) string { return fmt.Sprintf("%s-spread%d", l.name, i%spreadItems) }

// writeOverHTTP never retries. It shows the errors of a router that the SDK would hide.
func (l *load) writeOverHTTP(addr, key string) call {
	transport := &http.Transport{IdleConnTimeout: nodeDeadline}
	turn := 0
	return func(ctx context.Context, _ *client.Client) error {
		turn++
		url, body := "http://"+addr+"/v1/content/"+l.spreadItem(turn), fmt.Sprintf(`{"snippet": "http %d"}`, turn)
		request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader(body))
		if err != nil {
			return err
		}
		if key != "" {
			request.Header.Set("Authorization", "Bearer "+key)
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return &client.Error{Code: string(problem.OutcomeUnknown), Detail: err.Error()}
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode == http.StatusOK {
			_, _ = io.Copy(io.Discard, response.Body) // so that the connection is used again
			return nil
		}
		refusal := new(client.Error)
		if err := json.NewDecoder(response.Body).Decode(refusal); err != nil {
			return fmt.Errorf("%s with no problem document: %w", response.Status, err)
		}
		return refusal
	}
}
