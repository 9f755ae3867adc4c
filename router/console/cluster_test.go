package console_test

import (
	"testing"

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
