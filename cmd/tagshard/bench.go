package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

func newBenchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput, latency and index lag",
		Long: `Load a seeded workload, time operations on it, and check sampled answers.

Without --addr it starts a temporary server and removes it afterwards. With --addr it
works only in the namespace bench-ITEMS-TAGS-SEED, which it leaves on that server.

Operations, in the order they run:
  ` + strings.Join(bench.OperationNames(), ", "),
		Example: `  tagshard bench --items 100000
  tagshard bench --ops attach --rate 20000
  tagshard bench --addr 127.0.0.1:7070 --reuse --ops page1,and2-page --via http`,
		Args: expect(0, 0, "no arguments"),
	}
	var config bench.Config
	flags, reference := cmd.Flags(), workload.Reference()
	flags.IntVar(&config.Items, "items", reference.Items, "items in the workload")
	flags.IntVar(&config.Tags, "tags", reference.Tags, "distinct tags in the workload")
	flags.Uint64Var(&config.Seed, "seed", reference.Seed, "fixes the workload's data and requests")
	flags.StringSliceVar(&config.Operations, "ops", nil, "the operations to measure, as `NAME[,...]` (default all)")
	flags.StringVar(&config.Via, "via", bench.ViaSDK, "how to send requests: `sdk|http`")
	flags.IntVar(&config.Callers, "callers", 64, "requests in flight, at most")
	flags.IntVar(&config.Rate, "rate", 0, "operations to start each second (default as many as are answered)")
	flags.DurationVar(&config.Duration, "duration", 5*time.Second, "measured time for each operation")
	flags.DurationVar(&config.Warmup, "warmup", time.Second, "unmeasured time before it")
	flags.BoolVar(&config.Reuse, "reuse", false, "skip the load if the namespace already holds the workload")
	addrs := flags.StringSlice("addr", nil, "servers, as `HOST:PORT[,...]` (default a temporary one)")
	asJSON := flags.Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(config.Operations) == 0 {
			config.Operations = bench.OperationNames()
		}
		if err := config.Validate(); err != nil {
			return err
		}
		// Dying of a signal would leave the temporary server running.
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()

		out := newOutput(cmd, *asJSON)
		measured, err := runBench(ctx, *addrs, config, out)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return errors.Join(explainClientError(err), printBenchReport(out, measured))
	}
	return cmd
}

func runBench(ctx context.Context, addrs []string, config bench.Config, out *output) (_ bench.Report, err error) {
	if len(addrs) == 0 {
		server, startErr := startTemporaryServer()
		if startErr != nil {
			return bench.Report{}, startErr
		}
		defer func() { err = errors.Join(err, server.remove()) }()
		addrs = []string{server.addr}
	}
	out.note("using the server at %s", strings.Join(addrs, ","))
	return bench.Run(ctx, addrs, config, out.stderr)
}

func printBenchReport(out *output, measured bench.Report) (err error) {
	switch {
	case len(measured.Results) == 0:
		return nil
	case out.json:
		err = out.document(measured)
	default:
		err = measured.WriteTable(out.stdout)
	}
	return errors.Join(err, out.flush())
}
