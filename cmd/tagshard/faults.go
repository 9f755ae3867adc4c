package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench/faults"
	"github.com/tagshard/tagshard/internal/limits"
)

func newFaultsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "faults",
		Short: "Inject faults into a temporary cluster, and check its promises",
		Long: `Start three nodes and a router, and inject one fault after another under load.

After each it checks that items were linearizable, that nothing acknowledged was lost or
missed by a strong or token search, and that verify is clean. It reports how long writes
stalled and which errors callers saw. It stops at the first failure, and keeps the logs.

Faults, of which "kill", "wipe" and "partition" select several:
  ` + strings.Join(faults.Names(), ", ") + `

With --during, each fault lands in the middle of changes that are repeated throughout its
round. Moving replicas adds a fourth node. The changes:
  ` + strings.Join(faults.ChangeNames(), ", ") + `

With --seeds it runs a campaign: that many runs, each on a fresh cluster with the next seed,
and one summary. Each seed draws its own changes, unless --during names them. A seed that
fails does not stop the others.

Partitions need Linux, root, iproute2 and nftables. They use private network namespaces.`,
		Example: `  tagshard bench faults
  tagshard bench faults --faults kill-leader --count 20
  tagshard bench faults --during slots,replicas,split,merge
  sudo tagshard bench faults --seeds 100 --count 10 --parallel 3 --groups 2 --hold 1s --rest 100ms
  sudo tagshard bench faults --faults pause,partition --duration 10m --seed 7`,
		Args: expect(0, 0, "no arguments"),
	}
	var config faults.Campaign
	flags := cmd.Flags()
	flags.Uint64Var(&config.Seed, "seed", 0, "fixes the faults and the callers' choices (default a random one)")
	flags.StringSliceVar(&config.Faults, "faults", nil, "the faults to inject, as `NAME[,...]` (default all that can run here)")
	flags.StringSliceVar(&config.During, "during", nil, "changes to keep making throughout each fault, as `NAME[,...]`")
	flags.IntVar(&config.Count, "count", 0, "stop after this many faults (default one of each)")
	flags.DurationVar(&config.Duration, "duration", 0, "start no fault after this time")
	flags.DurationVar(&config.Hold, "hold", 3*time.Second, "the least time that a fault lasts")
	flags.DurationVar(&config.Deadline, "deadline", limits.DefaultDeadline, "of each SDK call through the router")
	flags.DurationVar(&config.Rest, "rest", 10*time.Millisecond, "each caller's pause between calls")
	flags.DurationVar(&config.MaxStall, "max-stall", 0, "fail a round in which writes stall for longer (default no limit)")
	flags.IntVar(&config.Seeds, "seeds", 0, "run a campaign of this many seeds, counting up from --seed")
	flags.IntVar(&config.Parallel, "parallel", 1, "how many of a campaign's clusters run at once")
	flags.IntVar(&config.Groups, "groups", 0, "shard groups (default the server's)")
	asJSON := flags.Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if !flags.Changed("seed") {
			config.Seed = uint64(rand.Uint32())
		}
		if config.Executable, err = os.Executable(); err != nil {
			return err
		}
		out := newOutput(cmd, *asJSON)
		run := runFaults
		if flags.Changed("seeds") {
			run = runCampaign
		} else if flags.Changed("parallel") {
			return errors.New("--parallel needs --seeds")
		}
		return untilSignal(cmd.Context(), func(ctx context.Context) error { return run(ctx, config, out) })
	}
	return cmd
}

func runFaults(ctx context.Context, campaign faults.Campaign, out *output) error {
	report, err := faults.Run(ctx, campaign.Config, out.stderr)
	if len(report.Rounds) == 0 {
		return err
	}
	return errors.Join(err, printReport(out, report))
}

func runCampaign(ctx context.Context, campaign faults.Campaign, out *output) error {
	summary, err := campaign.Run(ctx, out.stderr)
	if summary.Seeds == 0 {
		return err
	}
	return errors.Join(err, printReport(out, summary))
}
