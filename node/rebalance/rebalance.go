// Package rebalance carries out the catalog's rebalancing jobs, and starts one when a
// node has died. It runs on the node that leads the catalog.
//
// A move in progress is written in the layout, and each change to that is a
// compare-and-set. So a new leader first finishes or undoes what it finds there, and a
// deposed one that carries on can change nothing.
package rebalance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/balance"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard/catalog"
)

const (
	checkEvery = time.Second
	retryPause = 50 * time.Millisecond
	// refusalPatience lets nodes restart, or gossip settle, before a job that cannot be planned fails.
	refusalPatience = 30 * time.Second
)

var (
	errOvertaken = errors.New("another leader changed the layout")
	errEnded     = errors.New("the job has ended")
)

// Config is what a rebalancer needs of its node.
type Config struct {
	Cluster *cluster.Cluster
	Catalog *catalog.Catalog
	Log     *raftlog.Replica // the catalog's
	// DeadAfter is how long a node may be down before its replicas are rebuilt elsewhere.
	DeadAfter time.Duration
	Logger    *slog.Logger
	// Reached, if set, is told of each step just before it is taken. Tests crash there.
	Reached func(step string)
}

// driver is the rebalancer for one term of leadership.
type driver struct {
	Config
	downSince map[string]time.Time
	told      map[string]uint64 // the epoch that each node has confirmed
	// refusedJob has been impossible to plan since refusedSince. It is zero if none is.
	refusedJob   uint32
	refusedSince time.Time
	// replicaBegun is when the last move began, if it was that of a replica.
	replicaBegun time.Time
}

