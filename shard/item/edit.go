package item

import (
	"slices"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// creates reports whether the edit makes the item exist.
func creates(edit *wire.Edit) bool {
	return !edit.Delete && (edit.Create || edit.Replace || len(edit.Add) > 0)
}

// applyEdit changes item as the edit says, leaving its ordinal and version alone.
// Unless the outcome is APPLIED, the caller must discard the item.
func applyEdit(item *record.Record, edit *wire.Edit, now record.Stamp) (outcome wire.EditResult_Outcome, found uint64) {
	if edit.IfVersion != nil && *edit.IfVersion != item.Version {
		return wire.EditResult_VERSION_CONFLICT, item.Version
	}
	if edit.SourceVersion != nil {
		if *edit.SourceVersion < item.SourceVersion {
			return wire.EditResult_IGNORED, 0
		}
		item.SourceVersion = *edit.SourceVersion
	}
	if edit.Delete {
		*item = record.Record{Ordinal: item.Ordinal, Version: item.Version, SourceVersion: item.SourceVersion}
		return wire.EditResult_APPLIED, 0
	}
	item.Exists = item.Exists || creates(edit)
	if edit.Service != nil {
		item.Service = *edit.Service
	}
	if edit.Scope != nil {
		item.Scope = *edit.Scope
	}
	if edit.Snippet != nil {
		item.Snippet = *edit.Snippet
	}
	tidyTags(item, edit)
	editTags(item, edit, now)
	if len(item.Tags) > limits.TagsPerItem {
		return wire.EditResult_TOO_MANY_TAGS, uint64(len(item.Tags))
	}
	if len(edit.Add) > 0 {
		found = uint64(edit.Add[0])
	}
	return wire.EditResult_APPLIED, found
}

// tidyTags carries out merges, deletions and erasures. Of two tags that become one, the first stays.
func tidyTags(item *record.Record, edit *wire.Edit) {
	if len(edit.Rewrites) == 0 && edit.EraseUser == "" {
		return
	}
	kept := item.Tags[:0]
	for _, tag := range item.Tags {
		for _, rewrite := range edit.Rewrites {
			if tag.Term == rewrite.GetFrom() {
				tag.Term = rewrite.GetTo()
			}
		}
		if edit.EraseUser != "" && tag.User == edit.EraseUser {
			if tag.User = ""; edit.RemoveTheirs {
				continue
			}
		}
		if tag.Term != 0 && !slices.ContainsFunc(kept, func(other record.Tagging) bool { return other.Term == tag.Term }) {
			kept = append(kept, tag)
		}
	}
	item.Tags = kept
}

// editTags keeps the place and the stamp of every tag that stays.
func editTags(item *record.Record, edit *wire.Edit, now record.Stamp) {
	item.Tags = slices.DeleteFunc(item.Tags, func(tag record.Tagging) bool {
		return slices.Contains(edit.Remove, tag.Term) || edit.Replace && !slices.Contains(edit.Add, tag.Term)
	})
	for i, term := range edit.Add {
		if slices.ContainsFunc(item.Tags, func(tag record.Tagging) bool { return tag.Term == term }) {
			continue
		}
		added := record.Tagging{Term: term}
		switch {
		case i < len(edit.Stamps):
			added.Stamp = record.Stamp{User: edit.Stamps[i].GetUser(), AtUnixMs: edit.Stamps[i].GetAtUnixMs()}
		case !edit.Imported:
			added.Stamp = now
		}
		item.Tags = append(item.Tags, added)
	}
}
