package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

const fourItems = `{"items": [
	{"content_id": "1", "service": "wiki", "scope": "eng", "snippet": "One", "tag_names": ["bug", "a+"]},
	{"content_id": "2", "service": "jira", "scope": "hr", "tag_names": ["bug", "Portland, Oregon"]},
	{"content_id": "3", "tag_names": ["a", "Bugfix"]},
	{"content_id": "4"}]}`

// newIndexedClient returns a client whose index already holds fourItems.
func newIndexedClient(t *testing.T) client {
	c := newClient(t)
	c.do("POST /v1/batch", fourItems).is(200, `{}`)
	c.do("GET /v1/search?consistency=strong", "").finds("4", "3", "2", "1")
	return c
}

func TestSearchByParametersAndByBody(t *testing.T) {
	c := newIndexedClient(t)
	for _, s := range []struct{ query, body, ids string }{
		{"", ``, "4 3 2 1"},
		{"q=" + url.QueryEscape("bug* -a+"), `"q": "bug* -a+"`, "3 2"},
		{"all=bug&all=a%2B", `"all": ["bug", "a+"]`, "1"},
		{"any=Portland,+Oregon&any=a", `"any": ["Portland, Oregon", "a"]`, "3 2"},
		{"none=bug", `"none": ["bug"]`, "4 3"},
		{"all=&none=", `"all": [], "none": []`, "4 3 2 1"},
		{"any=", `"any": []`, ""},
		{"scopes=", `"scopes": []`, ""},
		{"scopes", `"scopes": []`, ""},
		{"scopes=eng&scopes=hr", `"scopes": ["eng", "hr"]`, "2 1"},
		{"scopes=eng,hr", `"scopes": ["eng,hr"]`, ""},
		{"service=jira", `"service": "jira"`, "2"},
		{"limit=3&page=2", `"limit": 3, "page": 2`, "1"},
		{"limit=3&page=1", `"limit": 3, "page": "1"`, "4 3 2"},
	} {
		c.do("GET /v1/search?consistency=strong&"+s.query, "").finds(strings.Fields(s.ids)...)
		c.do("POST /v1/search", strings.TrimSuffix(`{"consistency": "strong",`+s.body, ",")+"}").finds(strings.Fields(s.ids)...)
	}
}

func TestSearchAnswer(t *testing.T) {
	c := newIndexedClient(t)
	const search = "GET /v1/search?consistency=strong&"
	c.do(search+"all=a%2B", "").is(200, `{"content_items": [{"content_id": "1", "service": "wiki", "snippet": "One"}],
		"next_page": null, "count": null, "unknown_tags": [], "tag": null, "$schema": null}`)
	c.do(search+"q=nope&count=true", "").is(200, `{"content_items": [], "count": 0, "unknown_tags": ["nope"]}`)
	c.do(search+"q=nope&scopes=eng", "").is(200, `{"unknown_tags": null}`)
	c.do(search+"q=nope&scopes=", "").is(200, `{"unknown_tags": null}`)
	c.do(search+"q=bug&limit=0&count=true", "").is(200, `{"content_items": [], "count": 2}`)

	next := c.do(search+"limit=2", "").finds("4", "3").text("next_page")
	c.do(search+"limit=2&page="+next, "").finds("2", "1").is(200, `{"next_page": null}`)

	c.do("GET /v1/search?q=bug+AND", "").fails(400, "invalid_query", "position 8")
	c.do("GET /v1/search?limit=1001", "").fails(400, "limit_exceeded", "1000")
	c.do("GET /v1/search?page=nonsense", "").fails(400, "invalid_page", "")
	c.do("GET /v1/search?token=nonsense", "").fails(400, "invalid_token", "")
}

func TestTags(t *testing.T) {
	c := newClient(t)
	created := c.with("Tagshard-User", "ana").do("POST /v1/tags", `{"name": " Dark  Mode"}`).
		is(201, `{"name": "Dark  Mode", "normalized_name": "dark mode", "count": 0, "synonyms": [], "created_by": "ana"}`)
	created.text("created_at")
	path := "/v1/tags/" + created.text("id")
	c.do("POST /v1/tags", `{"name": "dark mode"}`).is(200, created.body)
	c.do("POST /v1/tags", `{"name": ""}`).fails(400, "invalid_tag_name", "empty")

	token := c.do("POST /v1/content/a/tags", `{"tag_names": ["DARK MODE", "darkroom", "light"]}`).text("token")
	c.do("GET "+path+"?token="+token, "").is(200, `{"name": "Dark  Mode", "count": 1}`)
	c.do("GET /v1/tags?name=dark+mode&consistency=strong", "").is(200, `{"tags": [{"count": 1}], "next_page": null}`)
	c.do("GET /v1/tags?name=dark", "").is(200, `{"tags": []}`)
	c.do("GET /v1/tags", "").is(200, `{"tags": [{}, {}, {}]}`)
	next := c.do("GET /v1/tags?prefix=Dark&limit=1", "").is(200, `{"tags": [{"name": "Dark  Mode"}]}`).text("next_page")
	c.do("GET /v1/tags?prefix=Dark&limit=1&page="+next, "").is(200, `{"tags": [{"name": "darkroom"}], "next_page": null}`)

	c.do("GET "+path+"/content?limit=20&page=&token="+token, "").finds("a").is(200, `{"tag": "Dark  Mode", "next_page": null}`)
	c.do("GET "+path+"/content?scopes=&count=true", "").finds().is(200, `{"count": 0}`)
	for _, unknown := range []string{"911", "00000000-0000-4000-8000-000000000000"} {
		c.do("GET /v1/tags/"+unknown, "").fails(404, "not_found", unknown)
		c.do("GET /v1/tags/"+unknown+"/content", "").fails(404, "not_found", unknown)
	}
}

func BenchmarkSearch(b *testing.B) {
	handler := newHandler(b)
	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/v1/batch", strings.NewReader(fourItems)))
	request := httptest.NewRequest("GET", "http://localhost/v1/search?all=bug&limit=20", nil)
	b.ReportAllocs()
	for b.Loop() {
		w := httptest.NewRecorder()
		if handler.ServeHTTP(w, request); w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
	}
}
