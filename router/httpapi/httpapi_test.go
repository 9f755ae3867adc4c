package httpapi_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/router/httpapi"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestMalformedRequestsChangeNothing(t *testing.T) {
	c := newClient(t)
	const attach = "POST /v1/content/a/tags"
	for _, bad := range []struct{ request, body, cause string }{
		{attach, ``, `exactly one of "tag_name" and "tag_names"`},
		{attach, `{"tag_name": "x", "tag_names": []}`, `exactly one`},
		{attach, `tag_name=x`, `not valid JSON at byte 2`},
		{attach, `{"tag_name": "x"`, `not valid JSON`},
		{attach, `{"tag_name": "x"} {}`, `not valid JSON`},
		{attach, `{"tag_name": "\ud800 alone"}`, `surrogate`},
		{attach, "{\"tag_name\": \"caf\xe9\"}", `not valid UTF-8`},
		{attach, `["x"]`, `the body must be an object`},
		{attach, `null`, `the body is null`},
		{attach, `{"tag_name": null}`, `"/tag_name" is null`},
		{attach, `{"tag_names": ["x", null]}`, `"/tag_names/1" is null`},
		{attach, `{"tag_name": 911}`, `"/tag_name" must be a string`},
		{attach, `{"tag_names": "x"}`, `"/tag_names" must be a list`},
		{attach, `{"tag_name": "x", "if_version": -1}`, `"/if_version" must be a 64-bit whole number, 0 or more`},
		{attach, `{"tag_name": "x", "tag_name": "y"}`, `"/tag_name" is given more than once`},
		{attach, `{"Tag_Name": "x"}`, `unknown field "Tag_Name" in the body; its fields are tag_name, tag_names, if_version`},
		{attach + "?if_version=1", `{"tag_name": "x"}`, `"if_version" belongs in the body`},
		{attach + "?x=1", `{"tag_name": "x"}`, `unknown parameter "x"`},
		{"PUT /v1/content/a/tags", `{}`, `lacks the field "tag_names"`},
		{"PUT /v1/content/", `{}`, `id`},
		{"PUT /v1/content/%FF", `{}`, `UTF-8`},
		{"DELETE /v1/content/a?if_version=", ``, `"if_version" must be a 64-bit whole number`},
		{"DELETE /v1/content/a?if_version=1", `{"if_version": 2}`, `both in the body and as a parameter`},
		{"POST /v1/tags", `{}`, `lacks the field "name"`},
		{"POST /v1/batch", `{}`, `lacks the field "items"`},
		{"POST /v1/batch", `{"items": {}}`, `"/items" must be a list`},
		{"POST /v1/batch", `{"items": [{"content_id": "a"}`, `not valid JSON`},
		{"POST /v1/batch", `{"items": [{"content_id": "a"}, {"tags": []}]}`, `unknown field "tags" in the value at "/items/1"`},
		{"POST /v1/search", `{"scopes": null}`, `"/scopes" is null`},
		{"GET /v1/search", `{"scopes": []}`, `not a body`},
		{"GET /v1/search?scope=eng", ``, `unknown parameter "scope"; this route takes q, all`},
		{"GET /v1/search?scopes=%zz", ``, `percent-encode`},
		{"GET /v1/search?scopes=a;b", ``, `percent-encode`},
		{"GET /v1/search?all=%FF", ``, `"all" is not valid UTF-8`},
		{"GET /v1/search?q=a&q=b", ``, `"q" is given more than once`},
		{"GET /v1/search?limit=ten", ``, `not "ten"`},
		{"GET /v1/search?count=yes", ``, `true or false`},
		{"GET /v1/search?consistency=weak", ``, `"strong"`},
		{"GET /v1/tags?name=a&prefix=b", ``, `not both`},
		{"GET /v1/export?shape=csv", ``, `unknown parameter "shape"`},
		{"POST /v1/import?dry_run=true", `{"content_id": "a"}`, `unknown parameter "dry_run"`},
	} {
		c.do(bad.request, bad.body).fails(400, "invalid_request", bad.cause)
	}
	c.with("Tagshard-User", "caf\xe9").do(attach, `{"tag_name": "x"}`).fails(400, "invalid_request", "UTF-8")
	c.with("Tagshard-Namespace", "caf\xe9").do("GET /v1/export", "").fails(400, "invalid_request", "")
	c.do("POST /v1/search", `{"page": []}`).fails(400, "invalid_page", "page number")
	c.do("GET /v1/search?consistency=strong", "").finds()
	c.do("GET /v1/tags", "").is(200, `{"tags": []}`)
}

