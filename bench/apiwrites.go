package bench

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/tagshard/tagshard/client"
)

// fresh returns a name that the run has not used, for an item, a tag, a user or a namespace.
func (r *apiRunner) fresh() string {
	r.named++
	return "fresh-" + strconv.Itoa(r.named)
}

// scratch is a new item with a new tag, for a write to change or use up.
type scratch struct {
	subject
	// other is a tag of the corpus, which the item lacks.
	other client.TagRef
}

func (r *apiRunner) onScratch(name string, spell func(scratch) (request, error)) apiOperation {
	return apiOperation{name: name, prepare: func(ctx context.Context, random *rand.Rand) (request, error) {
		other, err := r.find(ctx, r.corpus.DrawTags(1, random)[0])
		if err != nil {
			return request{}, err
		}
		name := r.fresh()
		written, err := r.client.Attach(ctx, name, []string{name})
		if err != nil {
			return request{}, err
		}
		return spell(scratch{subject{ctx, random, name, name, written.Item.Tags[0].ID}, client.TagRef{ID: other.id, Name: r.corpus.TagName(other.number)}})
	}}
}

// change is onScratch for a request that needs no more preparation.
func (r *apiRunner) change(name string, spell func(scratch) request) apiOperation {
	return r.onScratch(name, func(s scratch) (request, error) { return spell(s), nil })
}

func (r *apiRunner) itemWrites() []apiOperation {
	return []apiOperation{
		r.about("put", func(s subject) request {
			id, names := r.fresh(), []string{s.tag}
			return request{
				sdk:  func() error { return errorOf(r.client.Put(s.ctx, id, client.Fields{Snippet: &s.id, Tags: names})) },
				http: "PUT /v1/content/" + id, body: fields{"snippet": s.id, "tag_names": names},
			}
		}),
		r.change("attach", func(s scratch) request {
			names := []string{s.other.Name}
			return request{
				sdk:  func() error { return errorOf(r.client.Attach(s.ctx, s.id, names)) },
				http: "POST " + tagsPath(s.id), body: fields{"tag_names": names}, cli: []string{"tag", s.id, s.other.Name},
			}
		}),
		r.change("detach", func(s scratch) request {
			return request{
				sdk:  func() error { return errorOf(r.client.Detach(s.ctx, s.id, []string{s.tag})) },
				http: "DELETE " + tagsPath(s.id) + "/" + s.tagID, cli: []string{"untag", s.id, s.tag},
			}
		}),
		r.change("set-tags", func(s scratch) request {
			names := []string{s.other.Name}
			return request{sdk: func() error { return errorOf(r.client.SetTags(s.ctx, s.id, names)) }, http: "PUT " + tagsPath(s.id), body: fields{"tag_names": names}}
		}),
		r.change("edit", func(s scratch) request {
			add, remove := []string{s.other.Name}, []string{s.tag}
			return request{sdk: func() error { return errorOf(r.client.Edit(s.ctx, s.id, add, remove)) }, http: "PATCH " + tagsPath(s.id), body: fields{"add": add, "remove": remove}}
		}),
		r.change("delete", func(s scratch) request {
			return request{sdk: func() error { return errorOf(r.client.Delete(s.ctx, s.id)) }, http: "DELETE " + s.itemPath()}
		}),
		r.about("batch", func(s subject) request {
			items, documents := make([]client.BatchItem, apiBatchItems), make([]fields, apiBatchItems)
			for i := range items {
				items[i] = client.BatchItem{ID: r.fresh(), Fields: client.Fields{Tags: []string{s.tag}}}
				documents[i] = fields{"content_id": items[i].ID, "tag_names": items[i].Tags}
			}
			return request{sdk: func() error { return errorOf(r.client.Batch(s.ctx, items)) }, http: "POST /v1/batch", body: fields{"items": documents}}
		}),
		r.about("import", func(s subject) request {
			var lines []byte
			for range apiImportItems {
				lines = fmt.Appendf(lines, "{\"content_id\":%q,\"tags\":[%q]}\n", r.fresh(), s.tag)
			}
			return request{
				sdk:  func() error { return errorOf(r.client.Import(s.ctx, bytes.NewReader(lines))) },
				http: "POST /v1/import", cli: []string{"import", "-"}, input: lines,
			}
		}),
	}
}

