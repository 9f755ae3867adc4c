package httpapi

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

func (s *server) getItemTags(ctx context.Context, c *call, _ *noInput) (Item, error) {
	item, err := s.router.GetItem(ctx, c.caller, &api.GetItem{ContentId: c.itemID})
	return itemOf(item), err
}

type attachInput struct {
	TagName   *string  `json:"tag_name,omitzero" doc:"Give this or tag_names."`
	TagNames  []string `json:"tag_names,omitzero"`
	IfVersion *uint64  `json:"if_version,omitzero"`
}

type attachment struct {
	Item
	Token      string `json:"token" doc:"Makes a search include this write."`
	Applied    bool   `json:"applied"`
	TagID      string `json:"tag_id,omitzero" doc:"Only for tag_name."`
	Name       string `json:"name,omitzero" doc:"Only for tag_name: the tag's display name."`
	EntityLink string `json:"entity_link,omitzero" doc:"Only for tag_name: the path of this tagging."`
}

func (s *server) attachTags(ctx context.Context, c *call, in *attachInput) (attachment, error) {
	single := in.TagName != nil
	if single == (in.TagNames != nil) {
		return attachment{}, invalid(`the body needs exactly one of "tag_name" and "tag_names"`)
	}
	names := in.TagNames
	if single {
		names = []string{*in.TagName}
	}
	result, err := s.router.WriteItem(ctx, c.caller, &api.ItemWrite{ContentId: c.itemID, Add: names, IfVersion: in.IfVersion})
	out := attachment{Item: itemOf(result.GetItem()), Token: result.GetToken(), Applied: result.GetApplied()}
	if single {
		out.TagID, out.Name = result.GetAdded().GetId(), result.GetAdded().GetName()
		out.EntityLink = "/v1/content/" + escapeSegment(c.itemID) + "/tags/" + out.TagID
	}
	return out, err
}

type replaceInput struct {
	TagNames      []string `json:"tag_names"`
	IfVersion     *uint64  `json:"if_version,omitzero"`
	SourceVersion *uint64  `json:"source_version,omitzero"`
}

func (s *server) replaceTags(ctx context.Context, c *call, in *replaceInput) (writtenItem, error) {
	return s.write(ctx, c, &api.ItemWrite{
		Replace: &api.Strings{Values: in.TagNames}, IfVersion: in.IfVersion, SourceVersion: in.SourceVersion,
	})
}

type changeInput struct {
	Add       []string `json:"add,omitzero"`
	Remove    []string `json:"remove,omitzero"`
	IfVersion *uint64  `json:"if_version,omitzero"`
}

func (s *server) changeTags(ctx context.Context, c *call, in *changeInput) (writtenItem, error) {
	return s.write(ctx, c, &api.ItemWrite{Add: in.Add, Remove: in.Remove, IfVersion: in.IfVersion})
}

type tagging struct {
	ContentID string    `json:"content_id"`
	TagID     string    `json:"tag_id"`
	Name      string    `json:"name"`
	User      string    `json:"user" doc:"Who attached the tag, or empty."`
	At        time.Time `json:"at,omitzero" doc:"Absent if imported without a time."`
}

func (s *server) getTagging(ctx context.Context, c *call, _ *noInput) (tagging, error) {
	m, err := s.router.GetTagging(ctx, c.caller, &api.GetTagging{ContentId: c.itemID, TagId: c.tagID})
	return tagging{
		ContentID: m.GetContentId(), TagID: m.GetTag().GetId(), Name: m.GetTag().GetName(),
		User: m.GetUser(), At: timeOf(m.GetAtUnixMs()),
	}, err
}

type detachInput struct {
	IfVersion *uint64 `json:"if_version,omitzero"`
}

func (s *server) detachTag(ctx context.Context, c *call, in *detachInput) (writtenItem, error) {
	return s.write(ctx, c, &api.ItemWrite{RemoveTagId: &c.tagID, IfVersion: in.IfVersion})
}