// Run rebalances whenever the replica leads, until ctx ends.
func Run(ctx context.Context, config Config) {
	config.Log.WhileLeading(ctx, func(ctx context.Context) {
		d := &driver{Config: config, downSince: map[string]time.Time{}, told: map[string]uint64{}}
		for ctx.Err() == nil {
			revised, pause := d.Catalog.Revised.Next(), checkEvery
			switch busy, err := d.advance(ctx); {
			case err != nil:
				revised, pause = nil, retryPause
			case busy:
				continue
			}
			select {
			case <-revised:
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
	})
}

// advance does the next thing that needs doing, and reports whether there was one.
func (d *driver) advance(ctx context.Context) (busy bool, err error) {
	layout, job := d.Catalog.Layout(), d.firstJob()
	if layout == nil {
		return false, nil
	}
	d.Cluster.Learn(layout)
	d.announce(ctx, layout)
	nodes := d.survey(layout)
	busy, err = d.finishMove(ctx, layout, job)
	switch {
	case busy:
	case job == nil:
		return d.heal(ctx, layout, nodes)
	default:
		busy, err = d.work(ctx, layout, nodes, job)
	}
	if err != nil && job != nil && ctx.Err() == nil && job.Error != err.Error() {
		d.Logger.Warn("a rebalance is held up", "job", job.Id, "error", err)
		_ = d.update(ctx, job, &wire.UpdateJob{Error: err.Error()}) // the retry comes here again
	}
	return busy, err
}

func (d *driver) firstJob() *wire.Job {
	jobs := d.Catalog.RunningJobs()
	if i := slices.IndexFunc(jobs, func(job *wire.Job) bool { return job.Kind == wire.Job_REBALANCE }); i >= 0 {
		return jobs[i]
	}
	return nil
}

func (d *driver) checkRunning(job *wire.Job) error {
	if job == nil || d.firstJob().GetId() != job.Id {
		return errEnded
	}
	return nil
}

// finishMove deals with the move that the layout has in progress, if there is one.
func (d *driver) finishMove(ctx context.Context, layout *wire.Layout, job *wire.Job) (busy bool, err error) {
	if layout.Move != nil {
		return true, d.finishSlots(ctx, layout)
	}
	for _, group := range layout.Groups {
		if group.Forming {
			return true, d.finishForming(ctx, layout, group)
		}
		if group.Joining != "" || group.Leaving != "" {
			return true, d.finishReplica(ctx, layout, group, job)
		}
	}
	return false, nil
}

// work begins a job's next move, or ends the job. Its cursor counts the moves begun.
func (d *driver) work(ctx context.Context, layout *wire.Layout, nodes balance.Nodes, job *wire.Job) (busy bool, err error) {
	moves, err := balance.Plan(layout, nodes, job.Goal)
	if err = cmp.Or(checkHeardOf(job, nodes), err); err != nil {
		if d.outOfPatience(job, time.Now()) {
			return true, d.update(ctx, job, &wire.UpdateJob{State: wire.Job_FAILED, Error: err.Error()})
		}
		return true, err
	}
	if d.refusedJob = 0; len(moves) == 0 {
		d.handToPreferred(ctx, layout)
		return true, d.update(ctx, job, &wire.UpdateJob{State: wire.Job_DONE, Progress: 1})
	}
	// A new replica starts with cold caches. The dead come first, though: their groups are a replica short.
	if began := d.replicaBegun; !began.IsZero() && !slices.Contains(nodes.Dead, moves[0].From) {
		d.replicaBegun = time.Time{}
		return true, rest(ctx, began)
	}
	if err := d.begin(ctx, layout, moves[0], job); err != nil {
		return true, err
	}
	return true, d.update(ctx, job, &wire.UpdateJob{Cursor: job.Cursor + 1, Progress: float64(job.Cursor) / float64(job.Cursor+uint64(len(moves)))})
}

// checkHeardOf keeps a job from beginning, and perhaps ending, without a node that has just been added.
// It does not wait for one that was wiped since the job was asked for, whose id will never be heard again.
func checkHeardOf(job *wire.Job, nodes balance.Nodes) error {
	for _, id := range job.Goal.GetSeen() {
		if job.Cursor == 0 && !wiped(id, nodes.Members) && !slices.ContainsFunc(nodes.Members, func(m cluster.Member) bool { return m.ID == id }) {
			return fmt.Errorf("the catalog's leader has not heard of node %s", cluster.NameOf(id))
		}
	}
	return nil
}

// outOfPatience notes that a job cannot be planned, and reports whether that has lasted too long.
func (d *driver) outOfPatience(job *wire.Job, now time.Time) bool {
	if d.refusedJob != job.Id {
		d.refusedJob, d.refusedSince = job.Id, now
	}
	return now.Sub(d.refusedSince) > refusalPatience
}

func (d *driver) begin(ctx context.Context, layout *wire.Layout, move balance.Move, job *wire.Job) error {
	switch move.Kind {
	case balance.MoveSlots:
		return d.moveSlots(ctx, layout, move, job)
	case balance.MoveReplica:
		d.replicaBegun = time.Now()
		return d.beginReplica(ctx, layout, move)
	}
	next := layout.Next()
	if move.Apply(next); move.Kind == balance.AddGroup {
		next.Group(move.Group).Forming = true
	}
	return d.change(ctx, next)
}

// change stores the next layout, unless another came first.
func (d *driver) change(ctx context.Context, next *wire.Layout) error {
	reply, err := d.call(ctx, wire.Propose(place.Catalog, &wire.Command_ChangeLayout{ChangeLayout: next}))
	if err != nil {
		return err
	}
	if d.Cluster.Learn(reply.Layout); !proto.Equal(reply.Layout, next) {
		return errOvertaken
	}
	return nil
}

func (d *driver) update(ctx context.Context, job *wire.Job, update *wire.UpdateJob) error {
	update.Id = job.Id
	_, err := d.call(ctx, wire.Propose(place.Catalog, &wire.Command_UpdateJob{UpdateJob: update}))
	return err
}

func (d *driver) call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	return d.Cluster.CallWithin(ctx, limits.DefaultDeadline, request)
}

func (d *driver) reach(step string) {
	if d.Reached != nil {
		d.Reached(step)
	}
}
