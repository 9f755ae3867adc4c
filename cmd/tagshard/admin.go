package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

func newAdminCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "admin", Short: "Initialize, inspect and back up a cluster, and manage its keys, jobs and namespaces", GroupID: groupAdmin}
	cmd.AddCommand(append(newRebalanceCommands(), newHotCommands()...)...)
	return withSubcommands(cmd, newInitCommand(), newStatusCommand(), newVerifyCommand(), newBackupCommand(), newRestoreCommand(),
		newKeysCommand(), newJobsCommand(), newNamespacesCommand(), newEraseUserCommand())
}

// withSubcommands makes cmd a topic. Left to itself, cobra answers a mistyped subcommand with help and success.
func withSubcommands(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(subcommands...)
	cmd.Flags().Bool("json", false, "")
	cmd.Flags().Lookup("json").Hidden = true // as on the root
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return explainFlagError(cmd, fmt.Errorf("unknown command %q for %q", args[0], cmd.CommandPath()))
		}
		return cmd.Help()
	}
	return cmd
}

func newInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Found a new cluster on the nodes that are up",
		Long: `Found a new cluster on the nodes that are up, and print its status once it serves.

Start every node first, and run this once. A second run fails and changes nothing.`,
		Example: `  tagshard admin init
  tagshard admin init --groups 6 --replicas 3`,
		Args: expect(0, 0, "no arguments"),
	}
	groups := cmd.Flags().Int("groups", 0, "shard groups (default: one for each node, and at least 2)")
	replicas := cmd.Flags().Int("replicas", 3, "replicas of each group")
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		if *replicas < 1 || cmd.Flags().Changed("groups") && *groups < 1 {
			return errors.New("--groups and --replicas must be at least 1")
		}
		status, err := c.Init(cmd.Context(), *groups, *replicas)
		if err != nil {
			return err
		}
		return printStatus(out, status)
	})
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the nodes, and each group's leader and replicas",
		Long:    "Show the nodes, and each group's leader and replicas. It works before init, and without a majority.",
		Example: `  tagshard admin status --json | jq .healthy`,
		Args:    expect(0, 0, "no arguments"),
	}
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		status, err := c.Cluster(cmd.Context())
		if err != nil {
			return err
		}
		return printStatus(out, status)
	})
}

// verifyJSON is the result of a verify as the HTTP API has it.
type verifyJSON struct {
	OK          bool     `json:"ok"`
	Items       int64    `json:"items"`
	Differences int64    `json:"differences"`
	Repaired    int64    `json:"repaired"`
	Details     []string `json:"details"`
}

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Compare the index with the item records, and replicas with each other",
		Long: `Compare the index with the item records, and replicas with each other, in every namespace.

The cluster keeps serving meanwhile. If there are differences, the first are listed and the exit status is 1.

--repair rebuilds cards, postings and homes from the item records, and a replica that
the others outvote from theirs. It then verifies again.`,
		Example: `  tagshard admin verify
  tagshard admin verify --repair`,
		Args: expect(0, 0, "no arguments"),
	}
	repair := cmd.Flags().Bool("repair", false, "mend the differences")
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		run := c.Verify
		if *repair {
			run = c.Repair
		}
		result, err := run(cmd.Context())
		if err != nil {
			return err
		}
		return printVerified(out, result)
	})
}

func printVerified(out *output, result client.VerifyResult) error {
	items := humanize.Comma(result.Items) + " " + english.PluralWord(int(result.Items), "item", "")
	switch {
	case out.json:
		if err := out.document(verifyJSON{result.OK, result.Items, result.Differences, result.Repaired, orEmpty(result.Details)}); err != nil {
			return err
		}
	case result.OK && result.Repaired == 0:
		out.row("Checked " + items + ": no differences.")
	default:
		for _, detail := range result.Details {
			out.row(detail)
		}
		if result.Repaired > 0 {
			out.row("Checked " + items + ", and repaired " + english.Plural(int(result.Repaired), "difference", "") + ".")
		}
	}
	if !result.OK {
		return fmt.Errorf("checked %s, and found %s", items, english.Plural(int(result.Differences), "difference", ""))
	}
	return nil
}

// orEmpty makes a nil list print as [] in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
