package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/cmd/tagshard/synonyms"
)

func newSynonymCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "synonym", Short: "Give a tag another name, or take one away", GroupID: groupManage}
	return withSubcommands(cmd, newAddSynonymCommand(), newRemoveSynonymCommand())
}

func newAddSynonymCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add SYNONYM TAG",
		Short:   "Make a name stand for a tag",
		Example: `  tagshard synonym add js javascript`,
		Args:    expect(2, 2, "a synonym and the name of its tag"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		tag, err := c.TagByName(cmd.Context(), args[1])
		if err != nil {
			return err
		}
		if tag, err = c.AddSynonym(cmd.Context(), tag.ID, args[0]); err != nil {
			return err
		}
		return out.outcome(tagDocument(tag), "%q now stands for %q.", args[0], tag.Name)
	})
}

func newRemoveSynonymCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove SYNONYM",
		Short:   "Free a synonym; its tag stays on every item",
		Example: `  tagshard synonym remove js`,
		Args:    expect(1, 1, "one synonym"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		tag, err := c.TagByName(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if tag, err = c.RemoveSynonym(cmd.Context(), tag.ID, args[0]); err != nil {
			return err
		}
		return out.outcome(tagDocument(tag), "%q no longer stands for %q.", args[0], tag.Name)
	})
}

func newSynonymsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "synonyms FILE",
		Short: "Load synonyms from a CSV file",
		Long: `Load synonyms from a CSV file, or from standard input if FILE is -.

A header names the columns, as "synonym,tag" or "SourceTagName,TargetTagName" do; others are ignored.
Without one, each row is a synonym and then its tag. Missing tags are created, and loading a
file twice changes nothing. Bad lines are listed, the rest are loaded, and the exit status is 1.`,
		Example: `  tagshard synonyms synonyms.csv
  tagshard synonyms synonyms.csv --merge`,
		GroupID: groupData,
		Args:    expect(1, 1, "one file, or - for standard input"),
	}
	merge := cmd.Flags().Bool("merge", false, "merge a synonym that is a tag of its own into its tag; this cannot be undone")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		name, input := "stdin", cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			name, input = args[0], file
		}
		file, err := synonyms.Read(input)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if !file.HasHeader {
			out.note("%s has no header, so each row is read as a synonym and then its tag.", name)
		}
		summary, err := synonyms.Load(cmd.Context(), c, file, *merge)
		if err != nil {
			return withHint(err, "Some lines may be loaded; loading them again changes nothing.")
		}
		return printLoaded(out, name, summary)
	})
}

func printLoaded(out *output, name string, summary synonyms.Summary) error {
	badLines := convert(summary.BadLines, func(bad synonyms.BadLine) map[string]any {
		out.note("%s line %d: %v", name, bad.Line, bad.Err)
		return map[string]any{"line": bad.Line, "detail": bad.Err.Error()}
	})
	document := map[string]any{
		"added": summary.Added, "merged": summary.Merged, "unchanged": summary.Unchanged,
		"tags_created": summary.TagsCreated, "failed": len(badLines), "errors": badLines,
	}
	err := out.outcome(document, "Added %s, created %s and merged %s; %s already held.",
		counted(summary.Added, "synonym"), counted(summary.TagsCreated, "tag"), counted(summary.Merged, "tag"), counted(summary.Unchanged, "line"))
	if err != nil || len(badLines) == 0 {
		return err
	}
	return fmt.Errorf("%s could not be loaded", counted(int64(len(badLines)), "line"))
}
