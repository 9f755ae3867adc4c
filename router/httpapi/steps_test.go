package httpapi_test

import (
	"time"
)

func (c client) attach(item string, names ...string) answer {
	c.t.Helper()
	return c.do("POST /v1/content/"+item+"/tags", `{"tag_names": `+jsonOf(names)+`}`).is(201, `{}`)
}

// tagID creates the tag if need be.
func (c client) tagID(name string) string {
	c.t.Helper()
	return c.do("POST /v1/tags", `{"name": `+jsonOf(name)+`}`).text("id")
}

func (c client) merge(from, into string) answer {
	c.t.Helper()
	return c.do("POST /v1/tags/"+c.tagID(from)+"/merge", `{"into": "`+c.tagID(into)+`"}`)
}

func (c client) query(q string) answer {
	c.t.Helper()
	return c.do("POST /v1/search", `{"consistency": "strong", "q": `+jsonOf(q)+`}`)
}

// awaitJob returns the job that a request started, once it is done.
func (c client) awaitJob(started answer) answer {
	c.t.Helper()
	request := "GET /admin/v1/jobs/" + started.is(202, `{}`).text("job")
	for ; ; time.Sleep(5 * time.Millisecond) {
		if job := c.do(request, ""); job.text("state") != "running" {
			return job.is(200, `{"state": "done", "progress": 1}`)
		}
	}
}

func (a answer) isEmpty() {
	a.t.Helper()
	if a.status != 204 || a.body != "" {
		a.t.Errorf("%s\n got %d %.600s\nwant 204", a.request, a.status, a.body)
	}
}

// tagsNamed is the pattern of an answer with exactly these tags, in order.
func tagsNamed(names ...string) string {
	tags := []map[string]string{}
	for _, name := range names {
		tags = append(tags, map[string]string{"name": name})
	}
	return `{"tags": ` + jsonOf(tags) + `}`
}
