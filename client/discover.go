package client

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

// TagCount is a tag, and the number of its items that a query covers.
type TagCount struct {
	ID    string
	Name  string
	Count int64
}

// PopularQuery selects the most used tags.
type PopularQuery struct {
	// Period is "1h", "24h", "7d", "30d" or "all". Empty means "24h".
	Period string
	// Limit is the most tags to return. Zero means the server's default.
	Limit int
	// Scopes, Strong and Token are as in [Query].
	Scopes Scopes
	Strong bool
	Token  string
}

// AutocompleteQuery is the start of a tag's name, as someone types it.
type AutocompleteQuery struct {
	Text string
	// Limit is the most tags to return. Zero means the server's default.
	Limit int
	// Scopes, Strong and Token are as in [Query].
	Scopes Scopes
	Strong bool
	Token  string
}

// SuggestQuery describes something to find tags for.
type SuggestQuery struct {
	// ItemID names an item whose snippet and tags add to Text and Tags.
	ItemID string
	Text   string
	// Tags are the names already chosen. None of them is suggested.
	Tags []string
	// Prefix keeps the tags whose name or synonym starts with it.
	Prefix string
	// Limit is the most tags to return. Zero means the server's default.
	Limit int
	// Scopes, Strong and Token are as in [Query].
	Scopes Scopes
	Strong bool
	Token  string
}

// Suggestion is a tag that may suit. Scores compare only within one answer.
type Suggestion struct {
	ID    string
	Name  string
	Score float64
}

// Popular returns the tags attached most in a period, most first.
func (c *Client) Popular(ctx context.Context, q PopularQuery) ([]TagCount, error) {
	request := &api.Popular{Period: q.Period, Limit: int64(q.Limit), Scopes: q.Scopes.names, Freshness: freshness(q.Strong, q.Token)}
	result, err := c.do(ctx, indexRead, &api.Call{Operation: &api.Call_Popular{Popular: request}})
	return convert(result.GetCounts().GetTags(), tagCountFrom), err
}

// Autocomplete returns the tags that someone may be typing, best first.
func (c *Client) Autocomplete(ctx context.Context, q AutocompleteQuery) ([]TagCount, error) {
	request := &api.Autocomplete{Q: q.Text, Limit: int64(q.Limit), Scopes: q.Scopes.names, Freshness: freshness(q.Strong, q.Token)}
	result, err := c.do(ctx, indexRead, &api.Call{Operation: &api.Call_Autocomplete{Autocomplete: request}})
	return convert(result.GetCounts().GetTags(), tagCountFrom), err
}

// Suggest returns tags that suit a text and its tags, best first. Made [WithUser], it heeds that user's habits too.
func (c *Client) Suggest(ctx context.Context, q SuggestQuery) ([]Suggestion, error) {
	request := &api.Suggest{
		ContentId: q.ItemID, Text: q.Text, TagNames: q.Tags, Prefix: q.Prefix,
		Limit: int64(q.Limit), Scopes: q.Scopes.names, Freshness: freshness(q.Strong, q.Token),
	}
	result, err := c.do(ctx, indexRead, &api.Call{Operation: &api.Call_Suggest{Suggest: request}})
	return convert(result.GetSuggestions().GetTags(), func(m *api.Suggestions_Suggestion) Suggestion {
		return Suggestion{ID: m.Id, Name: m.Name, Score: m.Score}
	}), err
}

func tagCountFrom(m *api.TagCount) TagCount {
	return TagCount{ID: m.Id, Name: m.Name, Count: int64(m.Count)}
}
