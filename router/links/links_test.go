package links_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router/links"
)

func TestRedirectIsExactAndUncached(t *testing.T) {
	t.Parallel()
	s := newSite(t, links.Options{PublicURL: "https://sho.example/"})
	user := s.want(201, "", "POST /v1/accounts", `{"email": "ada@example.org", "auth_token": "secret"}`).field(t, "user_id")
	for url, location := range map[string]string{
		"https://example.org/?flag#top":     "https://example.org/?flag#top",
		"https://example.org/كتاب":          "https://example.org/%D9%83%D8%AA%D8%A7%D8%A8",
		"https://example.org/%D9%83é/100%":  "https://example.org/%D9%83%C3%A9/100%",
		"HTTP://Example.ORG:80/a/../b//c?#": "HTTP://Example.ORG:80/a/../b//c?#",
	} {
		made := s.want(201, "", "POST /v1/links", fmt.Sprintf(`{"user_id": %q, "url": %q}`, user, url), "Host", "other.localhost")
		code := made.field(t, "code")
		equal(t, made.field(t, "short_url"), "https://sho.example/s/"+code)
		equal(t, s.want(200, "", "GET /v1/links/"+code, "").field(t, "url"), url)

		followed := s.want(302, "", "GET /s/"+code+"?utm=x", "", "Sec-Fetch-Site", "cross-site", "Host", "sho.example")
		equal(t, followed.header.Get("Location"), location)
		equal(t, followed.header.Get("Cache-Control"), "no-store")
		s.want(403, "another site", "GET /v1/links/"+code, "", "Sec-Fetch-Site", "cross-site")

		s.want(204, "", "DELETE /v1/links/"+code, "", "Tagshard-User", user)
		equal(t, s.want(404, "no such", "GET /s/"+code, "").header.Get("Cache-Control"), "no-store")
	}
	s.want(404, "no such", "GET /s/%3Cscript%3E", "")
	s.want(400, "http://", "POST /createTinyUrl", `{"userId": 7, "bigURL": "javascript:alert(1)"}`)
	s.want(200, `"message":"success","result":"https://sho.example/s/`, "POST /createTinyUrl", `{"userId": 7, "timestamp": 1700000000, "bigURL": "https://example.org/"}`)
	s.want(404, "no account", "POST /v1/links", `{"user_id": "7", "url": "https://example.org/"}`)
	s.want(200, "/s/{code}", "GET /openapi.json", "")
}

func TestOnlyPeopleCountAsClicks(t *testing.T) {
	t.Parallel()
	s := newSite(t, links.Options{})
	once, shared := s.shorten("ada", "https://example.org/once"), s.shorten("ada", "https://example.org/shared")
	s.shorten("ada", "https://example.org/never")
	s.want(302, "", "HEAD /s/"+once.Code, "")
	s.redirects(once)
	bots := []string{"Slackbot-LinkExpanding 1.0", "facebookexternalhit/1.1", "Mozilla/5.0 (compatible; Discordbot/2.0)", "WhatsApp/2.23"}
	for i := range 100 {
		s.redirects(shared, "User-Agent", bots[i%len(bots)])
	}
	s.redirects(shared, "User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0")
	s.redirects(shared, "User-Agent", "Mozilla/5.0 (Linux; Android 13; CUBOT KingKong) Chrome/120.0 Mobile")
	s.awaitClicks(once.Code, 1)
	equal(t, s.awaitClicks(shared.Code, 2).BotClicks, 100)

	equal(t, fmt.Sprint(s.popular(0)), "[https://example.org/shared https://example.org/once https://example.org/never]")
	equal(t, s.want(200, "", "GET /popularURLs?minHitCount=2", "").body, `[{"url":"https://example.org/shared","hits":2,"code":"`+shared.Code+"\"}]\n")
	equal(t, s.want(200, "", "GET /popularURLs?minHitCount=3", "").body, "[]\n")
	equal(t, len(s.in("other").popular(0)), 0)

	next, _, _ := strings.Cut(s.want(200, "/shared", "GET /popularURLs?minHitCount=1&limit=1", "").header.Get("Link"), ">")
	equal(t, s.want(200, "/once", "GET "+next[1:], "").header.Get("Link"), "")
	s.want(400, "invalid_page", "GET /popularURLs?page=2", "")
	s.want(400, "limit", "GET /popularURLs?limit=1001", "")
}

func TestLinkLivesWhileAClaimDoes(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, links.Options{}), t.Context()
	const url = "https://example.org/"
	link := s.shorten("ada", url, "docs")
	equal(t, link.Code, "uJlBSgoa") // SHA-256 in base 62, worked out apart from this package
	equal(t, s.shorten("bo", url, "howto").Code, link.Code)
	equal(t, s.shorten("bo", url).Code, link.Code)
	equal(t, s.in("other").shorten("ada", url).Code, link.Code)
	equal(t, must(s.Account(ctx, "bo"))(t).LinksMade, 1)
	s.want(200, `{"content_id":"`+link.ContentID+`","service":"link","snippet":"`+url, "GET /v1/search?q=docs+howto&service=link&consistency=strong", "")

	refused(t, s.as("cy").DeleteLink(ctx, link.Code), client.ErrForbidden)
	refused(t, s.DeleteLink(ctx, link.Code), client.ErrInvalid)
	check(t, s.as("ada").DeleteLink(ctx, link.Code))
	s.wantItem(link, 200)
	check(t, s.as("bo").DeleteLink(ctx, link.Code))
	s.wantItem(link, 404)
	s.redirects(link)

	// The item is only for tagging.
	must(s.in("other").Delete(ctx, link.ContentID))(t)
	s.redirects(link)
	check(t, s.in("other").as("ada").DeleteLink(ctx, link.Code))
	s.want(404, "", "GET /s/"+link.Code, "")
	refused(t, second(s.Link(ctx, link.Code)), client.ErrNotFound)
}

