package httpapi_test

import (
	"fmt"
	"testing"
)

func TestRenameMergeAndDelete(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.attach("1", "js", "ecma")
	c.attach("2", "js")
	js, ecma := "/v1/tags/"+c.tagID("js"), "/v1/tags/"+c.tagID("ecma")
	c.do("PATCH "+js, `{"name": "JavaScript"}`).is(200, `{"name": "JavaScript", "normalized_name": "javascript"}`)
	c.query("js").finds()
	c.do("POST "+js+"/synonyms", `{"name": "ecma"}`).fails(409, "name_in_use", "merge")
	c.do("DELETE "+js+"/synonyms", "").fails(400, "invalid_request", `"name"`)

	const counts = `"source_count": 1, "target_count": 2, "merged_count": 2, "tag": {"name": "JavaScript", "synonyms": ["ecma"]}`
	c.do("POST "+ecma+"/merge", `{"dry_run": true, "into": "`+c.tagID("javascript")+`"}`).is(200, `{"dry_run": true, "job": null, `+counts+`}`)
	c.query("ecma").finds("1")
	c.merge("ecma", "javascript").is(200, `{"dry_run": false, `+counts+`}`)
	c.do("GET "+ecma, "").is(200, `{"name": "JavaScript"}`)

	c.do("DELETE "+js, "").isEmpty()
	c.do("DELETE "+js, "").fails(404, "not_found", "no tag")
	c.do("GET /v1/content/1/tags", "").is(200, tagsNamed())
}

func TestNewTagsAreRateLimited(t *testing.T) {
	t.Parallel()
	c := newClient(t).with("Tagshard-User", "ana")
	var names []string
	for i := range 500 {
		names = append(names, fmt.Sprint("t", i))
	}
	c.attach("1", names...)
	refusal := c.do("POST /v1/tags", `{"name": "more"}`).fails(429, "rate_limited", "ana")
	if wait := refusal.header.Get("Retry-After"); wait == "" || wait == "1" {
		t.Errorf("after a deep overdraft, Retry-After is %q", wait)
	}
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.do("PUT /v1/content/1", `{"scope": "web", "snippet": "slow query plan", "tag_names": ["postgres", "tuning"]}`)
	c.do("PUT /v1/content/2", `{"scope": "web", "snippet": "query fails", "tag_names": ["postgres"]}`)
	c.do("GET /v1/tags/popular?limit=1&consistency=strong", "").is(200, `{"period": "24h", "tags": [{"name": "postgres", "count": 2}]}`)
	c.do("GET /v1/tags/popular?period=2h", "").fails(400, "invalid_request", "period")
	c.do("GET /v1/tags/autocomplete?q=post&consistency=strong", "").is(200, `{"period": null, "tags": [{"name": "postgres", "count": 2}]}`)
	c.do("POST /v1/suggest", `{"content_id": "2", "consistency": "strong"}`).is(200, tagsNamed("tuning"))
	c.query("tuning").is(200, `{"related": null}`)
	c.do("GET /v1/search?q=nope&related=3", "").is(200, `{"related": []}`)

	for _, route := range []string{"?", "/popular?", "/autocomplete?q=post&"} {
		c.do("GET /v1/tags"+route+"scopes=", "").is(200, tagsNamed())
	}
	c.do("POST /v1/suggest", `{"text": "query", "scopes": []}`).is(200, tagsNamed())
}

func TestJobsAndNamespaces(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.do("GET /admin/v1/jobs", "").is(200, `{"jobs": []}`)
	c.do("POST /admin/v1/namespaces", `{"name": "a/b"}`).is(201, `{"name": "a/b"}`)
	c.do("GET /admin/v1/namespaces", "").is(200, `{"namespaces": [{"name": "a/b", "items": 0}]}`)
	job := c.awaitJob(c.do("DELETE /admin/v1/namespaces/a%2Fb", "")).is(200, `{"kind": "delete_namespace", "namespace": "a/b"}`)
	c.do("DELETE /admin/v1/jobs/"+job.text("id"), "").is(200, `{"state": "done"}`)
	c.do("GET /admin/v1/namespaces", "").is(200, `{"namespaces": []}`)
	c.do("GET /admin/v1/jobs/nope", "").fails(404, "not_found", "nope")

	link := c.with("Tagshard-User", "ana").do("POST /v1/content/1/tags", `{"tag_name": "a"}`).text("entity_link")
	c.do("DELETE /v1/users/ana?taggings=all", "").fails(400, "invalid_request", "remove")
	c.awaitJob(c.do("DELETE /v1/users/ana", ""))
	c.do("GET "+link, "").is(200, `{"user": ""}`)
}

func TestActionRoutes(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	a := c.do("POST /createTag?trace=1", `{"userId": 12345678901234567890, "tag": "A", "timestamp": null}`).is(200, `{}`).text("tagId")
	b := c.do("POST /createTag", `{"userId": "u", "tag": "b", "idempotencyKey": "k"}`).text("tagId")
	c.do("POST /createTag", `{"userId": "u", "tag": "c", "idempotencyKey": "k"}`).fails(422, "idempotency_key_reused", "key")
	c.do("POST /createTag", `{"userId": 1.5, "tag": "c"}`).fails(400, "invalid_request", "userId")
	c.do("POST /createTag", `{"userId": 1, "tag": null}`).fails(400, "invalid_request", `"tag"`)
	c.do("GET /v1/tags/"+a, "").is(200, `{"created_by": "12345678901234567890"}`)
	c.do("POST /updateTag", `{"userId": 1, "tagId": "`+a+`", "tag": "Dark  Mode"}`).is(200, `{"tagId": "`+a+`", "tag": "dark mode"}`)

	justA, justB, both := jsonOf([]string{a}), jsonOf([]string{b}), jsonOf([]string{a, b})
	c.do("POST /attachTag", `{"userId": 1, "itemId": 7, "tagIds": `+justA+`}`).is(200, `{"itemId": "7"}`)
	c.do("POST /attachTag", `{"userId": 1, "itemId": "7", "tagIds": `+justB+`}`).is(200, `{"tagIds": `+both+`}`)
	c.do("POST /attachTag", `{"userId": 1, "itemId": 8, "tagIds": `+justA+`}`).is(200, `{}`)
	c.do("POST /attachTag", `{"userId": 1, "itemId": 8, "tagIds": ["nope"]}`).fails(404, "not_found", "nope")
	c.do("POST /searchItemsByTags", `{"userId": 1, "page": null, "tagIds": `+both+`}`).is(200, `{"itemIds": ["7"], "nextPage": null}`)
	c.do("POST /searchItemsByTags", `{"userId": 1, "page": 2, "tagIds": `+justA+`}`).is(200, `{"itemIds": []}`)
	c.do("POST /suggestTags", `{"userId": 1, "itemId": 8, "prefix": "b"}`).is(200, `{"tagIds": `+justB+`}`)
	c.do("GET /tags/popular", "").is(200, `{"tagIds": `+both+`}`)

	c.do("POST /deleteTag", `{"userId": 1, "tagId": "`+a+`"}`).isEmpty()
	c.do("POST /searchItemsByTags", `{"userId": 1, "tagIds": `+both+`}`).is(200, `{"itemIds": []}`)
}
