package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
)

// actionRoutes are named for what they do, and know tags by id. None takes
// scopes, so they can afford to ignore unknown fields and nulls.
func (s *server) actionRoutes() []route {
	routes := []route{
		jsonRoute(auth.Write, "POST", "/createTag", "Create tag action", s.createTagAction),
		jsonRoute(auth.ManageTags, "POST", "/updateTag", "Update tag action", s.updateTagAction),
		jsonRoute(auth.ManageTags, "POST", "/deleteTag", "Delete tag action", s.deleteTagAction, http.StatusNoContent),
		jsonRoute(auth.Write, "POST", "/attachTag", "Attach tags action", s.attachTagAction),
		jsonRoute(auth.Read, "POST", "/searchItemsByTags", "Search items by tags action", s.searchAction),
		jsonRoute(auth.Read, "POST", "/suggestTags", "Suggest tags action", s.suggestAction),
		jsonRoute(auth.Read, "GET", "/tags/popular", "List popular tags action", s.popularAction),
	}
	for i := range routes {
		routes[i].lenient = true
	}
	return routes
}

// identifier is a user's or an item's id, which many callers keep as a number.
type identifier string

func (id *identifier) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	// 1.0 and 1e3 have no one spelling as digits.
	if whole := token.Kind() == '0' && !strings.ContainsAny(token.String(), ".eE"); !whole && token.Kind() != '"' {
		return invalid("%s must be a string or a whole number", describePlace(decoder.StackPointer()))
	}
	*id = identifier(token.String())
	return nil
}

func (identifier) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeInteger}}}
}

// actor is the caller, with the body's fields in place of the headers.
func (c *call) actor(user identifier, idempotencyKey string) router.Caller {
	caller := c.caller
	caller.User, caller.IdempotencyKey = cmp.Or(string(user), caller.User), cmp.Or(idempotencyKey, caller.IdempotencyKey)
	return caller
}

type createTagRequest struct {
	UserID         identifier `json:"userId,omitzero"`
	Tag            *string    `json:"tag"`
	IdempotencyKey string     `json:"idempotencyKey,omitzero"`
}

type tagResponse struct {
	TagID string `json:"tagId"`
	Tag   string `json:"tag,omitzero" doc:"Only after an update: the normalized name."`
}

func (s *server) createTagAction(ctx context.Context, c *call, in *createTagRequest) (tagResponse, error) {
	result, err := s.router.CreateTag(ctx, c.actor(in.UserID, in.IdempotencyKey), &api.CreateTag{Name: *in.Tag})
	return tagResponse{TagID: result.GetTag().GetId()}, err
}

type updateTagRequest struct {
	UserID         identifier `json:"userId,omitzero"`
	TagID          *string    `json:"tagId"`
	Tag            *string    `json:"tag"`
	IdempotencyKey string     `json:"idempotencyKey,omitzero"`
}

func (s *server) updateTagAction(ctx context.Context, c *call, in *updateTagRequest) (tagResponse, error) {
	m, err := s.router.RenameTag(ctx, c.actor(in.UserID, in.IdempotencyKey), &api.RenameTag{Id: *in.TagID, Name: *in.Tag})
	return tagResponse{TagID: m.GetId(), Tag: m.GetNormalizedName()}, err
}

type deleteTagRequest struct {
	UserID         identifier `json:"userId,omitzero"`
	TagID          *string    `json:"tagId"`
	IdempotencyKey string     `json:"idempotencyKey,omitzero"`
}

func (s *server) deleteTagAction(ctx context.Context, c *call, in *deleteTagRequest) (noContent, error) {
	_, err := s.router.DeleteTag(ctx, c.actor(in.UserID, in.IdempotencyKey), &api.DeleteTag{Id: *in.TagID})
	return noContent{}, err
}

type attachTagRequest struct {
	UserID         identifier  `json:"userId,omitzero"`
	ItemID         *identifier `json:"itemId"`
	TagIDs         []string    `json:"tagIds"`
	IdempotencyKey string      `json:"idempotencyKey,omitzero"`
}

type attachTagResponse struct {
	ItemID string   `json:"itemId"`
	TagIDs []string `json:"tagIds" doc:"All of the item's tags."`
}

func (s *server) attachTagAction(ctx context.Context, c *call, in *attachTagRequest) (attachTagResponse, error) {
	write := &api.ItemWrite{ContentId: string(*in.ItemID), AddTagIds: in.TagIDs}
	result, err := s.router.WriteItem(ctx, c.actor(in.UserID, in.IdempotencyKey), write)
	return attachTagResponse{ItemID: write.ContentId, TagIDs: convert(result.GetItem().Tags(), (*api.TagRef).GetId)}, err
}

type searchRequest struct {
	UserID identifier `json:"userId,omitzero"`
	TagIDs []string   `json:"tagIds"`
	Page   *page      `json:"page,omitzero"`
}

type searchResponse struct {
	ItemIDs  []string `json:"itemIds" doc:"Items with all the tags, newest first."`
	NextPage string   `json:"nextPage,omitzero" doc:"Absent on the last page."`
}

func (s *server) searchAction(ctx context.Context, c *call, in *searchRequest) (searchResponse, error) {
	search := &api.Search{AllTagIds: in.TagIDs, Limit: new(int64(limits.PageSize)), Freshness: &api.Freshness{Strong: true}}
	if in.Page != nil {
		search.Page = string(*in.Page)
	}
	result, err := s.searchInTurn(ctx, c.actor(in.UserID, ""), search)
	return searchResponse{ItemIDs: api.UnpackHits(result, func(m api.Hit) string { return m.ContentID }), NextPage: result.GetNextPage()}, err
}

type suggestRequest struct {
	UserID identifier  `json:"userId,omitzero"`
	ItemID *identifier `json:"itemId"`
	Prefix string      `json:"prefix,omitzero"`
}

type tagsResponse struct {
	TagIDs []string `json:"tagIds" doc:"Best first."`
}

// suggestAction is strong, as popularAction is, since these routes hand out no tokens.
func (s *server) suggestAction(ctx context.Context, c *call, in *suggestRequest) (tagsResponse, error) {
	suggest := &api.Suggest{ContentId: string(*in.ItemID), Prefix: in.Prefix, Freshness: &api.Freshness{Strong: true}}
	found, err := s.router.Suggest(ctx, c.actor(in.UserID, ""), suggest)
	return tagsResponse{TagIDs: convert(found.GetTags(), (*api.Suggestions_Suggestion).GetId)}, err
}

func (s *server) popularAction(ctx context.Context, c *call, _ *noInput) (tagsResponse, error) {
	found, err := s.router.Popular(ctx, c.caller, &api.Popular{Freshness: &api.Freshness{Strong: true}})
	return tagsResponse{TagIDs: convert(found.GetTags(), (*api.TagCount).GetId)}, err
}
