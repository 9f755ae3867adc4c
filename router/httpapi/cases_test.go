package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Each case is a way in which tag systems are known to go wrong. It runs in a namespace of its own.
func runCases(t *testing.T, cases map[string]func(client)) {
	t.Parallel()
	shared := newClient(t)
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			c := shared.with("Tagshard-Namespace", name)
			c.t = t
			run(c)
		})
	}
}

func TestNameCases(t *testing.T) {
	runCases(t, map[string]func(client){
		"case: Turkish i": func(c client) {
			c.wantOneTag("İzmir", "izmir")
			c.wantDistinctTags("ışık", "IŞIK")
		},
		"case: Greek sigma":      func(c client) { c.wantOneTag("ΟΔΟΣ", "οδος", "οδοσ") },
		"NFC/NFD":                func(c client) { c.wantOneTag("caf\u00e9", "cafe\u0301") },
		"accents wrongly folded": func(c client) { c.wantDistinctTags("côte", "cote") },
		"different emoji collide": func(c client) {
			const england, scotland = "🏴\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F", "🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"
			c.wantDistinctTags("🇫🇷", "🇩🇪", england, scotland)
		},
		"emoji with variation selector or ZWJ": func(c client) {
			c.wantOneTag("\u2764\ufe0f", "\u2764")
			c.wantDistinctTags("\U0001F469\u200d\U0001F4BB", "\U0001F469")
		},
		"Persian ZWNJ":                           func(c client) { c.wantDistinctTags("کتاب\u200cها", "کتابها") },
		"punctuation collision":                  func(c client) { c.wantDistinctTags("c", "c++", "c#", ".net", "net") },
		"plus sign lost in a query string":       func(c client) { c.wantDistinctTags("a+", "a") },
		"underscore acts as a wildcard":          func(c client) { c.wantDistinctTags("a-b", "a_b") },
		"tag named like a stop word or operator": func(c client) { c.wantDistinctTags("a", "will", "and", "or", "not", "-x", "*") },
		"comma in a tag": func(c client) {
			c.wantDistinctTags("Portland, Oregon")
			copied := c.with("Tagshard-Namespace", "copy")
			copied.do("POST /v1/import", c.do("GET /v1/export", "").body).is(200, `{"taggings": 1}`)
			copied.do("GET /v1/tags", "").is(200, tagsNamed("Portland, Oregon"))
		},
		"quotes in a tag": func(c client) {
			const name = `the "big" one`
			before := c.attach("1", name)
			c.do("PUT /v1/content/1/tags", `{"tag_names": `+jsonOf([]string{name})+`}`).is(200, `{"version": `+before.text("version")+`}`)
			c.do("GET /v1/tags", "").is(200, tagsNamed(name))
		},
		"slash in a tag": func(c client) {
			item := url.PathEscape("wiki/a//b")
			c.attach(item, "ci/cd", "ci")
			c.attach(url.PathEscape("wiki/a/b"), "ci")
			c.do("DELETE /v1/content/"+item+"/tags/"+c.tagID("ci/cd"), "").is(200, tagsNamed("ci"))
			c.do("DELETE /v1/content/"+item, "").is(200, `{}`)
			c.query("ci").finds("wiki/a/b")
		},
		"tag named null": func(c client) {
			c.wantDistinctTags("null")
			c.do("POST /v1/content/1/tags", `{"tag_name": null}`).fails(400, "invalid_request", "null")
		},
		"numeric name taken for an id": func(c client) {
			id := c.tagID("other")
			c.attach("1", "911", id).is(201, tagsNamed("911", id))
			c.query("other").finds()
		},
	})
}

func TestWriteCases(t *testing.T) {
	runCases(t, map[string]func(client){
		"duplicate-tag race": func(c client) {
			atOnce(25, func(i int) { c.attach(strconv.Itoa(i), "fresh") })
			c.do("GET /v1/tags?consistency=strong", "").is(200, `{"tags": [{"count": 25}]}`)
		},
		"lost update": func(c client) {
			version := c.attach("1", "a").text("version")
			c.attach("1", "b")
			c.attach("1", "c").is(201, tagsNamed("a", "b", "c"))
			c.do("PUT /v1/content/1/tags", `{"tag_names": ["a"], "if_version": `+version+`}`).fails(409, "version_conflict", "version")
		},
		"non-atomic swap": func(c client) {
			version := c.attach("1", "state:new").text("version")
			states, statuses := []string{"state:done", "state:void"}, map[int]string{}
			var mu sync.Mutex
			atOnce(2, func(i int) {
				swap := c.do("PATCH /v1/content/1/tags", fmt.Sprintf(`{"remove": ["state:new"], "add": [%q], "if_version": %s}`, states[i], version))
				mu.Lock()
				defer mu.Unlock()
				statuses[swap.status] = states[i]
			})
			if statuses[409] == "" {
				c.t.Errorf("neither writer was told of a conflict: %v", statuses)
			}
			c.do("GET /v1/content/1/tags", "").is(200, tagsNamed(statuses[200]))
		},
		"rename onto an existing name": func(c client) {
			c.attach("1", "ui", "ux")
			c.attach("2", "ui")
			c.do("PATCH /v1/tags/"+c.tagID("ui"), `{"name": "ux"}`).fails(409, "name_in_use", "merge")
			c.do("GET /v1/content/1/tags", "").is(200, tagsNamed("ui", "ux"))
			c.merge("ui", "ux").is(200, `{}`)
			c.do("GET /v1/content/1/tags", "").is(200, tagsNamed("ux"))
			c.do("GET /v1/tags?consistency=strong", "").is(200, `{"tags": [{"name": "ux", "count": 2}]}`)
		},
		"alias chain": func(c client) {
			c.attach("1", "a")
			c.merge("a", "b").is(200, `{}`)
			c.merge("b", "c").is(200, `{}`)
			for _, name := range []string{"a", "b", "c"} {
				c.do("GET /v1/tags?name="+name, "").is(200, tagsNamed("c"))
				c.query(name).finds("1")
			}
		},
		"alias cycle": func(c client) {
			synonyms := "/v1/tags/" + c.tagID("b") + "/synonyms"
			c.do("POST "+synonyms, `{"name": "a"}`).is(200, `{"synonyms": ["a"]}`)
			c.merge("b", "a").fails(409, "name_in_use", "itself")
			c.do("DELETE "+synonyms+"?name=a", "").is(200, `{"name": "b", "synonyms": []}`)
		},
		"tag order": func(c client) {
			for _, name := range []string{"pear", "apple", "fig"} {
				c.attach("1", name)
			}
			c.do("GET /v1/content/1/tags", "").is(200, tagsNamed("pear", "apple", "fig"))
		},
		"erasure blocked by a dangling link": func(c client) {
			c.attach("1", "kept")
			c.do("POST /v1/import", `{"content_id": "1", "tags": [{"name": "gone", "user": "ana"}, {"name": "hers", "user": "ana"}]}`).is(200, `{"failed": 0}`)
			c.do("DELETE /v1/tags/"+c.tagID("gone"), "").isEmpty()
			c.awaitJob(c.do("DELETE /v1/users/ana?taggings=remove", ""))
			c.do("GET /v1/export", "").is(200, tagsNamed("kept"))
		},
	})
}

