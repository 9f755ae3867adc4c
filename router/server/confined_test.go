package server_test

import (
	"net/http"
	"testing"

	"github.com/tagshard/tagshard/client"
)

func TestBoundAdminSeesOnlyItsNamespace(t *testing.T) {
	t.Parallel()
	s, ctx := serveSecured(t, openNode(t), adminKey), t.Context()
	_, key := s.mint(client.RoleAdmin, "acme")
	bound := s.sdk(key)
	foreign, err := s.sdk(adminKey).With(client.WithNamespace("other")).EraseUser(ctx, "ana")
	check(t, err)
	own, err := bound.EraseUser(ctx, "ana")
	check(t, err)

	if jobs, err := bound.Jobs(ctx); err != nil || len(jobs) != 1 || jobs[0].ID != own.ID {
		t.Errorf("jobs %v, error %v", jobs, err)
	}
	if list, err := bound.Namespaces(ctx); err != nil || len(list) != 1 || list[0].Name != "acme" {
		t.Errorf("namespaces %v, error %v", list, err)
	}
	_, err = bound.Job(ctx, foreign.ID)
	wantKind(t, err, client.ErrNotFound)
	_, err = bound.CancelJob(ctx, foreign.ID)
	wantKind(t, err, client.ErrNotFound)
	_, err = bound.DeleteNamespace(ctx, "other")
	wantKind(t, err, client.ErrForbidden)
	wantKind(t, bound.CreateNamespace(ctx, "third"), client.ErrForbidden)

	s.wantHTTP(http.StatusOK, "acme", key, "GET /admin/v1/jobs/"+own.ID, "")
	s.wantHTTP(http.StatusNotFound, "no job", key, "GET /admin/v1/jobs/"+foreign.ID, "")
	s.wantHTTP(http.StatusNotFound, "no job", key, "DELETE /admin/v1/jobs/"+foreign.ID, "")
	s.wantHTTP(http.StatusOK, `[{"name":"acme","items":0}]`, key, "GET /admin/v1/namespaces", "")
	s.wantHTTP(http.StatusForbidden, "bound", key, "DELETE /admin/v1/namespaces/other", "")
	s.wantHTTP(http.StatusForbidden, "bound", key, "POST /admin/v1/namespaces", `{"name": "third"}`)
}
