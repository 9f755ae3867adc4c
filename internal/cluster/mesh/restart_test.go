package mesh

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

const doomedVariable = "MESH_TEST_DOOMED_CONFIG"

// TestDoomedNode is the body of a child process, which runs until it is killed or its parent exits.
func TestDoomedNode(t *testing.T) {
	var cfg Config
	if json.Unmarshal([]byte(os.Getenv(doomedVariable)), &cfg) != nil {
		t.Skip("only for startDoomed")
	}
	p := start(t, cfg)
	fmt.Println(p.GossipAddr(), p.PeerAddr())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// doomed is a node that can die without leaving the gossip.
type doomed struct {
	child        *exec.Cmd
	gossip, peer string
}

func startDoomed(t *testing.T, cfg Config) *doomed {
	t.Helper()
	encoded, _ := json.Marshal(cfg)
	d := &doomed{child: exec.Command(os.Args[0], "-test.run=^TestDoomedNode$")}
	d.child.Env = append(os.Environ(), doomedVariable+"="+string(encoded))
	_, _ = d.child.StdinPipe()
	output, _ := d.child.StdoutPipe()
	if err := d.child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.kill)
	if _, err := fmt.Fscanln(output, &d.gossip, &d.peer); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *doomed) kill() {
	_ = d.child.Process.Kill()
	_ = d.child.Wait()
}

func TestKilledNodesReturnUnderTheirOldRecords(t *testing.T) {
	for i, how := range []string{"in place", "swapped", "moved", "wiped"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			// A host of its own keeps other tests from taking a port that has just been freed.
			host := fmt.Sprintf("127.0.0.%d:0", 10+i)
			oldA := startDoomed(t, Config{ID: "a/1", Gossip: host, Peer: host})
			seed := []string{oldA.gossip}
			oldB := startDoomed(t, Config{ID: "b/1", Gossip: host, Peer: host, Join: seed})
			router := start(t, Config{Join: seed})
			eventually(t, "the router knows both", func() bool { return len(router.Nodes()) == 2 })
			oldA.kill()
			oldB.kill()

			a, b := Config{ID: "a/1", Gossip: oldA.gossip, Peer: oldA.peer}, Config{ID: "b/1", Gossip: oldB.gossip, Peer: oldB.peer}
			switch how {
			case "swapped":
				a.ID, b.ID = b.ID, a.ID
			case "moved":
				a.Peer, b.Gossip, b.Peer = anyPort, anyPort, anyPort
			case "wiped":
				a.ID, b.ID = "a/2", "b/2"
			}
			b.Join = seed
			began := time.Now()
			first, second := start(t, a), start(t, b)
			eventually(t, "all are linked again", func() bool {
				return router.reaches(t, first) && router.reaches(t, second) && first.reaches(t, second) && second.reaches(t, first)
			})
			t.Logf("linked after %v", time.Since(began))
			if len(first.Failed())+len(second.Failed()) > 0 {
				t.Error("a node took its old record for a rival")
			}
		})
	}
}
