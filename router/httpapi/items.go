package httpapi

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
)

// Item is an item in an answer. It is exported because huma describes only
// those embedded structs that are.
type Item struct {
	ContentID string   `json:"content_id"`
	Service   string   `json:"service"`
	Scope     string   `json:"scope"`
	Snippet   string   `json:"snippet"`
	Version   uint64   `json:"version"`
	Tags      []tagRef `json:"tags" doc:"In the order attached."`
}

type tagRef struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func itemOf(m *api.Item) Item {
	return Item{
		ContentID: m.GetContentId(), Service: m.GetService(), Scope: m.GetScope(), Snippet: m.GetSnippet(),
		Version: m.GetVersion(),
		Tags:    api.UnpackTags(m, func(id, name string) tagRef { return tagRef{ID: id, Name: name} }),
	}
}

type writtenItem struct {
	Item
	Token   string `json:"token" doc:"Makes a search include this write."`
	Applied bool   `json:"applied" doc:"False if source_version was older than the item's."`
}

// write applies a change to the item in the path.
func (s *server) write(ctx context.Context, c *call, change *api.ItemWrite) (writtenItem, error) {
	change.ContentId = c.itemID
	result, err := s.router.WriteItem(ctx, c.caller, change)
	return writtenItem{Item: itemOf(result.GetItem()), Token: result.GetToken(), Applied: result.GetApplied()}, err
}

// optionalList keeps the difference between an absent list, which is nil, and an empty one.
func optionalList(list []string) *api.Strings {
	if list == nil {
		return nil
	}
	return &api.Strings{Values: list}
}

func (s *server) getItem(ctx context.Context, c *call, _ *noInput) (Item, error) {
	item, err := s.router.GetItem(ctx, c.caller, &api.GetItem{ContentId: c.itemID})
	if err == nil && !item.GetExists() {
		err = problem.New(problem.NotFound, "no item has the id %s", excerpt.Quote(c.itemID))
	}
	return itemOf(item), err
}

type putItemInput struct {
	Service       *string  `json:"service,omitzero"`
	Scope         *string  `json:"scope,omitzero"`
	Snippet       *string  `json:"snippet,omitzero"`
	TagNames      []string `json:"tag_names,omitzero" doc:"Replaces the item's tags."`
	IfVersion     *uint64  `json:"if_version,omitzero"`
	SourceVersion *uint64  `json:"source_version,omitzero"`
}

func (s *server) putItem(ctx context.Context, c *call, in *putItemInput) (writtenItem, error) {
	return s.write(ctx, c, &api.ItemWrite{
		Create: true, Service: in.Service, Scope: in.Scope, Snippet: in.Snippet, Replace: optionalList(in.TagNames),
		IfVersion: in.IfVersion, SourceVersion: in.SourceVersion,
	})
}

type deleteItemInput struct {
	IfVersion     *uint64 `json:"if_version,omitzero"`
	SourceVersion *uint64 `json:"source_version,omitzero"`
}

type deletion struct {
	Token   string `json:"token" doc:"Makes a search include this write."`
	Applied bool   `json:"applied" doc:"False if source_version was older than the item's."`
}

func (s *server) deleteItem(ctx context.Context, c *call, in *deleteItemInput) (deletion, error) {
	written, err := s.write(ctx, c, &api.ItemWrite{Delete: true, IfVersion: in.IfVersion, SourceVersion: in.SourceVersion})
	return deletion{Token: written.Token, Applied: written.Applied}, err
}
