package bench

import (
	"context"
	"io"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

// apiBatchItems is the size of batches, and apiImportItems that of imports.
const (
	apiBatchItems  = 100
	apiImportItems = 1000
)

// subject is a random item of the corpus, and one of its tags.
type subject struct {
	ctx            context.Context
	random         *rand.Rand
	id, tag, tagID string
}

func (s subject) itemPath() string { return "/v1/content/" + s.id }

// about makes an operation of a request that concerns a subject.
func (r *apiRunner) about(name string, spell func(subject) request) apiOperation {
	return apiOperation{name: name, prepare: func(ctx context.Context, random *rand.Rand) (request, error) {
		item := random.Int32N(int32(r.config.Items))
		tags := r.corpus.TagsOf(item)
		tag, err := r.find(ctx, tags[random.IntN(len(tags))])
		return spell(subject{ctx, random, r.corpus.ItemID(item), r.corpus.TagName(tag.number), tag.id}), err
	}}
}

func slow(op apiOperation) apiOperation {
	op.slow = true
	return op
}

func errorOf[T any](_ T, err error) error { return err }

func (r *apiRunner) itemReads() []apiOperation {
	return []apiOperation{
		r.about("ready", func(s subject) request {
			return request{sdk: func() error { return r.client.Ready(s.ctx) }, http: "GET /readyz"}
		}),
		r.about("item", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Item(s.ctx, s.id)) }, http: "GET " + s.itemPath()}
		}),
		r.about("item-tags", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Tags(s.ctx, s.id)) }, http: "GET " + tagsPath(s.id), cli: []string{"tags", s.id}}
		}),
		r.about("tagging", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Tagging(s.ctx, s.id, s.tagID)) }, http: "GET " + tagsPath(s.id) + "/" + s.tagID}
		}),
		r.about("batch-get", func(s subject) request {
			ids := make([]string, apiBatchItems)
			for i := range ids {
				ids[i] = r.corpus.ItemID(s.random.Int32N(int32(r.config.Items)))
			}
			return request{sdk: func() error { return errorOf(r.client.Items(s.ctx, ids)) }, http: "POST /v1/batch/get", body: fields{"content_ids": ids}}
		}),
		slow(r.about("export", func(s subject) request {
			return request{sdk: func() error { return r.client.Export(s.ctx, io.Discard) }, http: "GET /v1/export", cli: []string{"export"}}
		})),
		r.about("export-matches", func(s subject) request {
			return request{
				sdk:  func() error { return r.client.ExportMatches(s.ctx, io.Discard, client.Query{Text: s.tag}, client.CSV) },
				http: "GET /v1/export?format=csv&q=" + s.tag, cli: []string{"export", "--format", "csv", s.tag},
			}
		}),
	}
}

// search makes an operation of a query. refine changes a search for the subject's tag, and returns the same change as parameters and flags.
func (r *apiRunner) search(name string, refine func(subject, *client.Query) (parameters, flags string)) apiOperation {
	return r.about(name, func(s subject) request {
		query := client.Query{Text: s.tag}
		parameters, flags := refine(s, &query)
		return request{
			sdk:  func() error { return errorOf(r.client.Search(s.ctx, query)) },
			http: "GET /v1/search?q=" + url.QueryEscape(query.Text) + parameters,
			cli:  append([]string{"search", query.Text, "--strong=" + strconv.FormatBool(query.Strong)}, strings.Fields(flags)...),
		}
	})
}

func (r *apiRunner) searches() []apiOperation {
	return []apiOperation{
		r.search("search", func(subject, *client.Query) (string, string) { return "", "" }),
		r.search("search-boolean", func(s subject, q *client.Query) (string, string) {
			name := func() string { return r.corpus.TagName(r.corpus.DrawTags(1, s.random)[0]) }
			q.Text = "(" + s.tag + " OR " + name() + ") AND NOT " + name()
			return "", ""
		}),
		r.search("search-strong", func(_ subject, q *client.Query) (string, string) {
			q.Strong = true
			return "&consistency=strong", ""
		}),
		r.search("search-1000", func(_ subject, q *client.Query) (string, string) {
			q.Limit = 1000
			return "&limit=1000", "--limit 1000"
		}),
		r.search("search-page-50", func(_ subject, q *client.Query) (string, string) {
			q.Page = "50"
			return "&page=50", "--page 50"
		}),
		r.search("search-scoped", func(s subject, q *client.Query) (string, string) {
			scope := workload.ScopeName(s.random.Int32N(workload.Scopes))
			q.Scopes = client.InScopes(scope)
			return "&scopes=" + scope, "--scopes " + scope
		}),
		r.search("related", func(_ subject, q *client.Query) (string, string) {
			q.Related = 10
			return "&related=10", "--related 10"
		}),
		r.about("count", func(s subject) request {
			return request{
				sdk:  func() error { return errorOf(r.client.Count(s.ctx, client.Query{Text: s.tag})) },
				http: "GET /v1/search?limit=0&count=true&q=" + s.tag, cli: []string{"search", s.tag, "--count", "--strong=false"},
			}
		}),
		r.about("tag-items", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Search(s.ctx, client.Query{TagID: s.tagID})) }, http: "GET /v1/tags/" + s.tagID + "/content"}
		}),
	}
}

func (r *apiRunner) tagReads() []apiOperation {
	const typed = 3
	return []apiOperation{
		r.about("tag", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Tag(s.ctx, s.tagID)) }, http: "GET /v1/tags/" + s.tagID}
		}),
		r.about("tag-by-name", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.TagByName(s.ctx, s.tag)) }, http: "GET /v1/tags?name=" + s.tag}
		}),
		r.about("list-tags", func(s subject) request {
			query := client.TagQuery{Prefix: s.tag[:typed]}
			return request{sdk: func() error { return errorOf(r.client.ListTags(s.ctx, query)) }, http: "GET /v1/tags?prefix=" + query.Prefix}
		}),
		r.about("popular", func(s subject) request {
			return request{sdk: func() error { return errorOf(r.client.Popular(s.ctx, client.PopularQuery{})) }, http: "GET /v1/tags/popular", cli: []string{"popular"}}
		}),
		r.about("autocomplete", func(s subject) request {
			query := client.AutocompleteQuery{Text: s.tag[:typed]}
			return request{
				sdk:  func() error { return errorOf(r.client.Autocomplete(s.ctx, query)) },
				http: "GET /v1/tags/autocomplete?q=" + query.Text, cli: []string{"complete", query.Text},
			}
		}),
		r.about("suggest", func(s subject) request {
			return request{
				sdk:  func() error { return errorOf(r.client.Suggest(s.ctx, client.SuggestQuery{ItemID: s.id})) },
				http: "POST /v1/suggest", body: fields{"content_id": s.id}, cli: []string{"suggest", "--item", s.id},
			}
		}),
	}
}
