package auth

import (
	"context"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
)

// Inventory is the jobs and namespaces of a whole cluster.
type Inventory interface {
	ListJobs(ctx context.Context) (*api.Jobs, error)
	GetJob(ctx context.Context, id string) (*api.Job, error)
	CancelJob(ctx context.Context, id string) (*api.Job, error)
	ListNamespaces(ctx context.Context) (*api.Namespaces, error)
}

// Within returns the part of an inventory that the grant reaches.
func (g Grant) Within(all Inventory) Inventory {
	if g.Bound == "" {
		return all
	}
	return confined{all: all, namespace: g.Bound}
}

// confined behaves as if its namespace were the only one.
type confined struct {
	all       Inventory
	namespace string
}

func (c confined) ListJobs(ctx context.Context) (*api.Jobs, error) {
	list, err := c.all.ListJobs(ctx)
	return &api.Jobs{Jobs: slices.DeleteFunc(list.GetJobs(), func(job *api.Job) bool { return job.Namespace != c.namespace })}, err
}

func (c confined) GetJob(ctx context.Context, id string) (*api.Job, error) {
	job, err := c.all.GetJob(ctx, id)
	// One answer for both, so that another namespace's job cannot be told from none.
	if problem.Is(err, problem.NotFound) || err == nil && job.Namespace != c.namespace {
		return nil, problem.New(problem.NotFound, "the namespace %q has no job with the id %s", c.namespace, excerpt.Quote(id))
	}
	return job, err
}

func (c confined) CancelJob(ctx context.Context, id string) (*api.Job, error) {
	if _, err := c.GetJob(ctx, id); err != nil {
		return nil, err
	}
	return c.all.CancelJob(ctx, id)
}

func (c confined) ListNamespaces(ctx context.Context) (*api.Namespaces, error) {
	list, err := c.all.ListNamespaces(ctx)
	return &api.Namespaces{Namespaces: slices.DeleteFunc(list.GetNamespaces(), func(n *api.Namespace) bool { return n.Name != c.namespace })}, err
}
