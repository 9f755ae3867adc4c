package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/node"
)

// maxTemporaryProcesses keeps a slip of the finger from exhausting the machine.
const maxTemporaryProcesses = 64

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
	f.memory = node.DefaultMemoryBytes
	flags.IntVar(&f.temporary.Nodes, "nodes", 0, "start a temporary cluster of this many nodes, with up to 3 replicas")
	flags.IntVar(&f.temporary.Routers, "routers", 0, "send its requests through this many separate routers, instead of the nodes' own")
	flags.IntVar(&f.temporary.Groups, "groups", 0, "shard groups of the temporary server (default the server's)")
	flags.Var(&f.memory, "memory", "the memory budget of each temporary node")
}

// with calls use while the server is there. A temporary one runs in child
// processes, so that it shares no heap or scheduler with the benchmark's driver.
func (f *benchServerFlags) with(ctx context.Context, use func(bench.Server) error) (err error) {
	switch config := f.temporary; {
	case min(config.Nodes, config.Routers) < 0 || max(config.Nodes, config.Routers) > maxTemporaryProcesses:
		return fmt.Errorf("--nodes and --routers must be from 0 to %d", maxTemporaryProcesses)
	case config.Routers > 0 && config.Nodes == 0:
		return errors.New("--routers needs --nodes")
	case config.Nodes > 0 && len(f.addrs) > 0:
		return errors.New("give either --addr or --nodes (TAGSHARD_ADDR counts as --addr)")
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
	cluster, err := testbed.New(f.temporary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if err := startTemporary(ctx, cluster); err != nil {
		return fmt.Errorf("start a temporary server: %w", err)
	}
	entries := cluster.Routers
	if len(entries) == 0 {
		entries = cluster.Nodes
	}
	if err := use(bench.Server{Addrs: testbed.Addrs(entries)}); err != nil && ctx.Err() == nil {
		return withHint(err, "The server's logs are in %s", cluster.KeepLogs())
	}
	return ctx.Err()
}

func startTemporary(ctx context.Context, cluster *testbed.Cluster) error {
	if len(cluster.Nodes) == 0 {
		dev, err := cluster.AddDev()
		if err != nil {
			return err
		}
		return dev.Start(ctx)
	}
	if err := cluster.Start(ctx); err != nil {
		return err
	}
	if err := cluster.Init(ctx); err != nil {
		return err
	}
	return cluster.AwaitPreferredLeaders(ctx)
}
