// Command tagshard runs a tag index, and talks to one.
//
// It holds only flags, wiring and presentation. Results go to stdout; progress,
// hints and logs go to stderr; text that users wrote is escaped before it
// reaches a terminal.
package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// The topics that help lists commands under.
const (
	groupServe  = "serve"
	groupTags   = "tags"
	groupManage = "manage"
	groupData   = "data"
	groupAdmin  = "admin"
)

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run executes one command line, and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		report(stderr, err)
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tagshard",
		Short: "A distributed tag index",
		Long: `tagshard attaches tags to anything that has an id, and finds it again by boolean queries.

Every flag can also be set by a variable: --addr by TAGSHARD_ADDR, and so on.`,
		Example: `  tagshard dev &
  tagshard tag PROJ-1 bug "dark mode"
  tagshard search 'bug AND NOT wontfix'`,
		Version:           currentBuild().Version,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	// Otherwise, in "tagshard --json tags ITEM", cobra takes the command for the flag's value.
	root.Flags().Bool("json", false, "")
	root.Flags().Lookup("json").Hidden = true

	root.AddGroup(
		&cobra.Group{ID: groupServe, Title: "Run a server:"},
		&cobra.Group{ID: groupTags, Title: "Tag and search:"},
		&cobra.Group{ID: groupManage, Title: "Keep tags tidy:"},
		&cobra.Group{ID: groupData, Title: "Move data in and out:"},
		&cobra.Group{ID: groupAdmin, Title: "Look after a cluster:"},
	)
	root.AddCommand(
		newDevCommand(),
		newLocalCommand(),
		newNodeCommand(),
		newRouterCommand(),
		newTagCommand(),
		newUntagCommand(),
		newTagsCommand(),
		newSearchCommand(),
		newPopularCommand(),
		newCompleteCommand(),
		newSuggestCommand(),
		newLinksCommand(),
		newRenameCommand(),
		newMergeCommand(),
		newDeleteTagCommand(),
		newSynonymCommand(),
		newSynonymsCommand(),
		newImportCommand(),
		newExportCommand(),
		newAdminCommand(),
		newBenchCommand(),
		newVersionCommand(),
	)
	return finish(root)
}
