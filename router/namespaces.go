package router

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// ListNamespaces returns every namespace, in order of name, with its number of items.
func (r *Router) ListNamespaces(ctx context.Context) (*api.Namespaces, error) {
	listed := &api.Namespaces{}
	for after := ""; ; after = listed.Namespaces[len(listed.Namespaces)-1].Name {
		terms, err := r.terms.ListTags(ctx, &wire.ListTags{Kind: wire.Term_NAMESPACE, After: after, Limit: limits.PageSize})
		if err != nil || len(terms) == 0 {
			return listed, explain(err)
		}
		x, err := r.openIndex(ctx, Caller{}, 0, nil)
		if err != nil {
			return nil, explain(err)
		}
		var all []uint32
		for _, namespace := range terms {
			all = append(all, record.AllTerm(namespace.Number))
		}
		homes, err := x.readHomes(ctx, all, true)
		if err != nil {
			return nil, explain(err)
		}
		for _, namespace := range terms {
			listed.Namespaces = append(listed.Namespaces, &api.Namespace{Name: namespace.Key, Items: homes.Count(record.AllTerm(namespace.Number))})
		}
	}
}

// CreateNamespace creates a namespace unless it exists. A first write would too.
func (r *Router) CreateNamespace(ctx context.Context, namespace *api.Namespace) error {
	if namespace.Name == "" {
		return errNoNamespace
	}
	_, err := r.createNamespace(ctx, Caller{Namespace: namespace.Name})
	return explainWrite(err, false)
}

var errNoNamespace = problem.New(problem.InvalidRequest, "the namespace's name is empty")

// DeleteNamespace empties a namespace at once, and starts the job that removes its rows.
// The caller's own namespace does not matter.
func (r *Router) DeleteNamespace(ctx context.Context, caller Caller, namespace *api.Namespace) (*api.Job, error) {
	if caller.Namespace = namespace.Name; namespace.Name == "" {
		return nil, errNoNamespace
	}
	absent := problem.New(problem.NotFound, "there is no namespace %q", namespace.Name)
	// A key would be claimed in the namespace that it deletes.
	caller.IdempotencyKey = ""
	return firstJob(r.manage(ctx, caller, namespace, &wire.Manage{Action: wire.Manage_DELETE_NAMESPACE}, absent))
}
