package httpapi

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

type namespaceList struct {
	Namespaces []namespace `json:"namespaces" doc:"In order of name."`
}

type namespace struct {
	Name  string `json:"name"`
	Items uint64 `json:"items"`
}

func (s *server) listNamespaces(ctx context.Context, c *call, _ *noInput) (namespaceList, error) {
	list, err := c.grant.Within(s.router).ListNamespaces(ctx)
	return namespaceList{Namespaces: convert(list.GetNamespaces(), func(m *api.Namespace) namespace {
		return namespace{Name: m.Name, Items: m.Items}
	})}, err
}

type createdNamespace struct {
	Name string `json:"name"`
}

func (s *server) createNamespace(ctx context.Context, c *call, in *nameInput) (createdNamespace, error) {
	if _, err := c.grant.Confine(*in.Name); err != nil {
		return createdNamespace{}, err
	}
	return createdNamespace{Name: *in.Name}, s.router.CreateNamespace(ctx, &api.Namespace{Name: *in.Name})
}

func (s *server) deleteNamespace(ctx context.Context, c *call, _ *noInput) (startedJob, error) {
	if _, err := c.grant.Confine(c.subject); err != nil {
		return startedJob{}, err
	}
	m, err := s.router.DeleteNamespace(ctx, c.caller, &api.Namespace{Name: c.subject})
	return startedJob{Job: m.GetId()}, err
}