func TestSearchCases(t *testing.T) {
	threeItems := func(c client) {
		c.do("POST /v1/batch", `{"items": [{"content_id": "1", "tag_names": ["a"]}, {"content_id": "2", "tag_names": ["b"]}, {"content_id": "3"}]}`).is(200, `{}`)
	}
	runCases(t, map[string]func(client){
		"unknown tag": func(c client) {
			threeItems(c)
			c.query("nope").finds()
			c.query("a AND nope").finds()
			c.query("a OR nope").finds("1")
			c.query("a NOT nope").finds("1")
		},
		"empty list": func(c client) {
			threeItems(c)
			c.do("POST /v1/search", `{"none": [], "consistency": "strong"}`).finds("3", "2", "1")
			c.do("POST /v1/search", `{"any": []}`).finds()
			c.do("POST /v1/search", `{"scopes": []}`).finds()
		},
		"NOT on its own": func(c client) {
			threeItems(c)
			c.query("NOT a").finds("3", "2")
		},
		"wildcard with no match": func(c client) {
			threeItems(c)
			c.query("zzq*").finds()
		},
		"paging across ties": func(c client) {
			var lines, next string
			for i := range 5 {
				lines += fmt.Sprintf(`{"content_id": "%d", "tags": [{"name": "a", "at": "2024-05-01T09:30:00Z"}]}`+"\n", i)
			}
			c.do("POST /v1/import", lines).is(200, `{"items": 5}`)
			for i := 4; i > 0; i-- {
				next = c.do("GET /v1/search?q=a&limit=1&consistency=strong&page="+next, "").finds(strconv.Itoa(i)).text("next_page")
			}
			c.do("GET /v1/search?q=a&limit=1&page="+next, "").finds("0").is(200, `{"next_page": null}`)
		},
		"very long OR list": func(c client) {
			threeItems(c)
			c.query(strings.Repeat("(", 10_000)+"a"+strings.Repeat(")", 10_000)).is(400, `{}`)
			names := []string{"a"}
			for i := range 9_999 {
				names = append(names, "t"+strconv.Itoa(i))
			}
			c.query(strings.Join(names, " OR ")).finds("1")
		},
		"counts reveal hidden items": func(c client) {
			for i, scope := range []string{"public", "board", "board", "board"} {
				c.do("PUT /v1/content/"+strconv.Itoa(i), `{"scope": "`+scope+`", "tag_names": ["reorg"]}`).is(200, `{}`)
			}
			const outsider, once = "&scopes=public&consistency=strong", `[{"name": "reorg", "count": 1}]`
			c.do("GET /v1/search?q=reorg&count=true"+outsider, "").is(200, `{"count": 1}`)
			c.do("GET /v1/search?related=5"+outsider, "").is(200, `{"related": `+once+`}`)
			for _, route := range []string{"/autocomplete?q=reo", "/popular?period=24h", "/popular?period=all", "?prefix=reo"} {
				c.do("GET /v1/tags"+route+outsider, "").is(200, `{"tags": `+once+`}`)
			}
		},
	})
}

// wantOneTag checks that every spelling finds the tag, which keeps the first.
func (c client) wantOneTag(spellings ...string) {
	c.t.Helper()
	c.attach("same", spellings...).is(201, tagsNamed(spellings[0]))
	for _, name := range spellings {
		c.wantOnly("same", name)
	}
}

// wantDistinctTags gives each name an item, and checks that it is kept whole and finds no other.
func (c client) wantDistinctTags(names ...string) {
	c.t.Helper()
	for i, name := range names {
		c.attach(strconv.Itoa(i), name).is(201, tagsNamed(name))
	}
	for i, name := range names {
		c.wantOnly(strconv.Itoa(i), name)
	}
}

func (c client) wantOnly(item, name string) {
	c.t.Helper()
	c.query(`"` + name + `"`).finds(item)
	c.do("GET /v1/search?all="+url.QueryEscape(name), "").finds(item)
}

func atOnce(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
