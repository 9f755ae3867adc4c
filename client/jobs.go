package client

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

// The states of a [Job].
const (
	JobRunning   = "running"
	JobDone      = "done"
	JobCancelled = "cancelled"
)

// Job is work that the cluster does in the background, across any crash.
type Job struct {
	ID string
	// Kind is "sweep", "erase_user", "expire_links" or "delete_namespace".
	Kind string
	// State is [JobRunning], [JobDone] or [JobCancelled].
	State string
	// Progress goes from 0 to 1.
	Progress  float64
	Namespace string
	// Error says why the last attempt stopped, if it did. The job is tried again.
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
