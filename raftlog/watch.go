package raftlog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tagshard/tagshard/internal/event"
)

// So many checks in a row must find the log stuck for a leader to stand down, and for a replica
// to stop. Counting checks, not time, keeps a paused process from blaming its disk.
const stalledChecks, diskChecks = 4, 20

// catchUpLogBytes bounds the log that is kept while a live follower needs it, as during a snapshot transfer.
const catchUpLogBytes = 1 << 30

// fail stops the replica and has Fatal called. It may be called from anywhere.
func (r *Replica) fail(err error) {
	r.refuseWork()
	event.Offer(r.failures, err)
}

// watchForFailure runs until Close returns, because Close too may meet a hung
// disk. Left to itself, a leader with such a disk would heartbeat for ever.
func (r *Replica) watchForFailure() {
	err := r.awaitFailure()
	if err == nil {
		return
	}
	r.halt()
	if r.cfg.Fatal == nil {
		r.cfg.Logger.Error("replica stopped", "error", err)
		return
	}
	r.cfg.Fatal(fmt.Errorf("group %d: %w", r.cfg.Group, err))
}

func (r *Replica) awaitFailure() error {
	store := r.cfg.Store
	ticker := time.NewTicker(r.cfg.DiskTimeout / diskChecks)
	defer ticker.Stop()
	var lastFinished uint64
	for stuck := 0; ; {
		select {
		case err := <-r.failures:
			return err
		case <-store.Alarm.Raised():
			return store.Alarm.Err()
		case <-r.closed:
			return nil
		case <-ticker.C:
		}
		finished := store.writesFinished.Load()
		if finished != lastFinished || finished == store.writesStarted.Load() {
			lastFinished, stuck = finished, 0
		} else if stuck++; stuck >= diskChecks {
			store.Alarm.Raise(fmt.Errorf("a write to the log has hung for %v", r.cfg.DiskTimeout))
		} else if stuck == stalledChecks {
			r.standDown()
		}
	}
}

// standDown ends the tenure of a leader whose disk has stalled, so that the others elect a new one.
// Raft cannot step down while it waits for a write. Its next instance starts when that returns.
func (r *Replica) standDown() {
	if in := r.instance.Load(); in.tenure.Load() != nil && !in.isOnlyMember() {
		r.cfg.Logger.Warn("giving up leadership: the disk has stalled", "waited", r.cfg.DiskTimeout/diskChecks*stalledChecks)
		go r.restart(in)
	}
}

// tick notices what no event announces: a silent leader, and a checkpoint that
// has become due without an entry. Its jitter keeps followers from campaigning
// at the same moment.
func (r *Replica) tick() {
	timeout := r.cfg.ElectionTimeout
	for wait := timeout; ; {
		processed := r.fsm.processed.Load()
		select {
		case <-time.After(wait + rand.N(timeout/8)):
		case <-r.stopping:
			return
		}
		if wait > timeout/2 && r.fsm.processed.Load() == processed {
			r.fsm.lullAt.Store(processed)
		}
		r.fsm.askForCheckpointIfDue()
		wait = timeout
		if in := r.instance.Load(); in.raft.State() == raft.Follower && r.Leader() != "" {
			if silence := time.Since(in.raft.LastContact()); silence < timeout {
				wait -= silence
			} else {
				in.checkLeaderNow()
			}
		}
	}
}

func (r *Replica) takeCheckpoints() {
	for {
		select {
		case <-r.fsm.checkpointWanted:
			// The request may date from before the last checkpoint ended.
			if r.fsm.checkpointDue() {
				r.snapshot(r.instance.Load())
			}
		case <-r.stopping:
			return
		}
	}
}

// retention says how much log the group's other members may want.
func (r *Replica) retention() retention {
	keep := retention{neededIndex: math.MaxUint64}
	in := r.instance.Load()
	if in.isOnlyMember() {
		return keep
	}
	keep.minBytes, keep.maxBytes = r.cfg.TrailingLogBytes, max(catchUpLogBytes, r.cfg.TrailingLogBytes)
	for _, f := range in.followerStatuses() {
		if f.Reachable {
			keep.neededIndex = min(keep.neededIndex, f.MatchIndex)
		}
	}
	return keep
}
