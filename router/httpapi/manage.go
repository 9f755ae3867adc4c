package httpapi

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
)

func (s *server) renameTag(ctx context.Context, c *call, in *nameInput) (tag, error) {
	m, err := s.router.RenameTag(ctx, c.caller, &api.RenameTag{Id: c.tagID, Name: *in.Name})
	return tagOf(m), err
}

func (s *server) deleteTag(ctx context.Context, c *call, _ *noInput) (noContent, error) {
	_, err := s.router.DeleteTag(ctx, c.caller, &api.DeleteTag{Id: c.tagID})
	return noContent{}, err
}

type mergeInput struct {
	Into   *string `json:"into" doc:"The id of the tag that remains."`
	DryRun bool    `json:"dry_run,omitzero" doc:"Only count."`
}

type mergeResult struct {
	Tag         tag    `json:"tag" doc:"The tag that remains, as it is after the merge."`
	SourceCount uint64 `json:"source_count"`
	TargetCount uint64 `json:"target_count"`
	MergedCount uint64 `json:"merged_count" doc:"Items with either tag."`
	DryRun      bool   `json:"dry_run"`
	Job         string `json:"job,omitzero" doc:"The sweep that tidies up, which nothing needs to wait for."`
}

func (s *server) mergeTag(ctx context.Context, c *call, in *mergeInput) (mergeResult, error) {
	m, err := s.router.MergeTag(ctx, c.caller, &api.MergeTag{Id: c.tagID, Into: *in.Into, DryRun: in.DryRun})
	return mergeResult{
		Tag: tagOf(m.GetTag()), DryRun: m.GetDryRun(), Job: m.GetJob(),
		SourceCount: m.GetSourceCount(), TargetCount: m.GetTargetCount(), MergedCount: m.GetMergedCount(),
	}, err
}

func (s *server) addSynonym(ctx context.Context, c *call, in *nameInput) (tag, error) {
	m, err := s.router.ChangeSynonym(ctx, c.caller, &api.ChangeSynonym{Id: c.tagID, Name: *in.Name})
	return tagOf(m), err
}

func (s *server) removeSynonym(ctx context.Context, c *call, in *nameInput) (tag, error) {
	m, err := s.router.ChangeSynonym(ctx, c.caller, &api.ChangeSynonym{Id: c.tagID, Name: *in.Name, Remove: true})
	return tagOf(m), err
}

type eraseUserInput struct {
	Taggings string `json:"taggings,omitzero" enum:"remove" doc:"Also detach the tags that the user attached."`
}

func (s *server) eraseUser(ctx context.Context, c *call, in *eraseUserInput) (startedJob, error) {
	remove := in.Taggings == "remove"
	if !remove && in.Taggings != "" {
		return startedJob{}, invalid(`taggings must be "remove" or left out, not %s`, excerpt.Quote(in.Taggings))
	}
	m, err := s.router.EraseUser(ctx, c.caller, &api.EraseUser{User: c.subject, RemoveTaggings: remove})
	return startedJob{Job: m.GetId()}, err
}
