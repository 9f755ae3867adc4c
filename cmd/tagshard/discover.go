package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/client"
)

const defaultTagsShown = 10

const scopesFlag = "scopes"

func registerScopes(flags *pflag.FlagSet, scopes *client.Scopes) {
	names := pflag.NewFlagSet("", pflag.ContinueOnError) // parses the list, and joins repeats
	list := names.StringSlice(scopesFlag, nil, "")
	flags.Func(scopesFlag, "only items in these scopes, as `SCOPE[,...]`; an empty list matches nothing", func(value string) error {
		err := names.Lookup(scopesFlag).Value.Set(value)
		*scopes = client.InScopes(*list...)
		return err
	})
}

func registerDiscovery(flags *pflag.FlagSet, limit *int, scopes *client.Scopes) {
	flags.IntVar(limit, "limit", defaultTagsShown, "the most tags to print")
	registerScopes(flags, scopes)
}

func newPopularCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "popular",
		Short: "List the most used tags, with their counts",
		Example: `  tagshard popular
  tagshard popular --period all --limit 50`,
		GroupID: groupTags,
		Args:    expect(0, 0, "no arguments"),
	}
	query := client.PopularQuery{Strong: true}
	cmd.Flags().StringVar(&query.Period, "period", "24h", "the `PERIOD` to count: 1h, 24h, 7d, 30d or all")
	registerDiscovery(cmd.Flags(), &query.Limit, &query.Scopes)
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		tags, err := c.Popular(cmd.Context(), query)
		if err != nil {
			return err
		}
		if out.json {
			return out.document(map[string]any{"period": query.Period, "tags": convert(tags, countDocument)})
		}
		if len(tags) == 0 && query.Period != "all" {
			out.note("Nothing was tagged in the last %s. Tags imported without a time show with --period all.", query.Period)
		}
		return printCounts(out, "tags", tags)
	})
}

func newCompleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "complete TEXT",
		Short:   "List the tags that someone may be typing, with their counts",
		Example: `  tagshard complete java`,
		GroupID: groupTags,
		Args:    expect(1, -1, "the start of a tag's name"),
	}
	query := client.AutocompleteQuery{Strong: true}
	registerDiscovery(cmd.Flags(), &query.Limit, &query.Scopes)
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		query.Text = strings.Join(args, " ")
		tags, err := c.Autocomplete(cmd.Context(), query)
		if err != nil {
			return err
		}
		return printCounts(out, "tags", tags)
	})
}

func newSuggestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suggest [TEXT...]",
		Short: "Suggest tags for a text or an item, with their scores",
		Example: `  tagshard suggest Login fails after a password reset
  tagshard suggest --item PROJ-1 --user alice
  tagshard suggest --tag python --tag pandas`,
		GroupID: groupTags,
	}
	query := client.SuggestQuery{Strong: true}
	flags := cmd.Flags()
	flags.StringVar(&query.ItemID, "item", "", "start from the snippet and tags of the item with this `ID`")
	flags.StringArrayVar(&query.Tags, "tag", nil, "the `NAME` of a tag already chosen; repeat it for more")
	flags.StringVar(&query.Prefix, "prefix", "", "only tags that start with this `TEXT`")
	registerDiscovery(flags, &query.Limit, &query.Scopes)
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		if query.Text = strings.Join(args, " "); query.Text == "" && query.ItemID == "" && query.Tags == nil {
			return errors.New("suggest needs a text, --item or --tag")
		}
		tags, err := c.Suggest(cmd.Context(), query)
		if err != nil {
			return err
		}
		if out.json {
			return out.document(map[string]any{"tags": convert(tags, func(s client.Suggestion) suggestionJSON { return suggestionJSON(s) })})
		}
		for _, tag := range tags {
			out.row(tag.Name, strconv.FormatFloat(tag.Score, 'f', 3, 64))
		}
		return nil
	})
}

type suggestionJSON struct {
	ID    string  `json:"id"`
	Name  string  `json:"name"`
	Score float64 `json:"score"`
}

type tagCountJSON struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

func countDocument(tag client.TagCount) tagCountJSON { return tagCountJSON(tag) }

// printCounts prints a tag a line or, as JSON, a list in the given field.
func printCounts(out *output, field string, tags []client.TagCount) error {
	if out.json {
		return out.document(map[string]any{field: convert(tags, countDocument)})
	}
	for _, tag := range tags {
		out.row(tag.Name, strconv.FormatInt(tag.Count, 10))
	}
	return nil
}
