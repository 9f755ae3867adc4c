package httpapi

import (
	"context"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
)

type searchInput struct {
	Q           string   `json:"q,omitzero" example:"bug AND (ui OR \"dark mode\") -wontfix"`
	All         []string `json:"all,omitzero" doc:"Literal names; an item needs every one."`
	Any         []string `json:"any,omitzero" doc:"Literal names; an item needs one. Empty matches nothing."`
	None        []string `json:"none,omitzero" doc:"Literal names; an item may have none."`
	Service     string   `json:"service,omitzero"`
	Scopes      []string `json:"scopes,omitzero" doc:"The scopes the caller may see. Empty matches nothing."`
	Limit       *int64   `json:"limit,omitzero" default:"20" doc:"Zero suits a count."`
	Page        page     `json:"page,omitzero"`
	Count       bool     `json:"count,omitzero" doc:"Also return the exact total."`
	Related     int64    `json:"related,omitzero" doc:"Also return this many of the tags most frequent among the matches."`
	Token       string   `json:"token,omitzero" doc:"Include the write that returned this token."`
	Consistency string   `json:"consistency,omitzero" enum:"strong" doc:"Include every acknowledged write."`
}

type searchPage struct {
	Tag          string     `json:"tag,omitzero" doc:"The name of the tag in the path, if there is one."`
	ContentItems []hit      `json:"content_items" doc:"Newest first."`
	NextPage     string     `json:"next_page,omitzero" doc:"Absent on the last page."`
	Count        *uint64    `json:"count,omitzero" doc:"Absent unless asked for."`
	Related      []tagCount `json:"related,omitzero" doc:"Absent unless asked for."`
	UnknownTags  []string   `json:"unknown_tags,omitzero" doc:"Absent with scopes."`
}

type hit struct {
	ContentID string `json:"content_id"`
	Service   string `json:"service"`
	Snippet   string `json:"snippet"`
}

func (s *server) searchInTurn(ctx context.Context, caller router.Caller, search *api.Search) (*api.SearchResult, error) {
	endTurn, err := s.pool.AwaitTurn(ctx, search.GetLimit())
	if err != nil {
		return nil, err
	}
	defer endTurn()
	return s.router.Search(ctx, caller, search)
}

func (s *server) search(ctx context.Context, c *call, in *searchInput) (searchPage, error) {
	return s.searchWithin(ctx, c, in, nil)
}

func (s *server) listTagged(ctx context.Context, c *call, in *searchInput) (searchPage, error) {
	return s.searchWithin(ctx, c, in, &c.tagID)
}

// searchWithin searches the items that have a tag, or all items if tagID is nil.
func (s *server) searchWithin(ctx context.Context, c *call, in *searchInput, tagID *string) (searchPage, error) {
	freshness, err := freshnessOf(in.Token, in.Consistency)
	if err != nil {
		return searchPage{}, err
	}
	result, err := s.searchInTurn(ctx, c.caller, &api.Search{
		Q: in.Q, All: in.All, Any: optionalList(in.Any), None: in.None, TagId: tagID,
		Service: in.Service, Scopes: optionalList(in.Scopes),
		Limit: in.Limit, Page: string(in.Page), Count: in.Count, Related: in.Related, Freshness: freshness,
	})
	if err != nil {
		return searchPage{}, err
	}
	out := searchPage{Tag: result.TagName, NextPage: result.NextPage}
	out.ContentItems = api.UnpackHits(result, func(m api.Hit) hit { return hit(m) })
	if in.Count {
		out.Count = &result.Count
	}
	if in.Related > 0 {
		out.Related = convert(result.Related, tagCountOf)
	}
	if in.Scopes == nil {
		out.UnknownTags = append([]string{}, result.UnknownTags...)
	}
	return out, nil
}

func freshnessOf(token, consistency string) (*api.Freshness, error) {
	strong := consistency == "strong"
	if !strong && consistency != "" {
		return nil, invalid(`consistency must be "strong" or left out, not %s`, excerpt.Quote(consistency))
	}
	return &api.Freshness{Token: token, Strong: strong}, nil
}

// page is a cursor or a page number. In JSON the number needs no quotes.
type page string

func (p *page) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if kind := token.Kind(); kind != '"' && kind != '0' {
		return problem.New(problem.InvalidPage, "page must be a next_page string or a page number; leave it out for the first page")
	}
	*p = page(token.String())
	return nil
}

func (page) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{
		Description: "The last next_page, or a page number from 1.",
		AnyOf:       []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeInteger}},
	}
}
