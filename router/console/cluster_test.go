package console_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestMapFollowsTheCluster(t *testing.T) {
	findChromium(t)
	cluster := routertest.OpenCluster(t, node.Config{}, 2)
	url, _ := serve(t, cluster.Router, false)
	b := openBrowser(t, url+"#cluster")
	b.see(".state", "Healthy")
	b.see("#map thead .badge", "up | up | up")
	b.see("#map .measure", "128 slots | 128 slots")
	b.see("#map .leader", "Leader | Leader | Leader")

	cluster.Nodes[2].Stop()
	b.see(".state", "Degraded")
	b.see("#map thead .badge", "up | up | down")
	b.see("#map td:last-child", "Down | Down | Down")
	b.see("#map .leader", "Leader | Leader | Leader")
}

func TestSplitAndRebalance(t *testing.T) {
	url, sdk := serve(t, routertest.New(t), false)
	const script = "<script>alert(1)</script>"
	wantGroups := func(want int) {
		t.Helper()
		status, err := sdk.Cluster(t.Context())
		check(t, err)
		if len(status.Groups) != want {
			t.Fatalf("the cluster has %d groups, want %d", len(status.Groups), want)
		}
	}
	b := openBrowser(t, url+"#cluster")

	// A tag is hot only while it is written to.
	var writer sync.WaitGroup
	t.Cleanup(writer.Wait)
	writer.Go(func() {
		for i := 0; event.Sleep(t.Context(), 100*time.Millisecond) == nil; i++ {
			if _, err := sdk.Attach(t.Context(), fmt.Sprint(i), []string{script}); err != nil && t.Context().Err() == nil {
				t.Error(err)
			}
		}
	})
	b.see("#hot-tags .chip", script)
	b.activate("Split " + script)
	b.see("#hot-tags .badge", "split")
	b.press(kb.Enter) // the focus outlasts the update
	b.see("#hot-tags button", "Split")

	b.activate("Preview")
	b.see(".notice", "The cluster is balanced. Nothing would move.")
	b.enter("Groups", "3")
	b.seePart("[aria-label='Planned moves'] tbody", "Group 1 Group 3")
	b.seePart("[aria-label='Planned moves'] tbody", " kB")
	wantGroups(2)
	b.activate("Start rebalance")
	b.see("#jobs tbody th, #jobs .badge", "Rebalance | done")
	b.see("#map .leader", "Leader | Leader | Leader | Leader")
	wantGroups(3)
}
