package main

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

func newBenchSoakCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Check that memory, goroutines, descriptors and disk level off",
		Long: `Start a temporary server, and send it a steady mix of writes, reads, searches, tag changes,
discovery, links and short-lived connections, over data that keeps its size. Then verify it.

It fails if a request does, or if a process holds over a tenth more of anything in the last
third of the run than in the second. Caches and logs take a minute or two to fill, so a
run of only a few minutes may report growth.`,
		Example: `  tagshard bench soak
  tagshard bench soak --nodes 3 --duration 2h --json`,
		Args: expect(0, 0, "no arguments"),
	}
	config := bench.SoakConfig{Spec: workload.Spec{Tags: 500, Seed: workload.Reference().Seed}}
	flags := cmd.Flags()
	flags.IntVar(&config.Items, "items", 5000, "items in the workload")
	flags.IntVar(&config.Rate, "rate", 500, "steps to start each second")
	flags.DurationVar(&config.Duration, "duration", 30*time.Minute, "how long to keep that up")
	var server benchServerFlags
	server.registerTemporary(flags)
	groups := flags.Lookup("groups")
	server.temporary.Groups, groups.DefValue, groups.Usage = bench.SoakGroups, strconv.Itoa(bench.SoakGroups), "shard groups of the temporary server"
	asJSON := flags.Bool("json", false, "print results as JSON, with every sample")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := config.Validate(); err != nil {
			return err
		}
		out := newOutput(cmd, *asJSON)
		return runBench(cmd.Context(), &server, out, func(ctx context.Context, s bench.Server) (bench.SoakReport, error) {
			return bench.RunSoak(ctx, s, config, out.stderr)
		}, func(report bench.SoakReport) bool { return len(report.Processes) > 0 })
	}
	return cmd
}
