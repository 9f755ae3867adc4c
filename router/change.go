package router

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
)

// change is one item's write on its way from names to a result.
type change struct {
	// edit lacks its terms until the names below are resolved.
	edit              wire.Edit
	add, remove       []tagname.Name
	addIDs, removeIDs []string
	service, scope    *string
	offset            uint32 // of a new item, among those that take ordinals together

	slot place.Slot
	// A change is pending until it has one of these.
	invalid error
	result  *wire.EditResult
}

func (c *change) pending() bool { return c.invalid == nil && c.result == nil }

// bytes estimates the size of the edit in a log, for far less than it takes to work out.
func (c *change) bytes() int {
	e := &c.edit
	size := 32 + len(e.Id) + len(e.GetSnippet()) + len(e.EraseUser) + 4*(len(e.Add)+len(e.Remove)) + 12*len(e.Rewrites)
	for _, stamp := range e.Stamps {
		size += 12 + len(stamp.User)
	}
	return size
}

// rewrite makes the edit first replace numbers that an item may still hold, so that it sees the item as readers do.
func (c *change) rewrite(unswept []uint32, to uint32) {
	for _, from := range unswept {
		c.edit.Rewrites = append(c.edit.Rewrites, &wire.Edit_Rewrite{From: from, To: to})
	}
}

// Changes are reused, since an import makes millions.
var spareChanges = sync.Pool{New: func() any { return new(change) }}

// release is optional. The change must not be used again.
func (c *change) release() {
	clear(c.add)
	*c = change{add: c.add[:0], edit: wire.Edit{Add: c.edit.Add[:0]}}
	spareChanges.Put(c)
}

// parseChange checks a write by itself. A bad one yields a change that is invalid.
func parseChange(write *api.ItemWrite) *change {
	c := spareChanges.Get().(*change)
	c.service, c.scope, c.edit = write.Service, write.Scope, wire.Edit{
		Add: c.edit.Add,
		Id:  write.ContentId, Delete: write.Delete, Replace: write.Replace != nil, Snippet: write.Snippet,
		IfVersion: write.IfVersion, SourceVersion: write.SourceVersion,
		Create: write.Create || write.Service != nil || write.Scope != nil || write.Snippet != nil,
	}
	c.invalid = cmp.Or(
		checkItemID(write.ContentId),
		checkOptional("the service", write.Service, limits.LabelBytes),
		checkOptional("the scope", write.Scope, limits.LabelBytes),
		checkOptional("the snippet", write.Snippet, limits.SnippetBytes))
	if c.invalid == nil {
		c.invalid = c.parseTags(write)
	}
	return c
}

func (c *change) parseTags(write *api.ItemWrite) (err error) {
	if c.addIDs = write.AddTagIds; write.RemoveTagId != nil {
		c.removeIDs = []string{*write.RemoveTagId}
	}
	edits := len(write.Add)+len(write.Remove)+len(c.addIDs)+len(c.removeIDs) > 0
	switch {
	case len(c.addIDs) > limits.TagsPerItem:
		return tooManyTags(write.ContentId, uint64(len(c.addIDs)))
	case write.Delete && (edits || c.edit.Replace || c.edit.Create):
		return problem.New(problem.InvalidRequest, "a write that deletes an item cannot also change it")
	case c.edit.Replace && edits:
		return problem.New(problem.InvalidRequest, "a write that replaces an item's tags cannot also add or remove some")
	case c.edit.Replace:
		c.add, err = parseNames(c.add, write.ContentId, write.Replace.Values)
		return err
	}
	if c.add, err = parseNames(c.add, write.ContentId, write.Add); err != nil {
		return err
	}
	if c.remove, err = parseNames(nil, write.ContentId, write.Remove); err != nil {
		return err
	}
	for _, removed := range c.remove {
		if slices.ContainsFunc(c.add, func(added tagname.Name) bool { return added.Key == removed.Key }) {
			return problem.New(problem.InvalidRequest, "the tag %q is both added and removed", removed.Display)
		}
	}
	return nil
}

// refusal returns why a finished change was refused, or nil.
func (c *change) refusal() error {
	if c.invalid != nil {
		return c.invalid
	}
	switch c.result.Outcome {
	case wire.EditResult_VERSION_CONFLICT:
		return problem.New(problem.VersionConflict, "item %q is at version %d, not %d. It was not changed",
			c.edit.Id, c.result.Found, c.edit.GetIfVersion())
	case wire.EditResult_TOO_MANY_TAGS:
		return tooManyTags(c.edit.Id, c.result.Found)
	case wire.EditResult_ABANDONED:
		return problem.New(problem.OutcomeUnknown, "the request id is one that its sender has given up. The write may have been applied before")
	default:
		return nil
	}
}

func (c *change) applied() bool {
	return c.result != nil && c.result.Outcome == wire.EditResult_APPLIED
}
