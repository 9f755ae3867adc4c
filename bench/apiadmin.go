package bench

import (
	"context"
	"io"
	"math/rand/v2"

	"github.com/tagshard/tagshard/client"
)

func admin(args ...string) []string { return append([]string{"admin"}, args...) }

func (r *apiRunner) administration() []apiOperation {
	return []apiOperation{
		r.about("status", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Cluster(s.ctx)) }, http: "GET /admin/v1/cluster", cli: admin("status")}
		}),
		r.about("jobs", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Jobs(s.ctx)) }, http: "GET /admin/v1/jobs", cli: admin("jobs")}
		}),
		slow(r.onErasure("job", func(ctx context.Context, id string) request {
			return request{sdk: func() error { return errorOf(r.client.Job(ctx, id)) }, http: "GET /admin/v1/jobs/" + id, cli: admin("jobs", id)}
		})),
		slow(r.onErasure("cancel-job", func(ctx context.Context, id string) request {
			return request{sdk: func() error { return errorOf(r.client.CancelJob(ctx, id)) }, http: "DELETE /admin/v1/jobs/" + id, cli: admin("jobs", "cancel", id)}
		})),
		slow(r.about("erase-user", func(s subject) request {
			user := r.fresh()
			return request{
				sdk:  func() error { return errorOf(r.client.EraseUser(s.ctx, user)) },
				http: "DELETE /v1/users/" + user, cli: admin("erase-user", user), tidy: func() error { return r.cancelJobs(s.ctx) },
			}
		})),
		slow(r.about("verify", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Verify(s.ctx)) }, http: "POST /admin/v1/verify", body: fields{}, cli: admin("verify")}
		})),
		slow(r.about("backup", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Backup(s.ctx, io.Discard)) }, http: "GET /admin/v1/backup", cli: admin("backup", "-")}
		})),
		r.about("namespaces", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Namespaces(s.ctx)) }, http: "GET /admin/v1/namespaces", cli: admin("namespaces")}
		}),
		r.about("create-namespace", func(s subject) request {
			name := r.fresh()
			return request{
				sdk:  func() error { return r.client.CreateNamespace(s.ctx, name) },
				http: "POST /admin/v1/namespaces", body: fields{"name": name}, cli: admin("namespaces", "create", name),
			}
		}),
		{name: "delete-namespace", slow: true, prepare: func(ctx context.Context, _ *rand.Rand) (request, error) {
			name := r.fresh()
			return request{
				sdk:  func() error { return errorOf(r.client.DeleteNamespace(ctx, name)) },
				http: "DELETE /admin/v1/namespaces/" + name, cli: admin("namespaces", "delete", name),
			}, r.client.CreateNamespace(ctx, name)
		}},
		slow(r.about("create-key", func(s subject) request {
			return request{
				sdk:  func() error { return errorOf(r.createKey(s.ctx)) },
				http: "POST /admin/v1/keys", body: fields{"role": client.RoleRead}, cli: admin("keys", "create", "--role", string(client.RoleRead)),
			}
		})),
		r.about("keys", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Keys(s.ctx)) }, http: "GET /admin/v1/keys", cli: admin("keys", "list")}
		}),
		{name: "revoke-key", slow: true, prepare: func(ctx context.Context, _ *rand.Rand) (request, error) {
			id, err := r.createKey(ctx)
			return request{sdk: func() error { return r.client.RevokeKey(ctx, id) }, http: "DELETE /admin/v1/keys/" + id, cli: admin("keys", "revoke", id)}, err
		}},
	}
}

func (r *apiRunner) createKey(ctx context.Context) (id string, err error) {
	key, _, err := r.client.CreateKey(ctx, client.KeySpec{Role: client.RoleRead})
	return key.ID, err
}

// onErasure makes an operation of a request about a running job.
func (r *apiRunner) onErasure(name string, spell func(ctx context.Context, job string) request) apiOperation {
	return apiOperation{name: name, prepare: func(ctx context.Context, _ *rand.Rand) (request, error) {
		job, err := r.client.EraseUser(ctx, r.fresh())
		request := spell(ctx, job.ID)
		request.tidy = func() error { return r.cancelJobs(ctx) }
		return request, err
	}}
}

// cancelJobs spares the run the wait for an erasure, which reads every item.
func (r *apiRunner) cancelJobs(ctx context.Context) error {
	jobs, err := r.client.Jobs(ctx)
	for _, job := range jobs {
		if err == nil && job.State == client.JobRunning {
			_, err = r.client.CancelJob(ctx, job.ID)
		}
	}
	return err
}
