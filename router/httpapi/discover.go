package httpapi

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

type tagCount struct {
	ID    string `json:"id" format:"uuid"`
	Name  string `json:"name"`
	Count uint64 `json:"count"`
}

func tagCountOf(m *api.TagCount) tagCount { return tagCount{ID: m.Id, Name: m.Name, Count: m.Count} }

type tagCounts struct {
	Period string     `json:"period,omitzero" doc:"Only for popular tags."`
	Tags   []tagCount `json:"tags"`
}

func tagCountsOf(m *api.TagCounts) tagCounts {
	return tagCounts{Period: m.GetPeriod(), Tags: convert(m.GetTags(), tagCountOf)}
}

type popularInput struct {
	Period      string   `json:"period,omitzero" enum:"1h,24h,7d,30d,all" default:"24h"`
	Limit       int64    `json:"limit,omitzero"`
	Scopes      []string `json:"scopes,omitzero" doc:"The scopes the caller may see. Empty matches nothing."`
	Token       string   `json:"token,omitzero" doc:"Count the write that returned this token."`
	Consistency string   `json:"consistency,omitzero" enum:"strong" doc:"Count every acknowledged write."`
}

func (s *server) popular(ctx context.Context, c *call, in *popularInput) (tagCounts, error) {
	freshness, err := freshnessOf(in.Token, in.Consistency)
	if err != nil {
		return tagCounts{}, err
	}
	m, err := s.router.Popular(ctx, c.caller, &api.Popular{Period: in.Period, Limit: in.Limit, Scopes: optionalList(in.Scopes), Freshness: freshness})
	return tagCountsOf(m), err
}

type autocompleteInput struct {
	Q           string   `json:"q,omitzero" doc:"What has been typed so far."`
	Limit       int64    `json:"limit,omitzero"`
	Scopes      []string `json:"scopes,omitzero" doc:"The scopes the caller may see. Empty matches nothing."`
	Token       string   `json:"token,omitzero" doc:"Count the write that returned this token."`
	Consistency string   `json:"consistency,omitzero" enum:"strong" doc:"Count every acknowledged write."`
}

func (s *server) autocomplete(ctx context.Context, c *call, in *autocompleteInput) (tagCounts, error) {
	freshness, err := freshnessOf(in.Token, in.Consistency)
	if err != nil {
		return tagCounts{}, err
	}
	m, err := s.router.Autocomplete(ctx, c.caller, &api.Autocomplete{Q: in.Q, Limit: in.Limit, Scopes: optionalList(in.Scopes), Freshness: freshness})
	return tagCountsOf(m), err
}

type suggestInput struct {
	ContentID   string   `json:"content_id,omitzero" doc:"An item whose snippet and tags count as given."`
	Text        string   `json:"text,omitzero"`
	TagNames    []string `json:"tag_names,omitzero" doc:"The tags already chosen."`
	Prefix      string   `json:"prefix,omitzero" doc:"Only tags whose name or synonym starts with this."`
	Limit       int64    `json:"limit,omitzero"`
	Scopes      []string `json:"scopes,omitzero" doc:"The scopes the caller may see. Empty matches nothing."`
	Token       string   `json:"token,omitzero" doc:"Include the write that returned this token."`
	Consistency string   `json:"consistency,omitzero" enum:"strong" doc:"Include every acknowledged write."`
}

type suggestions struct {
	Tags []suggestion `json:"tags" doc:"Best first."`
}

type suggestion struct {
	ID    string  `json:"id" format:"uuid"`
	Name  string  `json:"name"`
	Score float64 `json:"score"`
}

func (s *server) suggest(ctx context.Context, c *call, in *suggestInput) (suggestions, error) {
	freshness, err := freshnessOf(in.Token, in.Consistency)
	if err != nil {
		return suggestions{}, err
	}
	found, err := s.router.Suggest(ctx, c.caller, &api.Suggest{
		ContentId: in.ContentID, Text: in.Text, TagNames: in.TagNames, Prefix: in.Prefix,
		Limit: in.Limit, Scopes: optionalList(in.Scopes), Freshness: freshness,
	})
	return suggestions{Tags: convert(found.GetTags(), func(m *api.Suggestions_Suggestion) suggestion {
		return suggestion{ID: m.Id, Name: m.Name, Score: m.Score}
	})}, err
}
