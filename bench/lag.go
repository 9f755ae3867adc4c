package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/limits"
)

const probeInterval = 50 * time.Millisecond

var errIndexBehind = errors.New("the index has not caught up")

// probeLag measures index lag from outside until stop is closed, and then waits
// for the probes under way. Probes overlap, so a long lag does not thin them out.
func probeLag(ctx context.Context, c *client.Client, stop <-chan struct{}) (*Percentiles, error) {
	var mu sync.Mutex
	lags := newHistogram()
	group, ctx := errgroup.WithContext(ctx)
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	for {
		group.Go(func() error {
			lag, err := probe(ctx, c)
			if err != nil {
				return fmt.Errorf("probe index lag: %w", err)
			}
			mu.Lock()
			defer mu.Unlock()
			lags.record(lag)
			return nil
		})
		select {
		case <-ticker.C:
		case <-stop:
			err := group.Wait()
			return lags.percentiles(), err
		}
	}
}

// probe returns the time from a write's acknowledgement until a default search
// shows it. The tag is new, so the write must reach both its stripe and its home.
func probe(ctx context.Context, c *client.Client) (time.Duration, error) {
	name := workload.ProbePrefix + rand.Text()
	query := client.Query{All: []string{name}}
	if _, err := c.Attach(ctx, name, query.All); err != nil {
		return 0, err
	}
	acknowledged := time.Now()
	err := pollWhile(errIndexBehind, func() error {
		page, err := c.Search(ctx, query)
		if err == nil && len(page.Items) == 0 {
			return errIndexBehind
		}
		return err
	})
	return time.Since(acknowledged), err
}

// pollWhile repeats try while it fails with stale, for as long as search is
// allowed to trail writes. Pauses grow with the wait, which keeps the polling
// light and overstates the wait by at most a fifth, or a millisecond.
func pollWhile(stale error, try func() error) error {
	start := time.Now()
	for {
		err := try()
		if !errors.Is(err, stale) {
			return err
		}
		waited := time.Since(start)
		if waited > limits.IndexLag {
			return fmt.Errorf("after %v: %w", limits.IndexLag, err)
		}
		time.Sleep(max(time.Millisecond, waited/5))
	}
}
