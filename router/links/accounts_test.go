package links_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/links/blocklist"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

const (
	adminKey = "the-admin-key-of-this-test"
	adaToken = "the-token-of-ada-in-this-test"
)

func TestTokenWorksOnItsOwnLinksOnly(t *testing.T) {
	t.Parallel()
	s, ctx := serve(t, routertest.New(t), server.Options{RequireKeys: true, AdminKey: adminKey}).in("acme"), patient(t)
	account := must(s.CreateAccount(ctx, "ada@example.org", adaToken))(t)
	refused(t, second(s.CreateAccount(ctx, "ADA@Example.org", adaToken+"2")), client.ErrAccountExists)
	refused(t, second(s.in("other").CreateAccount(ctx, "bo@example.org", adaToken)), client.ErrAccountExists)
	refused(t, second(s.CreateAccount(ctx, "bo@example.org", "short")), client.ErrInvalid)
	refused(t, second(s.CreateAccount(ctx, "Bo <bo@example.org>", adaToken+"2")), client.ErrInvalid)

	ada, others := s.connect(adaToken), s.shorten("bo", "https://example.org/bo")
	own := must(ada.CreateLink(ctx, client.LinkSpec{URL: "https://example.org/ada"}))(t)
	equal(t, must(ada.Link(ctx, own.Code))(t).URL, own.URL)
	equal(t, must(s.Account(ctx, account.UserID))(t).LinksMade, 1)
	s.redirects(own)

	refused(t, second(ada.Link(ctx, others.Code)), client.ErrNotFound)
	refused(t, ada.DeleteLink(ctx, others.Code), client.ErrForbidden)
	refused(t, ada.With(client.WithUser("bo")).DeleteLink(ctx, others.Code), client.ErrForbidden)
	refused(t, second(ada.CreateLink(ctx, client.LinkSpec{UserID: "bo", URL: own.URL, AnyUser: true})), client.ErrForbidden)
	refused(t, second(ada.With(client.WithNamespace("other")).CreateLink(ctx, client.LinkSpec{URL: own.URL})), client.ErrForbidden)
	refused(t, second(ada.Search(ctx, client.Query{})), client.ErrForbidden)
	for _, request := range []string{"GET /v1/search", "GET /popularURLs", "POST /v1/accounts", "PATCH /v1/accounts/" + account.UserID, "GET /admin/v1/keys"} {
		s.want(403, "own links", request, "", "Authorization", "Bearer "+adaToken)
	}
	s.want(401, "", "GET /v1/links/"+own.Code, "", "Authorization", "Bearer "+adaToken+"x")

	_, elsewhere, err := s.CreateKey(ctx, client.KeySpec{Role: client.RoleAdmin, Namespace: "other"})
	check(t, err)
	s.want(404, "", "GET /v1/links/"+own.Code, "", "Authorization", "Bearer "+elsewhere)

	s.want(204, "", "DELETE /v1/links/"+own.Code, "", "Authorization", "Bearer "+adaToken)
	s.awaitJob(s.EraseUser(ctx, account.UserID))
	refused(t, second(ada.Link(ctx, own.Code)), client.ErrUnauthenticated)
}

func TestTokenHasIdempotencyKeysOfItsOwn(t *testing.T) {
	t.Parallel()
	s := serve(t, routertest.New(t), server.Options{RequireKeys: true, AdminKey: adminKey})
	with := func(token, key string) []string {
		return []string{"Authorization", "Bearer " + token, "Idempotency-Key", key}
	}
	for i, token := range []string{adaToken, adaToken + "2"} {
		must(s.CreateAccount(patient(t), fmt.Sprint(i, "@example.org"), token))(t)
		code := s.want(201, "", "POST /v1/links", `{"url": "https://example.org/a"}`, with(token, "make")...).field(t, "code")
		s.want(422, "idempotency", "POST /v1/links", `{"url": "https://example.org/b"}`, with(token, "make")...)
		s.want(204, "", "DELETE /v1/links/"+code, "", with(token, "drop")...)
	}
	s.want(201, "", "POST /v1/content/a/tags", `{"tag_name": "bug"}`, with(adminKey, "make")...)
}

func TestWeakTokenOfAnOpenServerIsNeverAKey(t *testing.T) {
	t.Parallel()
	open := newSite(t, links.Options{})
	must(open.CreateAccount(t.Context(), "ada@example.org", "short"))(t)
	secured := serve(t, open.router, server.Options{RequireKeys: true, AdminKey: adminKey})
	secured.want(401, "", "POST /v1/links", `{"url": "https://example.org/"}`, "Authorization", "Bearer short")
}

func TestBlocklist(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "hosts")
	check(t, os.WriteFile(path, []byte("0.0.0.0 bad.example\n"), 0o600))
	s := newSite(t, links.Options{Blocklist: must(blocklist.Open([]string{path}, slog.New(slog.DiscardHandler)))(t)})
	ctx := t.Context()
	ada := must(s.CreateAccount(ctx, "ada@example.org", adaToken))(t).UserID
	good := client.LinkSpec{UserID: ada, URL: "https://later.example/page"}
	link := must(s.CreateLink(ctx, good))(t)
	s.redirects(link)

	s.want(403, "url_blocked", "POST /v1/links", `{"user_id": "`+ada+`", "url": "https://WWW.Bad.example./x"}`)
	refused(t, second(s.CreateLink(ctx, good)), client.ErrBlocked)
	s.want(200, `"email":"ada@example.org","blocked":true,"links_made":1`, "GET /v1/accounts/"+ada, "")
	s.redirects(link)
	s.want(200, `"blocked":false`, "PATCH /v1/accounts/"+ada, `{"blocked": false}`)
	must(s.CreateLink(ctx, good))(t)

	s.want(403, "url_blocked", "POST /createTinyUrl", `{"userId": "guest", "bigURL": "http://bad.example"}`)
	s.want(403, "user_blocked", "POST /createTinyUrl", `{"userId": "guest", "bigURL": "http://fine.example"}`)
	must(s.SetBlocked(ctx, "guest", false))(t)
	s.want(404, "no account", "POST /v1/links", `{"user_id": "guest", "url": "http://fine.example"}`)
	refused(t, second(s.SetBlocked(ctx, "nobody", false)), client.ErrNotFound)

	check(t, os.WriteFile(path, []byte("https://later.example/page\n"), 0o600))
	s.awaitStatus(link.Code, 403)
	s.want(403, "harmful", "GET /s/"+link.Code, "")
	equal(t, len(s.popular(0)), 0)
	check(t, os.WriteFile(path, []byte("# nothing\n"), 0o600))
	s.awaitStatus(link.Code, 302)
}
