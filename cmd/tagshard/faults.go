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

Partitions need Linux, root, iproute2 and nftables. They use private network namespaces.`,
		Example: `  tagshard bench faults
  tagshard bench faults --faults kill-leader --count 20
  tagshard bench faults --during slots,replicas,split,merge
  sudo tagshard bench faults --faults pause,partition --duration 10m --seed 7`,
		Args: expect(0, 0, "no arguments"),
	}
	var config faults.Config
	flags := cmd.Flags()
	flags.Uint64Var(&config.Seed, "seed", 0, "fixes the faults and the callers' choices (default a random one)")
	flags.StringSliceVar(&config.Faults, "faults", nil, "the faults to inject, as `NAME[,...]` (default all that can run here)")
	flags.StringSliceVar(&config.During, "during", nil, "changes to keep making throughout each fault, as `NAME[,...]`")
	flags.IntVar(&config.Count, "count", 0, "stop after this many faults (default one of each)")
	flags.DurationVar(&config.Duration, "duration", 0, "start no fault after this time")
	flags.DurationVar(&config.Hold, "hold", 3*time.Second, "the least time that a fault lasts")
	flags.DurationVar(&config.Deadline, "deadline", limits.DefaultDeadline, "of each SDK call through the router")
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
		var report faults.Report
		err = untilSignal(cmd.Context(), func(ctx context.Context) (err error) {
			report, err = faults.Run(ctx, config, out.stderr)
			return err
		})
		if len(report.Rounds) == 0 {
			return err
		}
		return errors.Join(err, printReport(out, report))
	}
	return cmd
}
