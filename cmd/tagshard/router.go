package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/mesh"
	"github.com/tagshard/tagshard/router"
)

func newRouterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "router",
		Short: "Run a stateless router in front of a cluster",
		Long: `Run a router: it serves HTTP and the Go SDK, and passes requests on to the nodes.

It keeps nothing on disk, and may start before them. On SIGTERM it drops readiness
and finishes its requests.

` + securityHelp,
		Example: `  tagshard router --listen :7070 --gossip :7072 --join a.internal:7072,b.internal:7072 \
    --tls-cert cert.pem --tls-key key.pem`,
	}
	var f memberFlags
	f.register(cmd.Flags())
	return asServer(cmd, func(ctx context.Context, logger *slog.Logger) error {
		return runRouter(ctx, &f, cmd.OutOrStdout(), logger)
	})
}

func runRouter(ctx context.Context, f *memberFlags, stdout io.Writer, logger *slog.Logger) (err error) {
	listener, options, err := f.open(logger)
	if err != nil {
		return err
	}
	link, err := mesh.Open(f.link)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer func() { err = errors.Join(err, link.Close()) }()
	return process{
		listener: listener, cluster: cluster.New("", link), options: options, failed: link.Failed(),
		started: func(*router.Router) error {
			_, _ = fmt.Fprintf(stdout, "tagshard router is listening at %s (gossip %s)\n", f.url(listener), link.GossipAddr())
			return nil
		},
		drain: func() { time.Sleep(f.drainWait) },
	}.serve(ctx)
}
