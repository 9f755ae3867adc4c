package client

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

// Namespace is a set of items and tags that is apart from all others.
type Namespace struct {
	Name  string
	Items int64
}

// Namespaces lists the namespaces in order of name.
func (c *Client) Namespaces(ctx context.Context) ([]Namespace, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_ListNamespaces{ListNamespaces: &api.ListNamespaces{}}})
	return convert(result.GetNamespaces().GetNamespaces(), func(m *api.Namespace) Namespace {
		return Namespace{Name: m.Name, Items: int64(m.Items)}
	}), err
}

// CreateNamespace creates a namespace unless it exists. A first write would too.
func (c *Client) CreateNamespace(ctx context.Context, name string) error {
	_, err := c.do(ctx, repeatableWrite, &api.Call{Operation: &api.Call_CreateNamespace{CreateNamespace: &api.Namespace{Name: name}}})
	return err
}

// DeleteNamespace empties a namespace at once, and returns the job that frees its storage.
func (c *Client) DeleteNamespace(ctx context.Context, name string) (Job, error) {
	result, err := c.do(ctx, write, &api.Call{Operation: &api.Call_DeleteNamespace{DeleteNamespace: &api.Namespace{Name: name}}})
	return jobFrom(result.GetJob()), err
}
