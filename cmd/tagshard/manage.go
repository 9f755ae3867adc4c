package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/tagname"
)

// fullTagJSON is a tag as the HTTP API has it.
type fullTagJSON struct {
	ID             string    `json:"id"`
	Name           string    `json:"name"`
	NormalizedName string    `json:"normalized_name"`
	Count          int64     `json:"count"`
	Synonyms       []string  `json:"synonyms"`
	CreatedBy      string    `json:"created_by"`
	CreatedAt      time.Time `json:"created_at"`
}

func tagDocument(tag client.Tag) fullTagJSON {
	tag.Synonyms = orEmpty(tag.Synonyms)
	return fullTagJSON(tag)
}

// tagToChange refuses a synonym: whoever deletes "js" may not mean all of "javascript".
func tagToChange(ctx context.Context, c *client.Client, raw string) (client.Tag, error) {
	name, err := tagname.Parse(raw)
	if err != nil {
		return client.Tag{}, err
	}
	tag, err := c.TagByName(ctx, raw, client.Strong())
	if err == nil && tag.NormalizedName != name.Key {
		err = withHint(fmt.Errorf("%q is a synonym of %q", raw, tag.Name), `Give the tag's own name, or free this one with "tagshard synonym remove".`)
	}
	return tag, err
}

func newRenameCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rename OLD NEW",
		Short:   "Rename a tag on every item",
		Long:    "Rename a tag on every item, and free its old name. If NEW is another tag, use merge.",
		Example: `  tagshard rename darkmode "dark mode"`,
		GroupID: groupManage,
		Args:    expect(2, 2, "a tag's name and its new one"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		old, err := tagToChange(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		tag, err := c.RenameTag(cmd.Context(), old.ID, args[1])
		if err != nil {
			return err
		}
		return out.outcome(tagDocument(tag), "Renamed %q to %q.", old.Name, tag.Name)
	})
}

func newMergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge FROM INTO",
		Short: "Make two tags one",
		Long:  "Give the items of FROM the tag INTO instead, and keep FROM as a synonym. This cannot be undone.",
		Example: `  tagshard merge js javascript --dry-run
  tagshard merge js javascript`,
		GroupID: groupManage,
		Args:    expect(2, 2, "the names of two tags"),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "show the counts, and change nothing")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		from, err := tagToChange(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		into, err := c.TagByName(cmd.Context(), args[1], client.Strong())
		if err != nil {
			return err
		}
		var merge client.Merge
		verb := "Merged"
		if *dryRun {
			verb = "Would merge"
			merge, err = c.PreviewMerge(cmd.Context(), from.ID, into.ID)
		} else {
			merge, err = c.MergeTag(cmd.Context(), from.ID, into.ID)
		}
		if err != nil {
			return err
		}
		document := mergeJSON{tagDocument(merge.Tag), merge.SourceCount, merge.TargetCount, merge.MergedCount, *dryRun, merge.JobID}
		return out.outcome(document, "%s %q (%s) into %q (%s): %s in all.", verb,
			from.Name, counted(merge.SourceCount, "item"), into.Name, counted(merge.TargetCount, "item"), counted(merge.MergedCount, "item"))
	})
}

// mergeJSON is a merge as the HTTP API has it.
type mergeJSON struct {
	Tag         fullTagJSON `json:"tag"`
	SourceCount int64       `json:"source_count"`
	TargetCount int64       `json:"target_count"`
	MergedCount int64       `json:"merged_count"`
	DryRun      bool        `json:"dry_run"`
	Job         string      `json:"job,omitempty"`
}

func newDeleteTagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete-tag NAME",
		Short:   "Take a tag off every item",
		Long:    "Take a tag off every item, and free its name and synonyms. This cannot be undone.",
		Example: `  tagshard delete-tag obsolete`,
		GroupID: groupManage,
		Args:    expect(1, 1, "one tag's name"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		tag, err := tagToChange(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		if err := c.DeleteTag(cmd.Context(), tag.ID); err != nil {
			return err
		}
		return out.outcome(tagDocument(tag), "Deleted %q, which was on %s.", tag.Name, counted(tag.Count, "item"))
	})
}
