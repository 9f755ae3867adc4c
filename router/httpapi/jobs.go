package httpapi

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

type startedJob struct {
	Job string `json:"job" doc:"An id for /admin/v1/jobs."`
}

type job struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind" enum:"rebalance,sweep,erase_user,expire_links,delete_namespace"`
	State     string    `json:"state" enum:"running,done,cancelled,failed"`
	Progress  float64   `json:"progress" doc:"From 0 to 1."`
	Namespace string    `json:"namespace"`
	Error     string    `json:"error,omitzero" doc:"Why the last attempt stopped. Unless the job has failed, it is tried again."`
	CreatedAt time.Time `json:"created_at"`
}

func jobOf(m *api.Job) job {
	return job{
		ID: m.GetId(), Kind: m.GetKind(), State: m.GetState(), Progress: m.GetProgress(),
		Namespace: m.GetNamespace(), Error: m.GetError(), CreatedAt: timeOf(m.GetCreatedAtUnixMs()),
	}
}

type jobList struct {
	Jobs []job `json:"jobs" doc:"Newest first."`
}

func (s *server) listJobs(ctx context.Context, c *call, _ *noInput) (jobList, error) {
	list, err := c.grant.Within(s.router).ListJobs(ctx)
	return jobList{Jobs: convert(list.GetJobs(), jobOf)}, err
}

func (s *server) getJob(ctx context.Context, c *call, _ *noInput) (job, error) {
	m, err := c.grant.Within(s.router).GetJob(ctx, c.subject)
	return jobOf(m), err
}

func (s *server) cancelJob(ctx context.Context, c *call, _ *noInput) (job, error) {
	m, err := c.grant.Within(s.router).CancelJob(ctx, c.subject)
	return jobOf(m), err
}
