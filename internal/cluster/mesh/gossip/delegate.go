package gossip

import (
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"
)

// repeatInterval is how often the same warning may be logged.
const repeatInterval = 30 * time.Second

var errForeign = errors.New("it belongs to another cluster")

// delegate takes memberlist's callbacks. Most hold memberlist's lock, so none may call it back.
type delegate struct{ *Gossip }

func (d delegate) NodeMeta(int) []byte { return d.self().metadata() }

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}

func (d delegate) NotifyJoin(node *memberlist.Node) { d.NotifyUpdate(node) }

func (d delegate) NotifyUpdate(node *memberlist.Node) {
	d.update(func(r *roster) {
		if p, err := processOf(node); err == nil && p.Name != r.self.Name && !p.isForeignTo(r.self) {
			r.arrive(p)
		}
	})
}

func (d delegate) NotifyLeave(node *memberlist.Node) {
	d.update(func(r *roster) { r.depart(node.Name) })
}

// NotifyAlive keeps out each member of another cluster, whoever brings word of it.
func (d delegate) NotifyAlive(node *memberlist.Node) error {
	p, err := processOf(node)
	if err == nil && p.isForeignTo(d.self()) {
		err = errForeign
		// It may have been let in before it had a cluster.
		d.update(func(r *roster) { delete(r.live, p.Name) })
	}
	if err != nil {
		d.warn("refused a process; check the --join addresses on both sides", "addr", node.Address(), "reason", err)
	}
	return err
}

// NotifyMerge refuses another cluster as a whole, with its members that do not know their cluster yet.
func (d delegate) NotifyMerge(nodes []*memberlist.Node) error {
	self := d.self()
	var stranger *memberlist.Node
	for _, node := range nodes {
		if p, _ := processOf(node); p.isForeignTo(self) {
			stranger = node
		} else if p.Cluster != 0 {
			return nil
		}
	}
	if stranger == nil {
		return nil
	}
	return d.NotifyAlive(stranger)
}

// Write takes a line of memberlist's log. It reports routine events as errors,
// so only a mismatch of secrets rises above the debug level.
func (d delegate) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	if isSecretMismatch(text) {
		d.warn("gossip with another process failed; check that TAGSHARD_SECRET is set, and the same, on both", "detail", text)
	} else if d.ctx.Err() == nil {
		d.config.Logger.Debug(text)
	}
	return len(line), nil
}

// isSecretMismatch recognizes complaints about encrypting and decrypting, for which memberlist has no error values.
func isSecretMismatch(text string) bool { return strings.Contains(text, "crypt") }

// warn logs a constant message, unless it did so lately.
func (g *Gossip) warn(message string, args ...any) {
	g.mu.Lock()
	due := g.ctx.Err() == nil && time.Since(g.warned[message]) > repeatInterval
	if due {
		g.warned[message] = time.Now()
	}
	g.mu.Unlock()
	if due {
		g.config.Logger.Warn(message, args...)
	}
}
