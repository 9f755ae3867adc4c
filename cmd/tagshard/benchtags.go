package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
)

func newBenchTagsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tags",
		Short: "Measure the latency of managing and discovering tags",
		Long: `Load a seeded workload with snippets, scopes and times, and time one caller's requests.

Without --addr it starts a temporary server, or with --nodes a cluster, and removes it
afterwards. With --addr it works only in the namespaces bench-ITEMS-TAGS-SEED-tags and
bench-names-MANY-SEED, which must be empty, and which it leaves on that server.

Operations, in the order they run:
  ` + strings.Join(bench.TagOperationNames(), ", "),
		Example: `  tagshard bench tags --items 100000 --many-tags 100000
  tagshard bench tags --ops autocomplete-many
  tagshard bench tags --nodes 3 --ops manage,manage-big --items 1200000 --big-items 1000000`,
		Args: expect(0, 0, "no arguments"),
	}
	var config bench.TagConfig
	flags := cmd.Flags()
	registerWorkload(flags, &config.Spec, &config.Operations)
	flags.IntVar(&config.BigItems, "big-items", 0, "items that each big tag is on (default a third of them)")
	flags.IntVar(&config.ManyTags, "many-tags", 1_000_000, "tags in the namespace of autocomplete-many")
	flags.IntVar(&config.Samples, "samples", 1000, "calls for each row, at most")
	flags.DurationVar(&config.Duration, "duration", 3*time.Second, "time for each row, at most")
	var server benchServerFlags
	server.register(flags)
	asJSON := flags.Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(config.Operations) == 0 {
			config.Operations = bench.TagOperationNames()
		}
		if !flags.Changed("big-items") {
			config.BigItems = max(1, config.Items/3)
		}
		if err := config.Validate(); err != nil {
			return err
		}
		out := newOutput(cmd, *asJSON)
		return runBench(cmd.Context(), &server, out, func(ctx context.Context, s bench.Server) (bench.TagReport, error) {
			return bench.RunTags(ctx, s, config, out.stderr)
		}, func(report bench.TagReport) bool { return len(report.Results) > 0 })
	}
	return cmd
}
