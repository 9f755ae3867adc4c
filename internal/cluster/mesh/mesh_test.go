package mesh

import (
	"io"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/mesh/peer"
)

const sharedText = "sixteen characters or more"

func TestNodesAndRoutersFindEachOther(t *testing.T) {
	for name, text := range map[string]string{"open": "", "secured": sharedText} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := mustParse(t, text)
			a := start(t, Config{ID: "a/1", Zone: "east", Secret: s})
			b := start(t, Config{ID: "b/1", Gossip: "127.0.0.2:0", Peer: "localhost:0", Join: a.seed(), Secret: s})
			router := start(t, Config{Join: []string{strings.Replace(a.GossipAddr(), "127.0.0.1", "localhost", 1)}, Secret: s})
			eventually(t, "all are linked", func() bool { return a.reaches(t, b) && b.reaches(t, a) && router.reaches(t, a) && router.reaches(t, b) })
			if len(a.Nodes()) != 2 || len(router.Nodes()) != 2 {
				t.Errorf("a node lists %v, and the router %v", a.Nodes(), router.Nodes())
			}
			if a.Peer("a/1") != a || a.Peer("c/1") != nil || router.Peer("") != nil {
				t.Error("Peer is wrong for the node's own id, or for an unknown one")
			}

			conn, err := a.DialRaft(t.Context(), "b/1")
			if err != nil {
				t.Fatal(err)
			}
			if got, _ := io.ReadAll(conn); string(got) != b.PeerAddr() {
				t.Errorf("a Raft connection read %q", got)
			}
			_ = conn.Close()

			a.SetCluster(7)
			a.SetDraining()
			want := cluster.Member{ID: "a/1", Zone: "east", PeerAddr: a.PeerAddr(), Cluster: 7, Draining: true, Up: true}
			eventually(t, "the news spreads", func() bool { return a.sees(want) && router.sees(want) })
			if err := a.Close(); err != nil {
				t.Error(err)
			}
			want.Up = false
			eventually(t, "it is listed as down", func() bool { return router.sees(want) })
		})
	}
}

func TestStartOrderDoesNotMatter(t *testing.T) {
	t.Parallel()
	placeholder := start(t, Config{Gossip: "127.0.0.3:0"})
	_ = placeholder.Close()
	router := start(t, Config{Join: placeholder.seed()})
	eventually(t, "the router has tried", func() bool { return router.timesLogged("still trying") == 1 })
	a := start(t, Config{ID: "a/1", Gossip: placeholder.GossipAddr(), Join: placeholder.seed()})
	eventually(t, "the router finds the node", func() bool { return router.reaches(t, a) })
}

func TestLaterNodeWithATakenNameFails(t *testing.T) {
	t.Parallel()
	a := start(t, Config{ID: "a/1"})
	b := start(t, Config{ID: "b/1", Join: a.seed()})
	eventually(t, "they are linked", func() bool { return b.reaches(t, a) })
	for _, id := range []string{"a/1", "a/2"} {
		later := start(t, Config{ID: id, Join: b.seed()})
		if err := <-later.Failed(); !strings.Contains(err.Error(), a.GossipAddr()) {
			t.Errorf("the error does not point to the other node: %v", err)
		}
		if !b.reaches(t, a) || len(a.Failed()) > 0 {
			t.Error("the established node was disturbed")
		}
		_ = later.Close()
	}
	eventually(t, "only the first is listed", func() bool {
		return len(b.Nodes()) == 2 && b.sees(cluster.Member{ID: "a/1", PeerAddr: a.PeerAddr(), Up: true})
	})
}

func TestStrangersAreRefusedAndToldWhy(t *testing.T) {
	t.Parallel()
	s := mustParse(t, sharedText)
	secured, open := start(t, Config{ID: "a/1", Cluster: 7, Secret: s}), start(t, Config{ID: "a/1"})
	for _, c := range []struct {
		config Config
		hint   string
	}{
		{Config{Join: secured.seed(), Secret: s, Cluster: 8}, "refused a process"},
		{Config{Join: secured.seed(), Secret: mustParse(t, sharedText+"!")}, "TAGSHARD_SECRET"},
		{Config{Join: secured.seed()}, "TAGSHARD_SECRET"},
		{Config{Join: open.seed(), Secret: s}, "TAGSHARD_SECRET"},
	} {
		c.config.ID = "b/1"
		stranger := start(t, c.config)
		eventually(t, "its log says "+c.hint, func() bool { return stranger.timesLogged(c.hint) == 1 })
		if len(stranger.Nodes())+len(secured.Nodes())+len(open.Nodes()) != 3 {
			t.Errorf("it joined despite %q", c.hint)
		}
	}
}

func TestNodesPartWhenTheyJoinDifferentClusters(t *testing.T) {
	t.Parallel()
	a := start(t, Config{ID: "a/1", Cluster: 7})
	b := start(t, Config{ID: "b/1", Join: a.seed()})
	eventually(t, "they are linked", func() bool { return a.reaches(t, b) && b.reaches(t, a) })
	b.SetCluster(8)
	eventually(t, "they have parted", func() bool { return a.Peer("b/1") == nil && b.Peer("a/1") == nil })
}

func TestPeerDoesNotAllocate(t *testing.T) {
	m := &Mesh{}
	m.view.Store(&view{links: map[string]*peer.Link{"a/1": {}}})
	if allocations := testing.AllocsPerRun(100, func() { m.Peer("a/1") }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// These checks bind and dial nothing.
func TestAddressMistakesShowTheFix(t *testing.T) {
	locate := func(c Config, addr string) error {
		_, err := c.locate("gossip", addr)
		return err
	}
	for err, fix := range map[error]string{
		locate(Config{}, "0.0.0.0:0"):                     "TAGSHARD_SECRET",
		locate(Config{}, ":0"):                            "TAGSHARD_SECRET",
		locate(Config{Advertise: "192.0.2.1"}, anyPort):   "TAGSHARD_SECRET",
		Config{Join: []string{"192.0.2.1:1"}}.validate():  "TAGSHARD_SECRET",
		Config{Join: []string{"localhost"}}.validate():    "HOST:PORT",
		locate(Config{}, "7946"):                          "HOST:PORT",
		Config{Zone: strings.Repeat("z", 201)}.validate(): "200 bytes",
	} {
		if err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("got %v, want a mention of %s", err, fix)
		}
	}
}
