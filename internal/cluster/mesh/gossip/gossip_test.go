package gossip

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/hashicorp/memberlist"

	"github.com/tagshard/tagshard/internal/cluster"
)

// process makes one that started at a time, which also names it.
func process(id string, started int64, port uint16) Process {
	addr := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port)
	return Process{Member: cluster.Member{ID: id, Up: true}, Name: fmt.Sprint(started), addr: addr, startedNanos: started}
}

func wantNodes(t *testing.T, r *roster, want string) {
	t.Helper()
	var listed []string
	for _, p := range r.nodes() {
		listed = append(listed, fmt.Sprintf("%s@%d:%t", p.ID, p.addr.Port(), p.Up))
	}
	if got := strings.Join(listed, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNewestProcessSpeaksForItsNode(t *testing.T) {
	r := &roster{self: process("", 0, 9), live: map[string]Process{}}
	r.arrive(process("a/1", 3, 2))
	r.arrive(process("a/1", 1, 1))
	r.arrive(process("b/1", 2, 2))
	wantNodes(t, r, "a/1@2:true b/1@2:false")
	r.depart("1")
	r.depart("2")
	wantNodes(t, r, "a/1@2:true b/1@2:false")

	r.arrive(process("a/2", 4, 3))
	r.arrive(process("b/2", 5, 4))
	wantNodes(t, r, "a/1@2:false a/2@3:true b/2@4:true")
	r.depart("3")
	wantNodes(t, r, "a/2@3:true b/2@4:true")
}

func TestDepartedNodesAreBounded(t *testing.T) {
	r := &roster{live: map[string]Process{}}
	for i := range int64(2 * maxDeparted) {
		p := process(fmt.Sprint(i, "/1"), i, 1)
		r.arrive(p)
		r.depart(p.Name)
	}
	if len(r.nodes()) != maxDeparted || r.departed[0].startedNanos != maxDeparted {
		t.Errorf("%d nodes are listed, from %s", len(r.nodes()), r.departed[0].ID)
	}
}

func FuzzMetadata(f *testing.F) {
	f.Add(Process{Member: cluster.Member{ID: "a/1", Zone: "east", PeerAddr: "127.0.0.1:1", Cluster: 1 << 63, Draining: true}, startedNanos: -1}.metadata())
	f.Add([]byte{metadataVersion, 0, 0, 0, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := processOf(&memberlist.Node{Meta: data}); err == nil {
			if again, err := processOf(&memberlist.Node{Meta: p.metadata()}); err != nil || again != p {
				t.Errorf("%+v came back as %+v, error %v", p, again, err)
			}
		}
	})
}
