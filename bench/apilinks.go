package bench

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"

	"github.com/tagshard/tagshard/client"
)

// linked is a new account, and a link that it has made.
type linked struct {
	ctx        context.Context
	user, code string
}

func (r *apiRunner) freshURL() string { return "https://example.com/" + r.fresh() }

func (r *apiRunner) onLink(name string, spell func(linked) request) apiOperation {
	return apiOperation{name: name, prepare: func(ctx context.Context, _ *mathrand.Rand) (request, error) {
		account, err := r.client.CreateAccount(ctx, r.fresh()+"@example.com", rand.Text())
		if err != nil {
			return request{}, err
		}
		link, err := r.client.CreateLink(ctx, client.LinkSpec{UserID: account.UserID, URL: r.freshURL()})
		return spell(linked{ctx, account.UserID, link.Code}), err
	}}
}

func (r *apiRunner) links() []apiOperation {
	return []apiOperation{
		r.about("create-account", func(s subject) request {
			email, token := r.fresh()+"@example.com", rand.Text()
			return request{
				sdk:  func() error { return errorOf(r.client.CreateAccount(s.ctx, email, token)) },
				http: "POST /v1/accounts", body: fields{"email": email, "auth_token": token}, cli: []string{"links", "accounts", "create", email},
			}
		}),
		r.onLink("account", func(l linked) request {
			return request{sdk: func() error { return errorOf(r.client.Account(l.ctx, l.user)) }, http: "GET /v1/accounts/" + l.user, cli: []string{"links", "accounts", "show", l.user}}
		}),
		r.onLink("block-account", func(l linked) request {
			return request{
				sdk:  func() error { return errorOf(r.client.SetBlocked(l.ctx, l.user, true)) },
				http: "PATCH /v1/accounts/" + l.user, body: fields{"blocked": true}, cli: []string{"links", "accounts", "block", l.user},
			}
		}),
		r.onLink("create-link", func(l linked) request {
			spec := client.LinkSpec{UserID: l.user, URL: r.freshURL()}
			return request{
				sdk:  func() error { return errorOf(r.client.CreateLink(l.ctx, spec)) },
				http: "POST /v1/links", body: fields{"user_id": l.user, "url": spec.URL}, cli: []string{"links", "create", spec.URL, "--user", l.user},
			}
		}),
		r.onLink("link", func(l linked) request {
			return request{sdk: func() error { return errorOf(r.client.Link(l.ctx, l.code)) }, http: "GET /v1/links/" + l.code, cli: []string{"links", "show", l.code}}
		}),
		r.about("popular-links", func(s subject) request {
			return request{http: "GET /popularURLs", cli: []string{"links", "popular"}, sdk: func() error {
				for _, err := range r.client.PopularLinks(s.ctx, 0) {
					return err // the first page is enough
				}
				return nil
			}}
		}),
		r.onLink("delete-link", func(l linked) request {
			return request{
				sdk:  func() error { return r.client.With(client.WithUser(l.user)).DeleteLink(l.ctx, l.code) },
				http: "DELETE /v1/links/" + l.code, user: l.user, cli: []string{"links", "delete", l.code, "--user", l.user},
			}
		}),
	}
}
