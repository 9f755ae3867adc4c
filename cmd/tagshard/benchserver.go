package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/node"
)

// maxTemporaryProcesses keeps a slip of the finger from exhausting the machine.
const maxTemporaryProcesses = 64

func registerWorkload(flags *pflag.FlagSet, spec *workload.Spec, operations *[]string) {
	registerSpec(flags, spec, workload.Reference().Items)
	flags.StringSliceVar(operations, "ops", nil, "the operations to measure, as `NAME[,...]` (default all)")
}

func registerSpec(flags *pflag.FlagSet, spec *workload.Spec, items int) {
	reference := workload.Reference()
	flags.IntVar(&spec.Items, "items", items, "items in the workload")
	flags.IntVar(&spec.Tags, "tags", reference.Tags, "distinct tags in the workload")
	flags.Uint64Var(&spec.Seed, "seed", reference.Seed, "fixes the workload's data and requests")
}

// benchServerFlags name a running server, or describe a temporary one.
type benchServerFlags struct {
	connectionFlags
	temporary testbed.Config
	memory    byteSize
}

func (f *benchServerFlags) register(flags *pflag.FlagSet) {
	f.connectionFlags.register(flags)
	addr := flags.Lookup("addr")
	f.addrs, addr.DefValue, addr.Usage = nil, "[]", addr.Usage+" (default a temporary one)"
	f.registerTemporary(flags)
}

func (f *benchServerFlags) registerTemporary(flags *pflag.FlagSet) {
	f.memory = node.DefaultMemoryBytes
	flags.IntVar(&f.temporary.Nodes, "nodes", 0, "start a temporary cluster of this many nodes, with up to 3 replicas")
	flags.IntVar(&f.temporary.Routers, "routers", 0, "send its requests through this many separate routers, instead of the nodes' own")
	flags.IntVar(&f.temporary.Groups, "groups", 0, "shard groups of the temporary server (default the server's)")
	flags.BoolVar(&f.temporary.TLS, "secure", false, "make the temporary server require keys and TLS")
	flags.Var(&f.memory, "memory", "the memory budget of each temporary node")
}

// measure is with, until a signal comes.
func (f *benchServerFlags) measure(ctx context.Context, use func(context.Context, bench.Server) error) error {
	return untilSignal(ctx, func(ctx context.Context) error {
		return f.with(ctx, func(s bench.Server) error { return explainClientError(use(ctx, s)) })
	})
}

// with calls use while the server is there.
func (f *benchServerFlags) with(ctx context.Context, use func(bench.Server) error) (err error) {
	switch config := f.temporary; {
	case min(config.Nodes, config.Routers) < 0 || max(config.Nodes, config.Routers) > maxTemporaryProcesses:
		return fmt.Errorf("--nodes and --routers must be from 0 to %d", maxTemporaryProcesses)
	case config.Routers > 0 && config.Nodes == 0:
		return errors.New("--routers needs --nodes")
	case config.Nodes > 0 && len(f.addrs) > 0:
		return errors.New("give either --addr or --nodes (TAGSHARD_ADDR counts as --addr)")
	case config.TLS && len(f.addrs) > 0:
		return errors.New("--secure is for a temporary server; with --addr, give --key and --tls")
	case len(f.addrs) > 0:
		tls, err := f.tlsConfig()
		if err != nil {
			return err
		}
		return use(bench.Server{Addrs: f.addrs, Key: f.key, TLS: tls})
	}
	f.temporary.MemoryBytes = int64(f.memory)
	if f.temporary.Executable, err = os.Executable(); err != nil {
		return err
	}
	server, err := bench.StartTemporary(ctx, f.temporary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Cluster.Close()) }()
	if err := use(server); err != nil && ctx.Err() == nil {
		return withHint(err, "The server's logs are in %s", server.Cluster.KeepLogs())
	}
	return ctx.Err()
}

// benchReport is the result of a benchmark, as a table or as JSON.
type benchReport interface{ WriteTable(io.Writer) error }

// runBench measures on the server, and prints the report. That of a run that failed is printed only if partial says that it holds something.
func runBench[Report benchReport](ctx context.Context, f *benchServerFlags, out *output,
	run func(context.Context, bench.Server) (Report, error), partial func(Report) bool,
) error {
	var report Report
	err := f.measure(ctx, func(ctx context.Context, s bench.Server) (err error) {
		report, err = run(ctx, s)
		return err
	})
	if err != nil && (partial == nil || !partial(report)) {
		return err
	}
	return errors.Join(err, printReport(out, report))
}
