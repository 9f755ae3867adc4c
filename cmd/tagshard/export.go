package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [QUERY...]",
		Short: "Write items as JSON Lines or CSV",
		Long: `Write a namespace's items to standard output, oldest first: all of them, or those that match a query.
Importing the result gives the same items, order, authors and times.

CSV has one tagging a row. A cell that a spreadsheet would run as a formula
starts with an apostrophe, which import takes off again.`,
		Example: `  tagshard export > items.jsonl
  tagshard export --format csv 'bug AND NOT wontfix' > bugs.csv
  tagshard export --namespace staging | tagshard import - --namespace copy`,
		GroupID: groupData,
	}
	var query client.Query
	format := client.JSONLines
	registerChoice(cmd, &format, "format", "what to write", client.JSONLines, client.CSV)
	cmd.Flags().StringVar(&query.Service, "service", "", "only items of the service with this `NAME`")
	registerScopes(cmd.Flags(), &query.Scopes)
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		if query.Text = strings.Join(args, " "); query.Text != "" {
			if err := checkExportQuery(cmd, c, out, query); err != nil {
				return err
			}
		}
		if out.aligns {
			return c.ExportMatches(cmd.Context(), &rowWriter{out: out}, query, format)
		}
		bar := newProgress(out.stderr, "exporting", -1)
		defer bar.erase()
		return c.ExportMatches(cmd.Context(), io.MultiWriter(out.stdout, bar), query, format)
	})
}

// checkExportQuery keeps "tagshard export backup.csv" from passing for a saved file.
func checkExportQuery(cmd *cobra.Command, c *client.Client, out *output, query client.Query) error {
	query.Limit, query.Strong = 1, true
	page, err := c.Search(cmd.Context(), query)
	if err != nil {
		return err
	}
	if len(page.Items) == 0 && len(page.UnknownTags) > 0 {
		err := fmt.Errorf("nothing matches, and there is no tag named %q", page.UnknownTags[0])
		return withHint(err, "The arguments of export are a query. To name a file, write > FILE.")
	}
	noteUnknownTags(out, page)
	return nil
}
