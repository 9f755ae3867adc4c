package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
)

func newBenchViralCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "viral",
		Short: "Measure what splitting does for a tag that is on half of all writes",
		Long: `Run one load on two temporary clusters: one that splits no tag, and one that does.

It prints each group's share of the work, and the bytes that pass between a router and the
nodes for "bug AND backend" at four sizes of those tags. It needs Linux and iproute2.`,
		Example: `  tagshard bench viral
  tagshard bench viral --items 3000000 --writes 2000000 --nodes 1`,
		Args: expect(0, 0, "no arguments"),
	}
	var config bench.ViralConfig
	var server benchServerFlags
	flags := cmd.Flags()
	registerSpec(flags, &config.Spec, 1_000_000)
	flags.IntVar(&config.Writes, "writes", 400_000, "writes in each run")
	flags.IntVar(&config.NewPercent, "new-percent", 50, "the part of the viral tag's writes that create an item")
	flags.IntVar(&config.Searches, "searches", 1000, "searches behind each figure of bytes")
	flags.IntVar(&config.Callers, "callers", 256, "requests in flight, at most")
	flags.IntVar(&server.temporary.Nodes, "nodes", 3, "nodes of each cluster, with up to 3 replicas")
	flags.IntVar(&server.temporary.Groups, "groups", 8, "shard groups of each cluster")
	asJSON := flags.Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := config.Validate(); err != nil {
			return err
		}
		if server.temporary.Nodes < 1 {
			return errors.New("--nodes must be at least 1")
		}
		out, report := newOutput(cmd, *asJSON), bench.ViralReport{ViralConfig: config}
		run := func(result *bench.ViralResult, split bool, nodeFlags []string) error {
			server.temporary.Routers, server.temporary.NodeFlags = 1, nodeFlags
			return server.measure(cmd.Context(), func(ctx context.Context, s bench.Server) (err error) {
				*result, err = bench.RunViral(ctx, s, config, split, out.stderr)
				return err
			})
		}
		out.note("unsplit:")
		if err := run(&report.Unsplit, false, bench.NeverSplit()); err != nil {
			return err
		}
		out.note("split:")
		if err := run(&report.Split, true, nil); err != nil {
			return err
		}
		return printReport(out, report)
	}
	return cmd
}
