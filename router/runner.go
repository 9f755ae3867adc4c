package router

import (
	"context"
	"errors"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	// leaderCheckEvery is how soon a router notices that its node leads the catalog, or retries a job.
	leaderCheckEvery = 500 * time.Millisecond
	reportEvery      = 500 * time.Millisecond
)

var errJobEnded = errors.New("the job has ended")

// runJobs does the catalog's jobs, in order, whenever the node in this process leads
// the catalog. Every step is safe to repeat, so a job survives a crash at any point,
// and a deposed leader that carries on does no harm.
func (r *Router) runJobs(ctx context.Context) {
	for ctx.Err() == nil {
		reply, err := r.cluster.Ask(ctx, r.cluster.Self(), readJobs(&wire.ReadJobs{AwaitRunning: true}))
		for _, job := range reply.GetJobs() {
			if err = r.runJob(ctx, job); err != nil {
				break
			}
		}
		if err != nil {
			_ = event.Sleep(ctx, leaderCheckEvery)
		}
	}
}

// jobRun is one attempt at a job.
type jobRun struct {
	*Router
	job      *wire.Job
	reported time.Time
	version  uint64 // of the dictionary, at the last full batch
}

func (r *Router) runJob(ctx context.Context, job *wire.Job) error {
	run := &jobRun{Router: r, job: job, reported: time.Now()}
	err := run.work(ctx)
	if err == nil { // searches must show the work by the time that it is called done
		_, err = run.freshIndex(ctx)
	}
	update := &wire.UpdateJob{State: wire.Job_DONE, Progress: 1}
	if err != nil {
		update = &wire.UpdateJob{Error: err.Error()}
	}
	if ended := run.update(ctx, update); ended != nil {
		err = ended
	}
	if errors.Is(err, errJobEnded) {
		return nil
	}
	return err
}

func (run *jobRun) work(ctx context.Context) error {
	if run.job.Kind == wire.Job_SWEEP || run.job.Kind == wire.Job_DELETE_NAMESPACE {
		if err := run.fence(ctx); err != nil {
			return err
		}
	}
	if err := run.extend(ctx); err != nil {
		return err
	}
	switch run.job.Kind {
	case wire.Job_SWEEP:
		return run.sweep(ctx)
	case wire.Job_ERASE_USER:
		return run.eraseUser(ctx)
	case wire.Job_DELETE_NAMESPACE:
		return run.deleteNamespace(ctx)
	}
	return nil
}

// step gives one step of a job its deadline.
func step[T any](ctx context.Context, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.RetryWindow)
	defer cancel()
	return do(ctx)
}

func (run *jobRun) call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	return step(ctx, func(ctx context.Context) (*wire.Reply, error) { return run.cluster.Call(ctx, request) })
}

func (run *jobRun) freshIndex(ctx context.Context) (*index, error) {
	return step(ctx, func(ctx context.Context) (*index, error) {
		return run.openIndex(ctx, Caller{}, run.job.Namespace, &api.Freshness{Strong: true})
	})
}

// report saves the job's place now and then, which is also how it learns that it was cancelled.
func (run *jobRun) report(ctx context.Context, cursor uint64, progress float64) error {
	if time.Since(run.reported) < reportEvery {
		return ctx.Err()
	}
	run.reported = time.Now()
	return run.update(ctx, &wire.UpdateJob{Cursor: cursor, Progress: min(progress, 0.99)})
}

func (run *jobRun) update(ctx context.Context, update *wire.UpdateJob) error {
	update.Id = run.job.Id
	reply, err := run.call(ctx, updateJob(update))
	if err == nil && (reply.Jobs[0].Id == 0 || reply.Jobs[0].State != wire.Job_RUNNING) {
		return errJobEnded
	}
	return err
}
