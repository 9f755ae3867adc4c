package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/internal/heap"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/node/hot"
	"github.com/tagshard/tagshard/router"
)

type nodeFlags struct {
	memberFlags
	name, data string
	memory     byteSize
	deadAfter  time.Duration
	split      hot.Thresholds
}

func newNodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Run a node of a cluster",
		Long: `Run a node: it holds replicas of groups, and also routes requests.

A new cluster waits for one "tagshard admin init". On SIGTERM a node drops readiness,
hands over the groups that it leads, and finishes its requests.

` + securityHelp,
		Example: `  tagshard node --id a --data /var/lib/tagshard --zone east-1 \
    --listen :7070 --peer :7071 --gossip :7072 --join a.internal:7072,b.internal:7072 \
    --tls-cert cert.pem --tls-key key.pem`,
	}
	f := nodeFlags{memory: node.DefaultMemoryBytes}
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&f.name, "id", "", "the node's `NAME`, unique in the cluster")
	cmd.Flags().StringVar(&f.data, "data", "", "the `DIR` that holds its data, created as needed")
	cmd.Flags().StringVar(&f.link.Peer, "peer", "127.0.0.1:7071", "the `HOST:PORT` for Raft and for calls from routers")
	cmd.Flags().StringVar(&f.link.Zone, "zone", "", "the `NAME` of its failure domain; a group's replicas are spread over zones")
	cmd.Flags().Var(&f.memory, "memory", memoryUsage)
	cmd.Flags().DurationVar(&f.deadAfter, "dead-after", node.DefaultDeadAfter, "rebuild a node's replicas elsewhere once it has been down for this `DURATION`")
	registerThresholds(cmd, &f.split)
	return asServer(cmd, func(ctx context.Context, logger *slog.Logger) error {
		return runNode(ctx, &f, cmd.OutOrStdout(), logger)
	})
}

func runNode(ctx context.Context, f *nodeFlags, stdout io.Writer, logger *slog.Logger) (err error) {
	if f.name == "" || f.data == "" {
		return errors.New("a node needs --id NAME and --data DIR")
	}
	if f.deadAfter <= 0 {
		return fmt.Errorf("--dead-after is %v; it must be more than zero, such as 5m", f.deadAfter)
	}
	listener, options, err := f.open(logger)
	if err != nil {
		return err
	}
	m, err := node.OpenMember(node.Config{Dir: f.data, MemoryBytes: int64(f.memory), OwedBytes: heap.Fit(int64(f.memory)), DeadAfter: f.deadAfter, Split: f.split, Logger: logger}, f.name, f.link)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	options.MemoryBytes = int64(f.memory)
	return process{
		listener: listener, node: m.Node, cluster: m.Cluster(), options: options, failed: m.Failed(),
		started: func(*router.Router) error {
			_, _ = fmt.Fprintf(stdout, "tagshard node %s is listening at %s (peer %s, gossip %s)\n",
				f.name, f.url(listener), m.Mesh.PeerAddr(), m.Mesh.GossipAddr())
			return nil
		},
		drain: func() {
			waited := time.After(f.drainWait)
			m.Drain(context.Background())
			<-waited
			m.Drain(context.Background()) // in case it has won an election meanwhile
		},
	}.serve(ctx)
}
