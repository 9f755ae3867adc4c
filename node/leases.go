package node

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
)

// jobsHold is how long a question for running jobs waits for one.
const jobsHold = 10 * time.Second

// leases is the catalog leader's record of the routers that may be using their cache
// of the dictionary. It is in memory only: a new leader waits out one lease instead.
type leases struct {
	confirmed event.Signal

	mu      sync.Mutex
	term    uint64
	unknown time.Time // until when an earlier leader's lease may last
	holders map[uint64]lease
}

type lease struct {
	version uint64
	until   time.Time
}

// enter notes that this replica leads in a term. The caller holds mu.
func (l *leases) enter(term uint64, inherited func() bool) {
	if term <= l.term {
		return
	}
	l.term, l.holders = term, map[uint64]lease{}
	if inherited() {
		l.unknown = time.Now().Add(wire.LeaseTime)
	}
}

// withLeases runs use with the lock held, if this replica leads. It returns the term.
func (n *Node) withLeases(r *replica, use func(*leases)) (uint64, error) {
	term, leading := r.log.Leading()
	if !leading {
		return 0, raftlog.ErrNotLeader
	}
	n.leases.mu.Lock()
	defer n.leases.mu.Unlock()
	// A lone node's routers died with its last leader, and there are no leases before the first layout.
	n.leases.enter(term, func() bool { return n.network != nil && n.catalog.Layout() != nil })
	use(&n.leases)
	return term, nil
}

// watchLeadership starts a new leader's wait at its election, not at its first request.
func (n *Node) watchLeadership(ctx context.Context, r *replica) {
	r.log.WhileLeading(ctx, func(context.Context) { _, _ = n.withLeases(r, func(*leases) {}) })
}

// poll grants a lease, and tells its holder what has changed. The lease is recorded
// before the version is read, so a change is either in the answer or waits for the holder.
func (n *Node) poll(ctx context.Context, r *replica, poll *wire.Poll) (*wire.Reply, error) {
	term, err := n.withLeases(r, func(l *leases) {
		now := time.Now()
		maps.DeleteFunc(l.holders, func(_ uint64, held lease) bool { return now.After(held.until) })
		l.holders[poll.Holder] = lease{max(poll.Version, l.holders[poll.Holder].version), now.Add(wire.LeaseTime)}
		if poll.Release {
			delete(l.holders, poll.Holder)
		}
	})
	if n.leases.confirmed.Notify(); err != nil || poll.Release {
		return &wire.Reply{}, err
	}
	if err := r.barrierIn(ctx, term); err != nil {
		return nil, err
	}
	if n.catalog.Layout() == nil {
		return nil, errInitializing
	}
	if poll.Wait {
		n.holdUntil(ctx, wire.PollHold, func() bool { return n.catalog.Version() > poll.Version })
	}
	reply := &wire.Reply{}
	reply.Changes, reply.DictionaryVersion, _ = n.catalog.ChangesSince(poll.Version)
	reply.Restoration, reply.Number = n.catalog.Restoration(), uint64(n.catalog.LastTerm())
	return reply, nil
}

// barrierIn is a barrier that also proves that the replica has led since it was in term.
func (r *replica) barrierIn(ctx context.Context, term uint64) error {
	_, err := r.log.Barrier(ctx)
	if now, _ := r.log.Leading(); err == nil && now != term {
		return raftlog.ErrNotLeader
	}
	return err
}

// holdUntil waits for the catalog to satisfy done, for a limited time.
func (n *Node) holdUntil(ctx context.Context, limit time.Duration, done func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(n.life, cancel)()
	_ = n.catalog.Revised.Await(ctx, done)
}

// awaitRouters returns once every router has the version, or has lost its lease.
// The version is committed, so any lease granted from now on comes with it.
func (n *Node) awaitRouters(ctx context.Context, r *replica, version uint64) (*wire.Reply, error) {
	for {
		confirmed := n.leases.confirmed.Next()
		var until time.Time
		_, err := n.withLeases(r, func(l *leases) {
			until = l.unknown
			for _, held := range l.holders {
				if held.version < version && held.until.After(until) {
					until = held.until
				}
			}
		})
		if err != nil || !time.Now().Before(until) {
			return &wire.Reply{}, err
		}
		select {
		case <-confirmed:
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
			return nil, wire.Refuse(wire.Refusal_BUSY, "a router has not confirmed the change")
		}
	}
}

func (n *Node) readJobs(ctx context.Context, read *wire.ReadJobs) *wire.Reply {
	if !read.AwaitRunning {
		jobs := n.catalog.Jobs(read.Id)
		if read.WithErased {
			n.catalog.RecallErased(jobs)
		}
		return &wire.Reply{Jobs: jobs}
	}
	reply := &wire.Reply{}
	n.holdUntil(ctx, jobsHold, func() bool {
		reply.Jobs = slices.DeleteFunc(n.catalog.RunningJobs(), func(job *wire.Job) bool { return job.Kind == wire.Job_REBALANCE })
		return len(reply.Jobs) > 0
	})
	return reply
}
