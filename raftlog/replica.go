package raftlog

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tagshard/tagshard/internal/event"
)

// Replica is one member of one Raft group. Its methods are safe for concurrent use.
type Replica struct {
	cfg        Config
	raftLogger *raftLogger
	log        *groupLog
	votes      *voteStore
	fsm        *fsm
	stream     *stream
	transport  *raft.NetworkTransport

	instance          atomic.Pointer[instance]
	leading           atomic.Pointer[tenure]
	leadershipChanged event.Signal

	// lifecycle is held to replace the instance, or to stop it for good.
	lifecycle  sync.Mutex
	background sync.WaitGroup
	failures   chan error
	stopping   chan struct{} // closed when Close begins or the replica fails
	refuseWork func()        // closes stopping
	closed     chan struct{}
	closeOnce  func() error
	abandoned  atomic.Bool
}

// Open starts a replica from whatever the store holds of its group. With nothing
// there, it waits for Bootstrap or for a leader to add it.
func Open(cfg Config) (*Replica, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := cfg.Store.acquire(cfg.Group); err != nil {
		return nil, err
	}
	r := &Replica{
		cfg:        cfg,
		raftLogger: newRaftLogger(cfg.Logger),
		failures:   make(chan error, 1),
		stopping:   make(chan struct{}),
		closed:     make(chan struct{}),
	}
	r.refuseWork = sync.OnceFunc(func() { close(r.stopping) })
	r.closeOnce = sync.OnceValue(r.close)
	if err := cfg.Store.Alarm.Unless(r.start); err != nil {
		cfg.Store.release(cfg.Group)
		return nil, fmt.Errorf("open group %d: %w", cfg.Group, err)
	}
	return r, nil
}

func (r *Replica) start() (err error) {
	store, group := r.cfg.Store, r.cfg.Group
	if r.log, err = loadLog(store, group, r.retention); err != nil {
		return err
	}
	if r.votes, err = loadVotes(store, group, r.log.next > 1); err != nil {
		return err
	}
	if err := store.removeSpools(group, r.log.snapshot.Spool); err != nil {
		return err
	}
	r.fsm = &fsm{
		machine:            r.cfg.Machine,
		log:                r.log,
		checkpointLogBytes: r.cfg.CheckpointLogBytes,
		fail:               r.fail,
		checkpointWanted:   make(chan struct{}, 1),
	}
	if r.stream, err = openStream(r.cfg.Network, group, r.cfg.ID); err != nil {
		return err
	}
	r.transport = newTransport(r.stream, r.cfg.PeerTimeout, r.raftLogger)
	in, err := startInstance(r)
	if err != nil {
		return errors.Join(err, r.transport.Close())
	}
	r.instance.Store(in)
	in.campaignIfLoneVoter()
	r.background.Go(newInbound(r).run)
	r.background.Go(r.takeCheckpoints)
	r.background.Go(r.tick)
	go r.watchForFailure()
	return nil
}

// Bootstrap founds the group with these voters, this replica among them. Call it
// on one of them, or on several with the same list. It returns ErrBootstrapped
// if the replica has any Raft state, and does not wait for an election.
func (r *Replica) Bootstrap(voters []string) error {
	var members raft.Configuration
	for _, id := range voters {
		if err := r.checkPeer(id); err != nil {
			return err
		}
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(id)})
	}
	if isClosed(r.stopping) {
		return ErrClosed
	}
	in := r.instance.Load()
	if err := r.cfg.Store.Alarm.Unless(func() error { return in.raft.BootstrapCluster(members).Error() }); err != nil {
		if errors.Is(err, raft.ErrCantBootstrap) {
			return ErrBootstrapped
		}
		return fmt.Errorf("bootstrap group %d with %q: %w", r.cfg.Group, voters, err)
	}
	in.campaignIfLoneVoter()
	return nil
}

// refusal is the error for work that only a running leader can do.
func (r *Replica) refusal() error {
	if isClosed(r.stopping) {
		return ErrClosed
	}
	return ErrNotLeader
}

// restart replaces old with an instance that reads its state afresh from the log.
func (r *Replica) restart(old *instance) {
	r.lifecycle.Lock()
	defer r.lifecycle.Unlock()
	if r.instance.Load() != old || isClosed(r.stopping) {
		return
	}
	old.stop()
	r.stream.hangUp(dialed)
	r.transport.CloseStreams()
	old.awaitStop()
	in, err := startInstance(r)
	if err != nil {
		r.fsm.abort(fmt.Errorf("restart raft: %w", err))
		return
	}
	r.instance.Store(in)
	if isClosed(r.stopping) {
		in.stop() // halt may have found only the old one
	}
	in.campaignIfLoneVoter()
}

// Close stops the replica and takes a final checkpoint, so that a restart replays
// nothing. It does not hand over leadership: see TransferLeadership.
func (r *Replica) Close() error { return r.closeOnce() }

// Abandon is Close for a replica that is about to be dropped: it takes no checkpoint.
func (r *Replica) Abandon() error {
	r.abandoned.Store(true)
	return r.Close()
}

func (r *Replica) close() error {
	defer r.cfg.Store.release(r.cfg.Group)
	defer close(r.closed)
	r.refuseWork()
	err := r.cfg.Store.Alarm.Unless(r.shutDown)
	if err != nil {
		r.halt()
		return fmt.Errorf("close group %d: %w", r.cfg.Group, err)
	}
	return nil
}

func (r *Replica) shutDown() error {
	if t := r.leading.Load(); t != nil {
		t.proposer.close(ErrClosed)
		select {
		case <-t.proposer.drained:
		case <-time.After(r.cfg.ElectionTimeout):
		}
	}
	// Raft needs its main goroutine for a snapshot: free it from any transfer.
	r.stream.hangUp(accepted)
	r.lifecycle.Lock()
	in := r.instance.Load()
	if !r.abandoned.Load() {
		r.snapshot(in)
	}
	r.halt()
	in.awaitStop()
	r.lifecycle.Unlock()
	r.background.Wait()
	if r.abandoned.Load() || r.log.latestSnapshot().Spool != "" {
		return r.fsm.settle() // the state will be replaced, or erased
	}
	return r.fsm.makeDurable()
}

// halt silences the replica at once, without waiting for the disk.
func (r *Replica) halt() {
	r.refuseWork()
	r.instance.Load().stop()
	_ = r.transport.Close() // never fails
	r.transport.CloseStreams()
}

// snapshot checkpoints the machine and compacts the log. A failed checkpoint is
// fatal by itself; Raft's other reasons to decline pass.
func (r *Replica) snapshot(in *instance) {
	_ = in.raft.Snapshot().Error()
}
