package client

import (
	"context"
	"iter"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/event"
)

// The states of a [Job].
const (
	JobRunning   = "running"
	JobDone      = "done"
	JobCancelled = "cancelled"
	JobFailed    = "failed"
)

// Job is work that the cluster does in the background, across any crash.
type Job struct {
	ID string
	// Kind is "rebalance", "sweep", "erase_user", "expire_links" or "delete_namespace".
	Kind string
	// State is [JobRunning], [JobDone], [JobCancelled] or, for a rebalance, [JobFailed].
	State string
	// Progress goes from 0 to 1.
	Progress  float64
	Namespace string
	// Error says why the last attempt stopped, if it did. Unless the job has failed, it is tried again.
	Error     string
	CreatedAt time.Time
}

// Jobs lists the running jobs and recent ones, newest first.
func (c *Client) Jobs(ctx context.Context) ([]Job, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_ListJobs{ListJobs: &api.ListJobs{}}})
	return convert(result.GetJobs().GetJobs(), jobFrom), err
}

// Job returns the job with this id, or [ErrNotFound].
func (c *Client) Job(ctx context.Context, id string) (Job, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_GetJob{GetJob: &api.JobID{Id: id}}})
	return jobFrom(result.GetJob()), err
}

// watchEvery is how often WatchJob asks.
const watchEvery = 100 * time.Millisecond

// WatchJob yields a job's state again and again, until the job has ended or there is an error.
func (c *Client) WatchJob(ctx context.Context, id string) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		for {
			job, err := c.Job(ctx, id)
			if !yield(job, err) || err != nil || job.State != JobRunning {
				return
			}
			_ = event.Sleep(ctx, watchEvery) // the next call reports a context that has ended
		}
	}
}

// CancelJob stops a running job, or fails with [ErrNotCancellable]. What it has done stays done.
func (c *Client) CancelJob(ctx context.Context, id string) (Job, error) {
	result, err := c.do(ctx, repeatableWrite, &api.Call{Operation: &api.Call_CancelJob{CancelJob: &api.JobID{Id: id}}})
	return jobFrom(result.GetJob()), err
}

func jobFrom(m *api.Job) Job {
	return Job{
		ID: m.GetId(), Kind: m.GetKind(), State: m.GetState(), Progress: m.GetProgress(),
		Namespace: m.GetNamespace(), Error: m.GetError(), CreatedAt: timeFrom(m.GetCreatedAtUnixMs()),
	}
}
