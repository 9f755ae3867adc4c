package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/node/hot"
)

// placementJSON is a tag's placement as the HTTP API has it.
type placementJSON struct {
	ID              string  `json:"id"`
	Name            string  `json:"name"`
	Count           int64   `json:"count"`
	WritesPerSecond float64 `json:"writes_per_second"`
	Split           bool    `json:"split"`
	Groups          []int   `json:"groups"`
}

func newHotCommands() []*cobra.Command {
	return []*cobra.Command{
		newHotCommand(),
		withTagPlacement(&cobra.Command{
			Use: "split TAG", Short: "Spread a tag's searches over the groups of its items",
			Long:    "Split a tag ahead of its thresholds. It stays split until it has been hot and cooled.",
			Example: "  tagshard admin split launch-day",
		}, (*client.Client).SplitTag),
		withTagPlacement(&cobra.Command{
			Use: "unsplit TAG", Short: "Gather a split tag in one group again",
			Long:    "Gather a split tag in one group again. If it is hot, it stays whole until it has cooled.",
			Example: "  tagshard admin unsplit launch-day",
		}, (*client.Client).UnsplitTag),
	}
}

func newHotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "hot [TAG]", Short: "List the busiest and the split tags, or show one, with the groups that serve them",
		Example: "  tagshard admin hot\n  tagshard admin hot bug", Args: expect(0, 1, "at most one tag's name"),
	}
	limit := cmd.Flags().Int("limit", 20, "the most tags to list")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		if len(args) == 1 {
			return placeTag(cmd.Context(), c, out, args[0], (*client.Client).TagPlacement)
		}
		tags, err := c.HotTags(cmd.Context(), *limit)
		if err != nil {
			return err
		}
		return printPlacements(out, map[string]any{"tags": convert(tags, func(tag client.Placement) placementJSON { return placementJSON(tag) })}, tags...)
	})
}

type placer func(*client.Client, context.Context, string) (client.Placement, error)

func withTagPlacement(cmd *cobra.Command, place placer) *cobra.Command {
	cmd.Args = expect(1, 1, "one tag's name")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		return placeTag(cmd.Context(), c, out, args[0], place)
	})
}

func placeTag(ctx context.Context, c *client.Client, out *output, name string, place placer) error {
	tag, err := c.TagByName(ctx, name)
	if err != nil {
		return err
	}
	placement, err := place(c, ctx, tag.ID)
	if err != nil {
		return err
	}
	return printPlacements(out, placementJSON(placement), placement)
}

func printPlacements(out *output, document any, tags ...client.Placement) error {
	if out.json {
		return out.document(document)
	}
	rows := [][]string{{"TAG", "ITEMS", "WRITES/S", "SPLIT", "GROUPS"}}
	for _, tag := range tags {
		split := map[bool]string{true: "yes", false: "no"}[tag.Split]
		rows = append(rows, []string{tag.Name, fmt.Sprint(tag.Count), fmt.Sprint(tag.WritesPerSecond), split, strings.Join(convert(tag.Groups, strconv.Itoa), ",")})
	}
	out.table(rows)
	return nil
}

// registerThresholds adds the flags that say when a tag is hot.
func registerThresholds(cmd *cobra.Command, thresholds *hot.Thresholds) {
	cmd.Flags().Uint64Var(&thresholds.Items, "split-items", hot.DefaultItems, "split a tag that is on `N` items or more")
	cmd.Flags().Uint64Var(&thresholds.WritesPerSecond, "split-rate", hot.DefaultWritesPerSecond, "split a tag that takes `N` writes a second for 10 s")
}
