package router

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// namespace returns the id of the caller's namespace, or zero if nothing was ever written to it.
func (r *Router) namespace(ctx context.Context, caller Caller) (uint32, error) {
	key, err := namespaceKey(caller)
	if err != nil {
		return 0, err
	}
	found, err := r.terms.FindOne(ctx, key)
	return found.GetNumber(), err
}

// checkNamespace fails if the caller's namespace is no longer the one with the id.
func (r *Router) checkNamespace(ctx context.Context, caller Caller, id uint32) error {
	current, err := r.namespace(ctx, caller)
	if err == nil && current != id {
		return problem.New(problem.Unavailable, "the namespace was deleted during the request")
	}
	return err
}

// createNamespace returns the id of the caller's namespace, which it creates if need be, unless the caller is pinned.
func (r *Router) createNamespace(ctx context.Context, caller Caller) (uint32, error) {
	if caller.NamespaceID != 0 {
		return caller.NamespaceID, r.checkNamespace(ctx, caller, caller.NamespaceID)
	}
	if id, err := r.namespace(ctx, caller); id != 0 || err != nil {
		return id, err
	}
	key, _ := namespaceKey(caller)
	created, err := r.terms.Create(ctx, []*wire.Term{key.Term()}, "")
	if err != nil {
		return 0, err
	}
	return created[0].Number, nil
}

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
