package links_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/links"
)

func TestExpiry(t *testing.T) {
	t.Parallel()
	var c clock
	c.set(t, "2030-03-01 12:00:00")
	s, ctx := newSite(t, links.Options{Now: c.now, ExpiryEvery: 100 * time.Millisecond}), t.Context()
	old, renewed := s.shorten("ada", "https://example.org/old"), s.shorten("ada", "https://example.org/renewed")
	s.shorten("bo", old.URL)
	s.in("other").shorten("cy", old.URL)
	equal(t, old.ExpiresAt.UTC().Format(time.DateTime), "2031-03-01 12:00:00")

	c.set(t, "2031-03-01 11:59:59")
	s.redirects(old)
	s.redirects(renewed)
	s.shorten("bo", renewed.URL)
	c.set(t, "2031-03-01 12:00:00")
	equal(t, s.want(410, "expired", "GET /s/"+old.Code, "").header.Get("Content-Type"), "text/plain; charset=utf-8")
	s.redirects(renewed)
	equal(t, fmt.Sprint(s.popular(0)), "["+renewed.URL+"]")
	equal(t, len(must(s.Jobs(ctx))(t)), 0)

	c.set(t, "2032-03-01 12:00:01")
	s.awaitStatus(old.Code, 404)
	s.wantItem(old, 404)
	s.want(410, "expired", "GET /s/"+renewed.Code, "")
	s.wantItem(renewed, 200)

	// Another router, later that day, starts no second job.
	check(t, s.router.StartDailyJob(ctx, wire.Manage_EXPIRE_LINKS, c.now().AddDate(-1, 0, 0).Add(time.Hour)))
	jobs := must(s.Jobs(ctx))(t)
	if len(jobs) != 1 || jobs[0].Kind != "expire_links" {
		t.Fatalf("the jobs are %+v, want one that expires links", jobs)
	}
	s.awaitJob(jobs[0], nil)

	s.shorten("ada", renewed.URL)
	s.redirects(renewed)
	c.set(t, "2035-01-01 00:00:00")
	s.awaitStatus(renewed.Code, 404)
	equal(t, fmt.Sprint(must(links.Kinds(ctx, s.router))(t)), "map[n:3]") // only the three users' counts of links made
}

func TestErasureWithdrawsClaimsAndDeletesTheAccount(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, links.Options{}), t.Context()
	ada := must(s.CreateAccount(ctx, "ada@example.org", adaToken))(t).UserID
	var own client.Link
	for i := range 260 { // more than one list holds
		own = s.shorten(ada, fmt.Sprint("https://example.org/", i))
	}
	shared := s.shorten(ada, "https://example.org/shared")
	s.shorten(ada+"2", shared.URL)
	s.redirects(own)

	s.awaitJob(s.EraseUser(ctx, ada))
	s.awaitStatus(own.Code, 404)
	s.wantItem(own, 404)
	s.redirects(shared)
	s.wantItem(shared, 200)
	refused(t, second(s.Account(ctx, ada)), client.ErrNotFound)
	s.awaitJob(s.EraseUser(ctx, ada+"2"))
	s.wantNoRows()
	must(s.CreateAccount(ctx, "ada@example.org", adaToken))(t)
}

func TestDeletingANamespaceTakesItsLinks(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, links.Options{}), t.Context()
	acme := s.in("acme")
	ada := must(acme.CreateAccount(ctx, "ada@example.org", adaToken))(t).UserID
	own, shared := acme.shorten(ada, "https://example.org/own"), acme.shorten("guest", "https://example.org/shared")
	s.in("acme2").shorten("guest", shared.URL)

	s.awaitJob(s.DeleteNamespace(ctx, "acme"))
	s.want(404, "", "GET /s/"+own.Code, "")
	s.redirects(shared)
	equal(t, fmt.Sprint(must(s.Namespaces(ctx))(t)), "[{acme2 1}]")

	// A job that runs late spares what was made under the same name since.
	// Its clock, an hour ahead, has no say.
	late := &wire.Job{Kind: wire.Job_DELETE_NAMESPACE, NamespaceName: "acme2", Namespace: 1, CreatedAtUnixMs: time.Now().Add(time.Hour).UnixMilli()}
	check(t, links.RunJob(ctx, s.router, late, ctx.Err))
	equal(t, len(s.in("acme2").popular(0)), 1)

	s.awaitJob(s.DeleteNamespace(ctx, "acme2"))
	s.wantNoRows()
}
