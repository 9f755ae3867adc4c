package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

type tag struct {
	ID             string    `json:"id" format:"uuid"`
	Name           string    `json:"name"`
	NormalizedName string    `json:"normalized_name"`
	Count          uint64    `json:"count" doc:"How many items have the tag."`
	Synonyms       []string  `json:"synonyms"`
	CreatedBy      string    `json:"created_by"`
	CreatedAt      time.Time `json:"created_at"`
}

func tagOf(m *api.Tag) tag {
	return tag{
		ID: m.GetId(), Name: m.GetName(), NormalizedName: m.GetNormalizedName(), Count: m.GetCount(),
		Synonyms: m.GetSynonyms(), CreatedBy: m.GetCreatedBy(), CreatedAt: timeOf(m.GetCreatedAtUnixMs()),
	}
}

type nameInput struct {
	Name *string `json:"name"`
}

func (s *server) createTag(ctx context.Context, c *call, in *nameInput) (tag, error) {
	result, err := s.router.CreateTag(ctx, c.caller, &api.CreateTag{Name: *in.Name})
	if !result.GetCreated() {
		c.status = http.StatusOK
	}
	return tagOf(result.GetTag()), err
}

type getTagInput struct {
	Token       string `json:"token,omitzero" doc:"Count the write that returned this token."`
	Consistency string `json:"consistency,omitzero" enum:"strong" doc:"Count every acknowledged write."`
}

func (s *server) getTag(ctx context.Context, c *call, in *getTagInput) (tag, error) {
	freshness, err := freshnessOf(in.Token, in.Consistency)
	if err != nil {
		return tag{}, err
	}
	m, err := s.router.GetTag(ctx, c.caller, &api.GetTag{Id: c.tagID, Freshness: freshness})
	return tagOf(m), err
}

type listTagsInput struct {
	Name        *string  `json:"name,omitzero" doc:"Find the tag with this name, in any spelling."`
	Prefix      string   `json:"prefix,omitzero" doc:"List the tags whose names start with this."`
	Scopes      []string `json:"scopes,omitzero" doc:"Only the tags of items in these scopes, counted over those items."`
	Limit       int64    `json:"limit,omitzero" default:"20"`
	Page        page     `json:"page,omitzero"`
	Token       string   `json:"token,omitzero" doc:"Count the write that returned this token."`
	Consistency string   `json:"consistency,omitzero" enum:"strong" doc:"Count every acknowledged write."`
}

type tagPage struct {
	Tags     []tag  `json:"tags"`
	NextPage string `json:"next_page,omitzero" doc:"Absent on the last page."`
}

func (s *server) listTags(ctx context.Context, c *call, in *listTagsInput) (tagPage, error) {
	if in.Name != nil && in.Prefix != "" {
		return tagPage{}, invalid(`give "name" or "prefix", not both`)
	}
	freshness, err := freshnessOf(in.Token, in.Consistency)
	if err != nil {
		return tagPage{}, err
	}
	found, err := s.router.ListTags(ctx, c.caller, &api.ListTags{
		Name: in.Name, Prefix: in.Prefix, Scopes: optionalList(in.Scopes), Limit: in.Limit, Page: string(in.Page), Freshness: freshness,
	})
	return tagPage{Tags: convert(found.GetTags(), tagOf), NextPage: found.GetNextPage()}, err
}
