package router

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

func readJobs(read *wire.ReadJobs) *wire.Request {
	return &wire.Request{Group: place.Catalog, Op: &wire.Request_ReadJobs{ReadJobs: read}}
}

// ListJobs returns the jobs that the catalog remembers, newest first.
func (r *Router) ListJobs(ctx context.Context) (*api.Jobs, error) {
	reply, err := r.cluster.Call(ctx, readJobs(&wire.ReadJobs{}))
	jobs := &api.Jobs{}
	for _, job := range slices.Backward(reply.GetJobs()) {
		jobs.Jobs = append(jobs.Jobs, describeJob(job))
	}
	return jobs, explain(err)
}

// GetJob returns the job with an id.
func (r *Router) GetJob(ctx context.Context, id string) (*api.Job, error) {
	return r.withJob(ctx, id, func(number uint32) *wire.Request { return readJobs(&wire.ReadJobs{Id: number}) })
}

// CancelJob stops a job, if it is running. What it has done stays done.
func (r *Router) CancelJob(ctx context.Context, id string) (*api.Job, error) {
	return r.withJob(ctx, id, func(number uint32) *wire.Request {
		return updateJob(&wire.UpdateJob{Id: number, State: wire.Job_CANCELLED})
	})
}

func updateJob(update *wire.UpdateJob) *wire.Request {
	return wire.Propose(place.Catalog, &wire.Command_UpdateJob{UpdateJob: update})
}

func (r *Router) withJob(ctx context.Context, id string, request func(number uint32) *wire.Request) (*api.Job, error) {
	if number, err := strconv.ParseUint(id, 10, 32); err == nil && number != 0 {
		reply, err := dictionary.CallCatalog(ctx, r.cluster, request(uint32(number)))
		if err != nil || len(reply.Jobs) > 0 && reply.Jobs[0].Id != 0 {
			return firstJob(reply, explainWrite(err, false))
		}
	}
	return nil, problem.New(problem.NotFound, "no job has the id %s", excerpt.Quote(id))
}

func firstJob(reply *wire.Reply, err error) (*api.Job, error) {
	if err != nil {
		return nil, err
	}
	return describeJob(reply.Jobs[0]), nil
}

func describeJob(job *wire.Job) *api.Job {
	return &api.Job{
		Id: strconv.FormatUint(uint64(job.Id), 10), Kind: strings.ToLower(job.Kind.String()), State: strings.ToLower(job.State.String()),
		Progress: job.Progress, Namespace: job.NamespaceName, Error: job.Error, CreatedAtUnixMs: job.CreatedAtUnixMs,
	}
}
