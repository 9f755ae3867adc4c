package httpapi_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestItemLifecycle(t *testing.T) {
	c := newClient(t)
	c.do("GET /v1/content/a", "").fails(404, "not_found", `"a"`)
	c.do("GET /v1/content/a/tags", "").is(200, `{"content_id": "a", "service": "", "scope": "", "snippet": "", "version": 0, "tags": []}`)

	c.do("PUT /v1/content/a", `{"service": "wiki", "scope": "eng", "snippet": "Hi", "tag_names": ["pear", "apple"]}`).
		is(200, `{"version": 1, "applied": true, "tags": [{"name": "pear"}, {"name": "apple"}]}`).text("token")
	c.do("PUT /v1/content/a", `{"snippet": ""}`).is(200, `{"service": "wiki", "scope": "eng", "snippet": "", "tags": [{}, {}]}`)
	c.do("POST /v1/content/a/tags", `{"tag_names": ["fig"]}`).is(201, `{"tags": [{}, {}, {"name": "fig"}], "tag_id": null, "entity_link": null}`)
	c.do("PATCH /v1/content/a/tags", `{"add": ["null"], "remove": ["PEAR", "fig"]}`).is(200, `{"tags": [{"name": "apple"}, {"name": "null"}]}`)
	c.do("PUT /v1/content/a/tags", `{"tag_names": ["kiwi"]}`).is(200, `{"tags": [{"name": "kiwi"}]}`)
	c.do("PUT /v1/content/a", `{"tag_names": []}`).is(200, `{"tags": []}`)
	c.do("GET /v1/content/a", "").is(200, `{"service": "wiki", "tags": [], "token": null}`)

	c.do("DELETE /v1/content/a", "").is(200, `{"applied": true}`).text("token")
	c.do("GET /v1/content/a", "").fails(404, "not_found", `"a"`)
	c.do("PUT /v1/content/bare", "").is(200, `{}`)
	c.do("GET /v1/content/bare", "").is(200, `{"tags": []}`)
}

func TestEntityLinkReachesItemsWithAwkwardIDs(t *testing.T) {
	c := newClient(t)
	for _, id := range []string{"wiki/a//b", "/", "//", ".", "..", "../x", "%", "%2F", "a?b#c", "a b+c", "tags", "{id}", "é"} {
		attached := c.with("Tagshard-User", "ana").do("POST /v1/content/"+url.PathEscape(id)+"/tags", `{"tag_name": " CI/cd "}`).
			is(201, fmt.Sprintf(`{"content_id": %q, "name": "CI/cd", "version": 1}`, id))
		link := attached.text("entity_link")
		if resolved := new(url.URL).JoinPath(link).EscapedPath(); "/"+strings.TrimPrefix(resolved, "/") != link {
			t.Errorf("a client would resolve %s to %s", link, resolved)
		}
		tagging := c.do("GET "+link, "").
			is(200, fmt.Sprintf(`{"content_id": %q, "tag_id": %q, "name": "CI/cd", "user": "ana"}`, id, attached.text("tag_id")))
		if _, err := time.Parse(time.RFC3339, tagging.text("at")); err != nil {
			t.Error(err)
		}
		c.do("DELETE "+link, "").is(200, `{"tags": []}`)
		c.do("GET "+link, "").fails(404, "not_found", "")
	}
	c.do("PUT /v1/content/a%2Fb|é", "").is(200, `{"content_id": "a/b|é"}`)
}

func TestIfVersion(t *testing.T) {
	c := newClient(t)
	link := c.do("POST /v1/content/a/tags", `{"tag_name": "x", "if_version": 0}`).is(201, `{"version": 1}`).text("entity_link")
	for _, stale := range [][2]string{
		{"POST /v1/content/a/tags", `{"tag_name": "y", "if_version": 0}`},
		{"PUT /v1/content/a/tags", `{"tag_names": [], "if_version": 7}`},
		{"PATCH /v1/content/a/tags", `{"add": ["y"], "if_version": 7}`},
		{"PUT /v1/content/a", `{"if_version": 7}`},
		{"DELETE /v1/content/a", `{"if_version": 7}`},
		{"DELETE /v1/content/a?if_version=0", ""},
		{"DELETE " + link, `{"if_version": 7}`},
		{"DELETE " + link + "?if_version=7", ""},
	} {
		c.do(stale[0], stale[1]).fails(409, "version_conflict", "version")
	}
	c.do("DELETE "+link+"?if_version=1", "").is(200, `{"version": 2, "tags": []}`)
}

