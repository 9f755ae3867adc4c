package client

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

// Merge describes a merge of two tags.
type Merge struct {
	// Tag is the one that remains, as it is after the merge.
	Tag Tag
	// SourceCount and TargetCount are each tag's items just before the merge.
	// MergedCount counts an item that had both once.
	SourceCount, TargetCount, MergedCount int64
	// JobID names the sweep that tidies up, which nothing needs to wait for. A preview has none.
	JobID string
}

// RenameTag gives a tag a new name and frees the old one. Another tag's name is [ErrNameInUse].
func (c *Client) RenameTag(ctx context.Context, id, name string, opts ...WriteOption) (Tag, error) {
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_RenameTag{RenameTag: &api.RenameTag{Id: id, Name: name}}}, opts)
	return tagFrom(result.GetTag()), err
}

// DeleteTag takes a tag off every item, and frees its names.
func (c *Client) DeleteTag(ctx context.Context, id string, opts ...WriteOption) error {
	_, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_DeleteTag{DeleteTag: &api.DeleteTag{Id: id}}}, opts)
	return err
}

// MergeTag folds the tag with this id into another. Its names and id keep resolving, to the other.
func (c *Client) MergeTag(ctx context.Context, id, into string, opts ...WriteOption) (Merge, error) {
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_MergeTag{MergeTag: &api.MergeTag{Id: id, Into: into}}}, opts)
	return mergeFrom(result.GetMerged()), err
}

// PreviewMerge returns what [Client.MergeTag] would, and changes nothing.
func (c *Client) PreviewMerge(ctx context.Context, id, into string) (Merge, error) {
	request := &api.MergeTag{Id: id, Into: into, DryRun: true}
	result, err := c.do(ctx, indexRead, &api.Call{Operation: &api.Call_MergeTag{MergeTag: request}})
	return mergeFrom(result.GetMerged()), err
}

// AddSynonym gives a tag another name. One that is another tag's is [ErrNameInUse]: merge the two instead.
func (c *Client) AddSynonym(ctx context.Context, id, name string, opts ...WriteOption) (Tag, error) {
	return c.changeSynonym(ctx, &api.ChangeSynonym{Id: id, Name: name}, opts)
}

// RemoveSynonym frees one of a tag's other names.
func (c *Client) RemoveSynonym(ctx context.Context, id, name string, opts ...WriteOption) (Tag, error) {
	return c.changeSynonym(ctx, &api.ChangeSynonym{Id: id, Name: name, Remove: true}, opts)
}

func (c *Client) changeSynonym(ctx context.Context, change *api.ChangeSynonym, opts []WriteOption) (Tag, error) {
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_ChangeSynonym{ChangeSynonym: change}}, opts)
	return tagFrom(result.GetTag()), err
}

// EraseUser starts a job that takes a user's id off all records in the namespace. Their taggings stay.
func (c *Client) EraseUser(ctx context.Context, user string, opts ...WriteOption) (Job, error) {
	return c.eraseUser(ctx, &api.EraseUser{User: user}, opts)
}

// EraseUserAndTaggings is [Client.EraseUser], but also detaches every tag that the user attached.
func (c *Client) EraseUserAndTaggings(ctx context.Context, user string, opts ...WriteOption) (Job, error) {
	return c.eraseUser(ctx, &api.EraseUser{User: user, RemoveTaggings: true}, opts)
}

func (c *Client) eraseUser(ctx context.Context, erase *api.EraseUser, opts []WriteOption) (Job, error) {
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_EraseUser{EraseUser: erase}}, opts)
	return jobFrom(result.GetJob()), err
}

func mergeFrom(m *api.MergeResult) Merge {
	return Merge{
		Tag: tagFrom(m.GetTag()), JobID: m.GetJob(),
		SourceCount: int64(m.GetSourceCount()), TargetCount: int64(m.GetTargetCount()), MergedCount: int64(m.GetMergedCount()),
	}
}
