package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

func newTagCommand() *cobra.Command {
	return newEditCommand((*client.Client).Attach, &cobra.Command{
		Use:   "tag ITEM NAME...",
		Short: "Attach tags to an item",
		Long:  "Attach tags to an item, and print all its tags. The item and the tags are created as needed.",
		Example: `  tagshard tag PROJ-1 bug backend
  tagshard tag PROJ-2 "dark mode" --user alice`,
	})
}

func newUntagCommand() *cobra.Command {
	return newEditCommand((*client.Client).Detach, &cobra.Command{
		Use:     "untag ITEM NAME...",
		Short:   "Remove tags from an item",
		Long:    "Remove tags from an item, and print those that remain. Names that it does not have are ignored.",
		Example: `  tagshard untag PROJ-1 backend`,
	})
}

type editMethod func(*client.Client, context.Context, string, []string, ...client.WriteOption) (client.Written, error)

func newEditCommand(edit editMethod, cmd *cobra.Command) *cobra.Command {
	cmd.GroupID = groupTags
	cmd.Args = expect(2, -1, "an item and at least one tag name")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		written, err := edit(c, cmd.Context(), args[0], args[1:])
		if err != nil {
			return err
		}
		return printItem(out, written.Item, written.Token)
	})
}

func newTagsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tags ITEM",
		Short:   "List an item's tags",
		Long:    "List an item's tags, one a line, in the order attached. An unknown item has none.",
		Example: `  tagshard tags PROJ-1`,
		GroupID: groupTags,
		Args:    expect(1, 1, "one item"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		items, err := c.Items(cmd.Context(), args)
		if err != nil {
			return err
		}
		return printItem(out, items[0], "")
	})
}

// itemJSON is an item as the HTTP API has it.
type itemJSON struct {
	ID      string    `json:"content_id"`
	Service string    `json:"service"`
	Scope   string    `json:"scope"`
	Snippet string    `json:"snippet"`
	Version uint64    `json:"version"`
	Tags    []tagJSON `json:"tags"`
	Token   string    `json:"token,omitempty"`
}

type tagJSON struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func printItem(out *output, item client.Item, token string) error {
	if out.json {
		tags := make([]tagJSON, len(item.Tags))
		for i, tag := range item.Tags {
			tags[i] = tagJSON(tag)
		}
		return out.document(itemJSON{item.ID, item.Service, item.Scope, item.Snippet, item.Version, tags, token})
	}
	for _, tag := range item.Tags {
		out.row(tag.Name)
	}
	if len(item.Tags) == 0 {
		out.note("%q has no tags.", item.ID)
	}
	return nil
}
