package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
)

func newBenchAPICommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "api",
		Short: "Time each public operation through the SDK, HTTP and the command line",
		Long: `Load a seeded workload into a temporary server, and time one caller's requests each way.

Operations, in the order they run:
  ` + strings.Join(bench.APIOperationNames(), ", "),
		Example: `  tagshard bench api --items 100000
  tagshard bench api --nodes 3 --secure --ops batch,import`,
		Args: expect(0, 0, "no arguments"),
	}
	var config bench.APIConfig
	flags := cmd.Flags()
	registerWorkload(flags, &config.Spec, &config.Operations)
	flags.IntVar(&config.Samples, "samples", 200, "calls for each operation and way, at most")
	flags.DurationVar(&config.Duration, "duration", 500*time.Millisecond, "time for each operation and way, at most")
	var server benchServerFlags
	server.registerTemporary(flags)
	asJSON := flags.Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(config.Operations) == 0 {
			config.Operations = bench.APIOperationNames()
		}
		if err := config.Validate(); err != nil {
			return err
		}
		out := newOutput(cmd, *asJSON)
		return runBench(cmd.Context(), &server, out, func(ctx context.Context, s bench.Server) (bench.APIReport, error) {
			return bench.RunAPI(ctx, s, config, out.stderr)
		}, func(report bench.APIReport) bool { return len(report.Results) > 0 })
	}
	return cmd
}