func (r *apiRunner) tagWrites() []apiOperation {
	return []apiOperation{
		r.about("create-tag", func(s subject) request {
			name := r.fresh()
			return request{http: "POST /v1/tags", body: fields{"name": name}, sdk: func() error {
				_, _, err := r.client.CreateTag(s.ctx, name)
				return err
			}}
		}),
		r.change("rename-tag", func(s scratch) request {
			name := r.fresh()
			return request{
				sdk:  func() error { return errorOf(r.client.RenameTag(s.ctx, s.tagID, name)) },
				http: "PATCH /v1/tags/" + s.tagID, body: fields{"name": name}, cli: []string{"rename", s.tag, name},
			}
		}),
		r.change("add-synonym", func(s scratch) request {
			name := r.fresh()
			return request{
				sdk:  func() error { return errorOf(r.client.AddSynonym(s.ctx, s.tagID, name)) },
				http: "POST /v1/tags/" + s.tagID + "/synonyms", body: fields{"name": name}, cli: []string{"synonym", "add", name, s.tag},
			}
		}),
		r.onScratch("remove-synonym", func(s scratch) (request, error) {
			name := r.fresh()
			return request{
				sdk:  func() error { return errorOf(r.client.RemoveSynonym(s.ctx, s.tagID, name)) },
				http: "DELETE /v1/tags/" + s.tagID + "/synonyms?name=" + name, cli: []string{"synonym", "remove", name},
			}, errorOf(r.client.AddSynonym(s.ctx, s.tagID, name))
		}),
		r.change("preview-merge", func(s scratch) request {
			return request{
				sdk:  func() error { return errorOf(r.client.PreviewMerge(s.ctx, s.tagID, s.other.ID)) },
				http: "POST /v1/tags/" + s.tagID + "/merge", body: fields{"into": s.other.ID, "dry_run": true}, cli: []string{"merge", s.tag, s.other.Name, "--dry-run"},
			}
		}),
		r.change("merge-tag", func(s scratch) request {
			return request{
				sdk:  func() error { return errorOf(r.client.MergeTag(s.ctx, s.tagID, s.other.ID)) },
				http: "POST /v1/tags/" + s.tagID + "/merge", body: fields{"into": s.other.ID}, cli: []string{"merge", s.tag, s.other.Name},
			}
		}),
		r.change("delete-tag", func(s scratch) request {
			return request{sdk: func() error { return r.client.DeleteTag(s.ctx, s.tagID) }, http: "DELETE /v1/tags/" + s.tagID, cli: []string{"delete-tag", s.tag}}
		}),
	}
}

// actionRoutes exist only in HTTP, and are named by their paths.
func (r *apiRunner) actionRoutes() []apiOperation {
	post := func(path string, body func(scratch) fields) apiOperation {
		return r.change(path, func(s scratch) request { return request{http: "POST " + path, body: body(s)} })
	}
	return []apiOperation{
		post("/createTag", func(scratch) fields { return fields{"tag": r.fresh()} }),
		post("/updateTag", func(s scratch) fields { return fields{"tagId": s.tagID, "tag": r.fresh()} }),
		post("/attachTag", func(s scratch) fields { return fields{"itemId": s.id, "tagIds": []string{s.other.ID}} }),
		post("/searchItemsByTags", func(s scratch) fields { return fields{"tagIds": []string{s.other.ID}} }),
		post("/suggestTags", func(s scratch) fields { return fields{"itemId": s.id} }),
		post("/deleteTag", func(s scratch) fields { return fields{"tagId": s.tagID} }),
		post("/createTinyUrl", func(s scratch) fields { return fields{"userId": s.id, "bigURL": r.freshURL()} }),
	}
}
