package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
)

func newBenchLinksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "links",
		Short: "Measure the creation of short links, and redirects against /healthz",
		Long: `Make links through the SDK, then follow them over HTTP, in turns with /healthz on the same
router. Every Location and the total of the clicks are checked. No target is requested.

Without --addr it starts a temporary server, and removes it afterwards. With --addr it
works only in a new namespace, which it names and leaves on that server.`,
		Example: `  tagshard bench links
  tagshard bench links --nodes 3 --links 10000`,
		Args: expect(0, 0, "no arguments"),
	}
	var config bench.LinkConfig
	flags := cmd.Flags()
	flags.IntVar(&config.Links, "links", 2000, "links to make, and then follow at random")
	flags.IntVar(&config.Creators, "creators", 4, "creations in flight")
	flags.IntVar(&config.Callers, "callers", 64, "redirects or health checks in flight")
	flags.DurationVar(&config.Duration, "duration", 15*time.Second, "measured time for redirects, and for health checks")
	var server benchServerFlags
	server.register(flags)
	asJSON := flags.Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := config.Validate(); err != nil {
			return err
		}
		out := newOutput(cmd, *asJSON)
		return runBench(cmd.Context(), &server, out, func(ctx context.Context, s bench.Server) (bench.LinkReport, error) {
			report, err := bench.RunLinks(ctx, s, config)
			out.note("used the namespace %s at %s", report.Namespace, s.Addrs[0])
			return report, err
		}, nil)
	}
	return cmd
}