func TestBodyLimit(t *testing.T) {
	c := newClient(t)
	largest := "\ufeff{}" + strings.Repeat(" ", limits.RequestBodyBytes-len("\ufeff{}"))
	c.do("POST /v1/search", largest).finds()
	c.do("POST /v1/search", largest+" ").fails(413, "too_large", "32 MiB")
	ofUnknownLength := io.MultiReader(strings.NewReader(largest + " "))
	c.stream("POST /v1/search", ofUnknownLength).fails(413, "too_large", "32 MiB")

	reply := c.sendThenRead(fmt.Sprintf("POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s ", len(largest)+1, largest))
	if !strings.HasPrefix(reply, "HTTP/1.1 413") {
		t.Errorf("a client that sends everything before it reads got %s", reply)
	}
}

func TestUnknownRoutesAndMethods(t *testing.T) {
	c := newClient(t)
	for _, path := range []string{"/", "/docs", "/v1/search/", "/v1/content/a/b", "/v1/../healthz"} {
		c.do("GET "+path, "").fails(404, "not_found", path)
	}
	refused := c.do("POST /v1/content/a", "").fails(405, "method_not_allowed", "POST")
	if allow := refused.header.Get("Allow"); allow != "DELETE, GET, HEAD, PUT" {
		t.Errorf("Allow: %s", allow)
	}
}

func TestHealth(t *testing.T) {
	c := newClient(t)
	c.do("GET /healthz?nocache=1", "").is(200, `{"status": "ok"}`)
	c.do("GET /readyz", "").is(200, `{"status": "ok"}`)
	if head := c.do("HEAD /healthz", ""); head.status != 200 {
		t.Errorf("HEAD: %d", head.status)
	}
}

func TestDeadlineSparesImportAndExport(t *testing.T) {
	c := serve(t, httpapi.New(routertest.New(t), httpapi.Options{Deadline: -time.Second}))
	late := c.do("PUT /v1/content/a", "").is(503, `{"status": 503}`)
	if late.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	c.do("POST /v1/import", `{"content_id": "b"}`).is(200, `{"items": 1}`)
	if export := c.do("GET /v1/export", ""); !strings.Contains(export.body, `"content_id":"b"`) {
		t.Errorf("exported %d %s", export.status, export.body)
	}
}

// Every request here goes to the test's own server; only its headers vary.
func TestGuard(t *testing.T) {
	c := newClient(t)
	for _, h := range [][2]string{
		{"Origin", c.server.URL}, {"Sec-Fetch-Site", "same-origin"}, {"Sec-Fetch-Site", "none"},
		{"Host", "LOCALHOST:7070"}, {"Host", "tags.localhost"}, {"Host", "[::1]:7070"}, {"Host", "127.0.0.2"},
	} {
		c.with(h[0], h[1]).do("GET /v1/search", "").finds()
	}
	for _, h := range [][2]string{
		{"Origin", "https://other.example"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "other.example:7070"}, {"Host", "localhost.example"}, {"Host", "127.0.0.1.example"}, {"Host", "192.0.2.1"},
	} {
		for _, request := range []string{"GET /v1/search", "GET /v1/export", "PUT /v1/content/a", "OPTIONS /v1/search"} {
			c.with(h[0], h[1]).do(request, "").fails(403, "forbidden", "")
		}
	}
	c.do("GET /v1/content/a", "").fails(404, "not_found", "")
}

func TestOpenAPI(t *testing.T) {
	document := newClient(t).do("GET /openapi.json", "").is(200, `{
		"openapi": "3.1.0",
		"paths": {
			"/v1/content/{id}/tags": {"get": {}, "put": {}, "patch": {}, "post": {"responses": {"201": {}, "default": {}}}},
			"/v1/content/{id}/tags/{tag_id}": {"delete": {"requestBody": null, "parameters": [
				{"name": "id", "in": "path"}, {"name": "tag_id", "in": "path"},
				{"in": "header"}, {"in": "header"}, {"in": "header"},
				{"name": "if_version", "in": "query", "schema": {"type": "integer"}}]}},
			"/v1/import": {"post": {"requestBody": {"content": {"application/x-ndjson": {}}}}}
		},
		"components": {"schemas": {
			"ReplaceInput": {"required": ["tag_names"], "properties": {"tag_names": {"type": "array"}}},
			"WrittenItem": {"properties": {"content_id": {}, "token": {}}}
		}}}`)
	for _, ref := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllStringSubmatch(document.body, -1) {
		document.is(200, `{"components": {"schemas": {"`+ref[1]+`": {}}}}`)
	}
}
