package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

const rebalanceHelp = `

The cluster keeps serving. The command follows the job to its end; Ctrl-C leaves the job
running, and "tagshard admin jobs cancel" stops it.`

func newRebalanceCommands() []*cobra.Command {
	ofNode := func(goal func(string) client.Goal) func([]string) (client.Goal, error) {
		return func(args []string) (client.Goal, error) { return goal(args[0]), nil }
	}
	return []*cobra.Command{
		withGoal(&cobra.Command{
			Use: "rebalance", Short: "Even out slots, replicas and leaders, as after adding a node",
			Example: "  tagshard admin rebalance --dry-run\n  tagshard admin rebalance", Args: expect(0, 0, "no arguments"),
		}, func([]string) (client.Goal, error) { return client.Goal{}, nil }),
		withGoal(&cobra.Command{
			Use: "groups N", Short: "Raise or lower the number of shard groups",
			Example: "  tagshard admin groups 8 --dry-run\n  tagshard admin groups 8", Args: expect(1, 1, "the number of groups"),
		}, func(args []string) (client.Goal, error) {
			count, err := strconv.Atoi(args[0])
			if err != nil {
				err = fmt.Errorf("%q is not a number of groups", args[0])
			}
			return client.Groups(count), err
		}),
		withGoal(&cobra.Command{
			Use: "drain NODE", Short: "Move every replica off a node, and give it no more",
			Example: "  tagshard admin drain d", Args: expect(1, 1, "one node's id"),
		}, ofNode(client.Drain)),
		withGoal(&cobra.Command{
			Use: "undrain NODE", Short: "Give a drained node its share of replicas again",
			Example: "  tagshard admin undrain d", Args: expect(1, 1, "one node's id"),
		}, ofNode(client.Undrain)),
		withGoal(&cobra.Command{
			Use: "remove NODE", Short: "Drain a node, up or down, and take it out of the cluster for good",
			Example: "  tagshard admin remove d", Args: expect(1, 1, "one node's id"),
		}, ofNode(client.Remove)),
	}
}

func withGoal(cmd *cobra.Command, parse func(args []string) (client.Goal, error)) *cobra.Command {
	cmd.Long = cmd.Short + "." + rebalanceHelp
	dryRun := cmd.Flags().Bool("dry-run", false, "list the moves and their bytes, and change nothing")
	detach := cmd.Flags().Bool("detach", false, "print the job's id, and do not wait for it")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		goal, err := parse(args)
		if err != nil {
			return err
		}
		if *dryRun {
			moves, err := c.PlanRebalance(cmd.Context(), goal)
			if err != nil {
				return err
			}
			return printMoves(out, moves)
		}
		job, err := c.Rebalance(cmd.Context(), goal)
		if err != nil {
			return err
		}
		if *detach {
			return out.outcome(map[string]string{"job": job.ID}, `Started job %s. Follow it with "tagshard admin jobs %[1]s".`, job.ID)
		}
		return followJob(cmd.Context(), c, out, job)
	})
}

func followJob(ctx context.Context, c *client.Client, out *output, last client.Job) error {
	out.note("Started job %s.", last.ID)
	for job, err := range c.WatchJob(ctx, last.ID) {
		switch {
		case err != nil:
			return withHint(err, `The job goes on. Follow it with "tagshard admin jobs %s".`, last.ID)
		case job.State != client.JobRunning:
		case job.Error != "" && job.Error != last.Error:
			out.note("Held up: %s", job.Error)
		case int(10*job.Progress) > int(10*last.Progress):
			out.note("%d%%", int(100*job.Progress))
		}
		last = job
	}
	if last.State != client.JobDone {
		return fmt.Errorf("job %s is %s. %s", last.ID, last.State, last.Error)
	}
	return out.outcome(map[string]string{"job": last.ID, "state": last.State}, "Job %s is done.", last.ID)
}

// moveJSON is a move as the HTTP API has it.
type moveJSON struct {
	Kind    string `json:"kind"`
	Group   int    `json:"group"`
	ToGroup int    `json:"to_group"`
	Slots   int    `json:"slots"`
	From    string `json:"from"`
	To      string `json:"to"`
	Bytes   int64  `json:"bytes"`
}

func printMoves(out *output, moves []client.Move) error {
	if out.json {
		return out.document(map[string]any{"moves": convert(moves, func(move client.Move) moveJSON { return moveJSON(move) })})
	}
	if len(moves) == 0 {
		out.row("Nothing would move.")
		return nil
	}
	rows, total := [][]string{{"MOVE", "FROM", "TO", "BYTES"}}, int64(0)
	for _, move := range moves {
		what, from, to := fmt.Sprintf("%s of group %d", move.Kind, move.Group), move.From, move.To
		if move.Kind == "slots" {
			what, from, to = english.Plural(move.Slots, "slot", ""), fmt.Sprint("group ", move.Group), fmt.Sprint("group ", move.ToGroup)
		} else if move.Group == 0 {
			what = move.Kind + " of the catalog"
		}
		rows, total = append(rows, []string{what, from, to, humanize.IBytes(uint64(move.Bytes))}), total+move.Bytes
	}
	out.table(rows)
	out.note("About %s would be copied. Nothing was changed.", humanize.IBytes(uint64(total)))
	return nil
}