func TestCollisionHashesAgainWithTheUser(t *testing.T) {
	t.Parallel()
	s := newSite(t, links.Options{})
	planter := links.New(s.router, links.Options{})
	defer planter.Close()
	const url = "https://example.org/wanted"
	taken := []client.Link{{Code: links.CodeFor(url, "", 0), URL: "https://example.org/a"}, {Code: links.CodeFor(url+"ada", "", 0), URL: "https://example.org/b"}}
	for _, link := range taken {
		check(t, planter.Plant(t.Context(), link.Code, link.URL, "cy"))
	}
	ada, bo := s.shorten("ada", url), s.shorten("bo", url)
	equal(t, ada.Code, links.CodeFor(url+"adaada", "", 0))
	equal(t, bo.Code, links.CodeFor(url+"bo", "", 0))
	equal(t, s.shorten("ada", url).Code, ada.Code)
	for _, link := range append(taken, ada, bo) {
		s.redirects(link)
	}
}

func TestRefusedLinkLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, links.Options{})
	spec := client.LinkSpec{UserID: "ada", URL: "https://example.org/", Tags: []string{"bad\x00name"}, AnyUser: true}
	refused(t, second(s.CreateLink(t.Context(), spec)), client.ErrInvalid)
	s.wantNoRows()
}

func TestReplayChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, links.Options{})
	const account = `{"email": "ada@example.org", "auth_token": "a-token-that-is-long"}`
	made := s.want(201, "", "POST /v1/accounts", account, "Idempotency-Key", "a")
	s.want(201, made.body, "POST /v1/accounts", account, "Idempotency-Key", "a")
	s.want(409, "account_exists", "POST /v1/accounts", account)

	user := made.field(t, "user_id")
	create := `{"user_id": "` + user + `", "url": "https://example.org/"}`
	first := s.want(201, "", "POST /v1/links", create, "Idempotency-Key", "b")
	link := client.Link{Code: first.field(t, "code"), ContentID: first.field(t, "content_id"), URL: "https://example.org/"}
	s.want(422, "", "POST /v1/links", strings.Replace(create, ".org", ".net", 1), "Idempotency-Key", "b")
	s.want(204, "", "DELETE /v1/links/"+link.Code, "", "Tagshard-User", user, "Idempotency-Key", "c")
	s.want(201, first.body, "POST /v1/links", create, "Idempotency-Key", "b")
	s.want(404, "", "GET /s/"+link.Code, "")
	s.wantItem(link, 404)
	s.want(200, `"links_made":1`, "GET /v1/accounts/"+user, "")

	s.want(201, "", "POST /v1/links", create)
	s.want(204, "", "DELETE /v1/links/"+link.Code, "", "Tagshard-User", user, "Idempotency-Key", "c")
	s.redirects(link)
}

// Each round ends with one user's claim standing, whichever way it interleaves with the other's withdrawal.
func TestClaimRacingAWithdrawalKeepsTheItem(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, links.Options{}), patient(t)
	for i := range 60 {
		spec := client.LinkSpec{UserID: "bo", URL: fmt.Sprint("https://example.org/", i), Tags: []string{"kept"}, AnyUser: true}
		link := s.shorten("ada", spec.URL)
		var racers sync.WaitGroup
		racers.Go(func() { refused(t, s.as("ada").DeleteLink(ctx, link.Code), nil) })
		racers.Go(func() { refused(t, second(s.CreateLink(ctx, spec)), nil) })
		racers.Wait()
		s.redirects(link)
		s.want(200, `"kept"`, "GET /v1/content/"+link.ContentID, "")
	}
}

func TestManyClaimsAtOnceAreAllCounted(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, links.Options{}), patient(t)
	const users, url = 16, "https://example.org/"
	var racers sync.WaitGroup
	for i := range users {
		for _, spec := range []client.LinkSpec{{UserID: fmt.Sprint(i), URL: url, AnyUser: true}, {UserID: "ada", URL: fmt.Sprint(url, i), AnyUser: true}} {
			racers.Go(func() { refused(t, second(s.CreateLink(ctx, spec)), nil) })
		}
	}
	racers.Wait()
	equal(t, must(s.Account(ctx, "ada"))(t).LinksMade, users)
	link := client.Link{Code: links.CodeFor(url, "", 0), URL: url}
	for i := range users {
		s.redirects(link)
		check(t, s.as(fmt.Sprint(i)).DeleteLink(ctx, link.Code))
	}
	s.want(404, "", "GET /s/"+link.Code, "")
}
