package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/testbed"
)

func newBenchRebalanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Grow and shrink a temporary cluster under load",
		Long: `Take a temporary cluster from 3 nodes to 5 and back, and from 3 groups to 8 to 2, under
writes and searches at a fixed rate.

It reports latencies and the longest pause of a slot's writes. It fails if a request failed,
a write was lost, a checked answer was wrong, or verify finds a difference.`,
		Example: `  tagshard bench rebalance
  tagshard bench rebalance --items 3000000 --rate 5000`,
		Args: expect(0, 0, "no arguments"),
	}
	var config bench.RebalanceConfig
	server := benchServerFlags{temporary: testbed.Config{Nodes: bench.RebalanceNodes, Groups: bench.RebalanceGroups}}
	flags := cmd.Flags()
	registerSpec(flags, &config.Spec, 300_000)
	flags.IntVar(&config.Rate, "rate", 0, "operations to start each second (default half of the full load, which it measures first)")
	flags.IntVar(&config.Callers, "callers", 64, "requests in flight, at most: in all at full load, and then of writes and of searches")
	flags.DurationVar(&config.Duration, "duration", 5*time.Second, "time at full load, and time at the rate before anything moves")
	flags.IntVar(&server.temporary.Routers, "routers", 1, "separate routers to send requests through; with 0, the first nodes' own")
	asJSON := flags.Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := config.Validate(); err != nil {
			return err
		}
		out := newOutput(cmd, *asJSON)
		return runBench(cmd.Context(), &server, out, func(ctx context.Context, s bench.Server) (bench.RebalanceReport, error) {
			return bench.RunRebalance(ctx, s, config, out.stderr)
		}, func(report bench.RebalanceReport) bool { return len(report.Phases) > 0 })
	}
	return cmd
}
