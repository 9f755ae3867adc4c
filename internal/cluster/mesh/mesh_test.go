package mesh

import (
	"io"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/cluster"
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
