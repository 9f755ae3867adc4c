// Command peers runs one workload on tagshard and on the systems that could take its place, one at a time.
// Start it with the script "run". It needs Linux.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

type config struct {
	workload.Spec
	systems, rows           []string
	duration, writeDuration time.Duration
	tagshard, jsonPath      string
}

func main() {
	log.SetFlags(log.Ltime)
	if len(os.Args) > 1 && os.Args[1] == etcdMemberCommand {
		log.Fatal(runEtcdMember(os.Args[2:]))
	}
	signal.Ignore(syscall.SIGPIPE) // dying of it would leave the data behind
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	c, err := parseFlags(os.Args[1:])
	if err == nil {
		err = run(ctx, c)
	}
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string) (config, error) {
	c := config{Spec: workload.Reference()}
	var systems, rows []string
	for _, s := range contenders() {
		systems = append(systems, s.name)
	}
	for _, r := range allRows() {
		rows = append(rows, r.name)
	}
	flags := pflag.NewFlagSet("bench/peers/run", pflag.ContinueOnError)
	flags.IntVar(&c.Items, "items", c.Items, "items in the workload")
	flags.Uint64Var(&c.Seed, "seed", c.Seed, "fixes the workload's data and requests")
	flags.StringVar(&c.jsonPath, "json", "", "also write the rates to this `FILE`")
	flags.StringSliceVar(&c.systems, "only", systems, "the systems to run, as `NAME[,...]`")
	flags.StringSliceVar(&c.rows, "ops", rows, "the rows to measure, as `NAME[,...]`")
	flags.DurationVar(&c.duration, "duration", 2*time.Second, "measured time for each read")
	flags.DurationVar(&c.writeDuration, "write-duration", 0, "measured time for a peer's attaches; tagshard's run six times as long (default five times --duration)")
	flags.StringVar(&c.tagshard, "tagshard", "tagshard", "the `PROGRAM` to measure")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if !flags.Changed("write-duration") {
		c.writeDuration = 5 * c.duration
	}
	switch {
	case flags.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q: separate names with commas", strings.Join(flags.Args(), " "))
	case min(c.duration, c.writeDuration) < time.Millisecond:
		return c, errors.New("a duration must be at least 1ms")
	}
	return c, errors.Join(c.Validate(), bench.CheckNames("system", c.systems, systems),
		bench.CheckNames("operation", c.rows, rows), bench.CheckWritable(c.jsonPath))
}

// run goes on after one system has failed, since the others' figures took minutes.
func run(ctx context.Context, c config) error {
	chosen := slices.DeleteFunc(contenders(), func(s contender) bool {
		return !slices.Contains(c.systems, s.name) || len(c.rowsOf(s)) == 0
	})
	if len(chosen) == 0 {
		return errors.New("none of these systems has any of these operations")
	}
	for _, s := range chosen {
		if err := s.packages.install(ctx); err != nil {
			return fmt.Errorf("install %s: %w", s.name, err)
		}
	}
	oracle := workload.NewOracle(workload.Generate(c.Spec))
	report := report{spec: c.Spec}
	var failures []error
	for _, s := range chosen {
		measured, err := compete(ctx, c, s, oracle)
		report.outcomes = append(report.outcomes, measured)
		if ctx.Err() != nil {
			failures = append(failures, context.Cause(ctx))
			break
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			report.failed = append(report.failed, s.name)
			log.Print(failures[len(failures)-1])
		}
	}
	return errors.Join(append(failures, saveJSON(c.jsonPath, report.comparisons()), report.write(os.Stdout))...)
}

func saveJSON(path string, comparisons []comparison) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(comparisons, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}
