package raftlog

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// stuckTransferTimeouts is how many election timeouts a leadership transfer may
// go on refusing work. One that behaves ends within two.
const stuckTransferTimeouts = 4

// instance is one run of hashicorp/raft over a replica's log and machine.
type instance struct {
	replica *Replica
	raft    *raft.Raft
	rpcs    chan raft.RPC
	started chan struct{} // closed once raft is set

	stopOnce sync.Once
	stopped  chan struct{}
	shutdown raft.Future

	// alone means that the leader is the only member, and no change is under way.
	alone atomic.Bool
	// tenure is set from the election on; Replica.leading only once it is ready.
	tenure atomic.Pointer[tenure]
	// refusingSince is when a transfer first refused work, or nil.
	refusingSince atomic.Pointer[time.Time]

	mu                sync.Mutex
	membershipChanges int // under way
}

func startInstance(r *Replica) (*instance, error) {
	if err := r.fsm.resume(); err != nil {
		return nil, err
	}
	in := &instance{replica: r, rpcs: make(chan raft.RPC), started: make(chan struct{}), stopped: make(chan struct{})}
	snapshots := snapshotStore{log: r.log, fsm: r.fsm, stop: in.stopped}
	var err error
	if in.raft, err = raft.NewRaft(raftConfig(r), r.fsm, r.log, r.votes, snapshots, outbound{r.transport, in}); err != nil {
		return nil, err
	}
	// An observer's filter runs on the goroutine that changes the role, so that
	// Leading is never behind Raft.
	in.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, ok := o.Data.(raft.RaftState); ok {
			in.followRole()
		}
		return false
	}))
	in.followRole()
	close(in.started)
	return in, nil
}

func raftConfig(r *Replica) *raft.Config {
	return &raft.Config{
		ProtocolVersion:    raft.ProtocolVersionMax,
		LocalID:            raft.ServerID(r.cfg.ID),
		Logger:             r.raftLogger,
		HeartbeatTimeout:   r.cfg.ElectionTimeout,
		ElectionTimeout:    r.cfg.ElectionTimeout,
		LeaderLeaseTimeout: r.cfg.ElectionTimeout,
		// This only paces idle traffic: follower.announceCommit is much quicker.
		CommitTimeout:    r.cfg.ElectionTimeout / 2,
		MaxAppendEntries: 16,
		BatchApplyCh:     true,
		// The machine decides when to snapshot, and groupLog what to keep.
		SnapshotInterval:         24 * time.Hour,
		SnapshotThreshold:        math.MaxUint64,
		NoSnapshotRestoreOnStart: true,
		NoLegacyTelemetry:        true,
	}
}

// stop makes the instance refuse all work from now on.
func (in *instance) stop() {
	in.stopOnce.Do(func() {
		close(in.stopped)
		in.followRole()
		in.shutdown = in.raft.Shutdown()
	})
}

// awaitStop stops the instance, and waits until it has let go of the log and
// the machine.
func (in *instance) awaitStop() {
	in.stop()
	_ = in.shutdown.Error() // never fails
}

// followRole ends and begins tenures to match Raft's role.
func (in *instance) followRole() {
	in.mu.Lock()
	defer in.mu.Unlock()
	leads, term := in.raft.State() == raft.Leader && !isClosed(in.stopped), in.raft.CurrentTerm()
	if t := in.tenure.Load(); t != nil && (!leads || t.term != term) {
		in.tenure.Store(nil)
		t.end()
	}
	if leads && in.tenure.Load() == nil {
		in.refusingSince.Store(nil)
		in.tenure.Store(beginTenure(in, term))
	}
}

// announce makes Leading true, unless the tenure is already over.
func (in *instance) announce(t *tenure) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.tenure.Load() != t {
		return
	}
	in.updateAlone()
	in.replica.leading.Store(t)
	in.replica.leadershipChanged.Notify()
}

// updateAlone needs in.mu.
func (in *instance) updateAlone() {
	in.alone.Store(in.membershipChanges == 0 && in.isOnlyMember())
}

// members returns the latest configuration, committed or not. It is read-only.
func (in *instance) members() []raft.Server {
	return in.raft.GetConfiguration().Configuration().Servers
}

func (in *instance) isMember(id raft.ServerID) bool {
	return slices.ContainsFunc(in.members(), func(s raft.Server) bool { return s.ID == id })
}

func (in *instance) isOnlyMember() bool {
	members := in.members()
	return len(members) == 1 && string(members[0].ID) == in.replica.cfg.ID
}

// campaignIfLoneVoter spares a replica that needs nobody's vote the wait.
func (in *instance) campaignIfLoneVoter() {
	for _, member := range in.members() {
		if (member.Suffrage == raft.Voter) != (string(member.ID) == in.replica.cfg.ID) {
			return
		}
	}
	in.checkLeaderNow()
}

// checkLeaderNow makes a follower campaign at once if the leader has been silent
// for an election timeout. Left alone, Raft takes up to three to notice. It has
// no call for this, but checks whenever its timeout is lowered.
func (in *instance) checkLeaderNow() {
	config := in.raft.ReloadableConfig()
	for _, extra := range []time.Duration{1, 0} {
		config.HeartbeatTimeout = in.replica.cfg.ElectionTimeout + extra
		config.ElectionTimeout = config.HeartbeatTimeout
		_ = in.raft.ReloadConfig(config) // as valid as the one Raft started with
	}
}

// submit replicates and applies one entry. It may hang once the instance stops.
func (in *instance) submit(entry []byte) ([]any, error) {
	future := in.raft.Apply(entry, 0)
	if err := in.translate(future.Error()); err != nil {
		return nil, err
	}
	results, ok := future.Response().([]any)
	if !ok {
		return nil, outcomeUnknown(ErrClosed)
	}
	return results, nil
}

// await starts a Raft operation and waits for it, but not past the end of ctx or
// of the instance: Raft leaves futures unanswered when it shuts down.
func (in *instance) await(ctx context.Context, start func() raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- in.translate(start().Error()) }()
	select {
	case err := <-done:
		return err
	case <-in.stopped:
		return outcomeUnknown(ErrClosed)
	case <-ctx.Done():
		return outcomeUnknown(ctx.Err())
	}
}

// translate turns the outcome of a Raft operation into this package's terms.
func (in *instance) translate(err error) error {
	switch {
	case err == nil:
		in.refusingSince.Store(nil)
		return nil
	case errors.Is(err, raft.ErrLeadershipTransferInProgress):
		in.restartIfTransferIsStuck()
		return ErrNotLeader
	case errors.Is(err, raft.ErrNotLeader):
		return ErrNotLeader
	}
	return outcomeUnknown(err)
}

// restartIfTransferIsStuck is the watchdog for Raft's "transfer in progress"
// flag, which can stay set for good and makes the leader refuse everything.
func (in *instance) restartIfTransferIsStuck() {
	now := time.Now()
	since := in.refusingSince.Load()
	if since == nil {
		in.refusingSince.CompareAndSwap(nil, &now)
	} else if now.Sub(*since) > stuckTransferTimeouts*in.replica.cfg.ElectionTimeout && in.refusingSince.CompareAndSwap(since, nil) {
		in.replica.cfg.Logger.Warn("restarting raft: a leadership transfer is stuck")
		go in.replica.restart(in)
	}
}