func TestSourceVersion(t *testing.T) {
	c := newClient(t)
	c.do("PUT /v1/content/a", `{"snippet": "new", "source_version": 5}`).is(200, `{"applied": true}`)
	c.do("PUT /v1/content/a", `{"snippet": "old", "source_version": 4}`).is(200, `{"applied": false, "snippet": "new"}`)
	c.do("PUT /v1/content/a/tags", `{"tag_names": ["x"], "source_version": 4}`).is(200, `{"applied": false, "tags": []}`)
	c.do("DELETE /v1/content/a", `{"source_version": 4}`).is(200, `{"applied": false}`)
	c.do("DELETE /v1/content/a?source_version=7", "").is(200, `{"applied": true}`)
	c.do("POST /v1/batch", `{"items": [{"content_id": "a", "source_version": 6}]}`).is(200, `{"results": [{"applied": false, "error": null}]}`)
	c.do("GET /v1/content/a", "").fails(404, "not_found", "")
}

func TestIdempotencyKey(t *testing.T) {
	c := newClient(t)
	once := c.with("Idempotency-Key", "k1")
	first := once.do("POST /v1/content/a/tags", `{"tag_name": "x"}`).is(201, `{}`)
	c.do("PUT /v1/content/a/tags", `{"tag_names": []}`).is(200, `{}`)
	once.do("POST /v1/content/a/tags", `{"tag_name": "x"}`).is(201, first.body)
	once.do("POST /v1/content/a/tags", `{"tag_name": "y"}`).fails(422, "idempotency_key_reused", "")
	c.do("GET /v1/content/a", "").is(200, `{"tags": []}`)
}

func TestNamespaces(t *testing.T) {
	c := newClient(t)
	other := c.with("Tagshard-Namespace", "other")
	other.do("GET /v1/search", "").finds()
	other.do("PUT /v1/content/b", "").is(200, `{}`)
	c.do("PUT /v1/content/a", "").is(200, `{}`)
	other.do("GET /v1/search?consistency=strong", "").finds("b")
	c.with("Tagshard-Namespace", "default").do("GET /v1/search?consistency=strong", "").finds("a")
}

func TestBatch(t *testing.T) {
	c := newClient(t)
	token := c.do("POST /v1/batch", `{"items": [
		{"content_id": "a", "service": "s", "scope": "p", "snippet": "n", "tag_names": ["x"]},
		{"content_id": "bad", "tag_names": [" "]},
		{"tag_names": ["x"]},
		{"content_id": "stale", "if_version": 3},
		{"content_id": "b"}]}`).is(200, `{"results": [
		{"content_id": "a", "applied": true, "error": null},
		{"content_id": "bad", "applied": false, "error": {"code": "invalid_tag_name"}},
		{"content_id": "", "error": {"code": "invalid_request"}},
		{"content_id": "stale", "error": {"code": "version_conflict"}},
		{"content_id": "b", "applied": true, "error": null}]}`).text("token")
	c.do("GET /v1/search?token="+token, "").finds("b", "a")
	c.do("POST /v1/batch/get", `{"content_ids": ["bad", "a"]}`).is(200, `{"items": [
		{"content_id": "bad", "exists": false, "tags": []},
		{"content_id": "a", "exists": true, "service": "s", "scope": "p", "snippet": "n", "tags": [{"name": "x"}]}]}`)

	c.do("POST /v1/batch", `{"items": []}`).is(200, `{"results": []}`)
	c.do("POST /v1/batch/get", `{"content_ids": []}`).is(200, `{"items": []}`)
	c.do("POST /v1/batch", `{"items": [`+strings.Repeat("{},", 9_999)+`{}]}`).is(200, `{}`)
	c.do("POST /v1/batch", `{"items": [`+strings.Repeat("{},", 10_000)+`{}]}`).fails(400, "limit_exceeded", "10000")
}
