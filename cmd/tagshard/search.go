package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/limits"
)

func newSearchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search [QUERY...]",
		Short: "Find items by their tags",
		Long: `Find items by their tags, newest first, and print each one's id, service and snippet.

The arguments are joined into one query; without any, every item matches.
Combine tags with AND, OR, NOT and brackets. Adjacent tags are ANDed, and -x is NOT x.
A name with spaces needs double quotes that survive the shell.`,
		Example: `  tagshard search bug backend
  tagshard search 'bug AND (ui OR "dark mode") AND NOT wontfix'
  tagshard search --count bug
  tagshard search --related 10 bug
  tagshard search --all bug | cut -f1
  tagshard search -- -wontfix bug`,
		GroupID: groupTags,
	}
	var query client.Query
	var all, count bool
	flags := cmd.Flags()
	flags.IntVar(&query.Limit, "limit", limits.DefaultPageSize, "items on a page, up to 1,000")
	flags.StringVar(&query.Page, "page", "", "the `PAGE` to show: a number from 1, or what the last search printed")
	flags.BoolVar(&all, "all", false, "print every page; with --json, one item a line")
	flags.BoolVar(&count, "count", false, "print only the number of matches")
	flags.StringVar(&query.Service, "service", "", "only items of the service with this `NAME`")
	registerScopes(flags, &query.Scopes)
	flags.IntVar(&query.Related, "related", 0, "print only the `N` tags most frequent among the matches, with their counts")
	flags.BoolVar(&query.Strong, "strong", true, "include every acknowledged write; --strong=false is cheaper, and may trail by milliseconds")
	flags.StringVar(&query.Token, "token", "", "with --strong=false, still include the write that returned this `TOKEN`")
	cmd.MarkFlagsMutuallyExclusive("all", "count", "related")

	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		query.Text = strings.Join(args, " ")
		switch {
		case query.Limit < 1:
			return withHint(errors.New("--limit must be at least 1"), "Use --all for every match, or --count for their number.")
		case count:
			return printCount(cmd.Context(), c, out, query)
		case query.Related != 0:
			return printRelated(cmd.Context(), c, out, query)
		case all && !flags.Changed("limit") && query.Page == "":
			query.Limit = limits.PageSize
		}
		return printMatches(cmd.Context(), c, out, query, all)
	})
}

// pageJSON is a page as the HTTP API has it.
type pageJSON struct {
	Items       []hitJSON `json:"content_items"`
	Next        string    `json:"next_page,omitempty"`
	UnknownTags []string  `json:"unknown_tags"`
}

type hitJSON struct {
	ID      string `json:"content_id"`
	Service string `json:"service"`
	Snippet string `json:"snippet"`
}

func printCount(ctx context.Context, c *client.Client, out *output, query client.Query) error {
	// Unlike Count, a search also says which names are unknown.
	query.Count, query.Limit, query.Page = true, 1, ""
	page, err := c.Search(ctx, query)
	if err != nil {
		return err
	}
	noteUnknownTags(out, page)
	if out.json {
		return out.document(map[string]int64{"count": page.Count})
	}
	out.row(strconv.FormatInt(page.Count, 10))
	return nil
}

func printRelated(ctx context.Context, c *client.Client, out *output, query client.Query) error {
	query.Limit, query.Page = 1, ""
	page, err := c.Search(ctx, query)
	if err != nil {
		return err
	}
	noteUnknownTags(out, page)
	return printCounts(out, "related", page.Related)
}

func printMatches(ctx context.Context, c *client.Client, out *output, query client.Query, all bool) error {
	page, err := c.Search(ctx, query)
	if err != nil {
		return err
	}
	if out.json && !all {
		hits := convert(page.Items, func(hit client.Hit) hitJSON { return hitJSON(hit) })
		return out.document(pageJSON{hits, page.Next, append([]string{}, page.UnknownTags...)})
	}
	noteUnknownTags(out, page)
	if len(page.Items) == 0 {
		out.note("No items match.")
	}
	for {
		if err := printHits(out, page.Items); err != nil || page.Next == "" {
			return err
		}
		if !all {
			out.note("There are more: add --page %s, or --all.", page.Next)
			return nil
		}
		query.Page = page.Next
		if page, err = c.Search(ctx, query); err != nil {
			return err
		}
	}
}

func printHits(out *output, hits []client.Hit) error {
	for _, hit := range hits {
		if !out.json {
			out.row(hit.ID, hit.Service, hit.Snippet)
		} else if err := out.document(hitJSON(hit)); err != nil {
			return err
		}
	}
	return out.flush()
}

func noteUnknownTags(out *output, page client.Page) {
	for _, name := range page.UnknownTags {
		out.note("There is no tag named %q.", name)
	}
}
