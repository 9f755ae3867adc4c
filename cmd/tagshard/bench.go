package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
)

func newBenchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput, latency and index lag",
		Long: `Load a seeded workload, time operations on it, and check sampled answers.

Without --addr it starts a temporary server, or with --nodes a cluster, and removes it
afterwards. With --addr it works only in the namespace bench-ITEMS-TAGS-SEED, which it
leaves on that server.

Operations, in the order they run:
  ` + strings.Join(bench.OperationNames(), ", "),
		Example: `  tagshard bench --items 100000
  tagshard bench --ops attach --rate 20000 --html report.html
  tagshard bench --realistic --secure --ops disk,attach
  tagshard bench --nodes 3 --ops attach
  tagshard bench --addr 127.0.0.1:7070 --reuse --ops page1,and2-page --via http`,
		Args: expect(0, 0, "no arguments"),
	}
	var config bench.Config
	flags := cmd.Flags()
	registerWorkload(flags, &config.Spec, &config.Operations)
	flags.BoolVar(&config.Realistic, "realistic", false, "give items snippets and scopes, and taggings users and times")
	flags.StringVar(&config.Via, "via", bench.ViaSDK, "how to send requests: `sdk|http`")
	flags.IntVar(&config.Callers, "callers", 64, "requests in flight, at most")
	flags.IntVar(&config.Rate, "rate", 0, "operations to start each second (default as many as are answered)")
	flags.DurationVar(&config.Duration, "duration", 5*time.Second, "measured time for each operation")
	flags.DurationVar(&config.Warmup, "warmup", time.Second, "unmeasured time before it")
	flags.BoolVar(&config.Reuse, "reuse", false, "skip the load if the namespace already holds the workload")
	var server benchServerFlags
	server.register(flags)
	cores := flags.Int("driver-cores", 0, "cores for the driver (default half with a temporary server, which shares them, and else all)")
	asJSON := flags.Bool("json", false, "print results as JSON")
	htmlPath := flags.String("html", "", "also write a report with plots to this `FILE`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(config.Operations) == 0 {
			config.Operations = bench.OperationNames()
			if len(server.addrs) > 0 {
				config.Operations = slices.DeleteFunc(config.Operations, bench.NeedsTemporary)
			}
		}
		if err := config.Validate(); err != nil {
			return err
		}
		if err := bench.CheckWritable(*htmlPath); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		out := newOutput(cmd, *asJSON)
		// A driver with a thread on every core keeps interrupting the server's to do very little.
		if *cores <= 0 && len(server.addrs) == 0 {
			*cores = max(1, runtime.GOMAXPROCS(0)/2)
		}
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(*cores))
		var measured bench.Report
		err := server.measure(cmd.Context(), func(ctx context.Context, s bench.Server) (err error) {
			out.note("using the server at %s", strings.Join(s.Addrs, ","))
			measured, err = bench.Run(ctx, s, config, out.stderr)
			return err
		})
		if len(measured.Results) == 0 {
			return err
		}
		return errors.Join(err, printReport(out, measured), saveHTML(*htmlPath, measured))
	}
	cmd.AddCommand(newFaultsCommand(), newBenchTagsCommand(), newBenchAPICommand(), newBenchRecallCommand(), newBenchLinksCommand())
	cmd.AddCommand(newBenchViralCommand(), newBenchRebalanceCommand(), newBenchSoakCommand())
	return cmd
}

// untilSignal turns signals into the end of a context. Dying of one would leave temporary files behind.
func untilSignal(ctx context.Context, work func(context.Context) error) error {
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func saveHTML(path string, report bench.Report) error {
	if path == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}

func printReport(out *output, report benchReport) (err error) {
	if out.json {
		err = out.document(report)
	} else {
		err = report.WriteTable(out.stdout)
	}
	return errors.Join(err, out.flush())
}
