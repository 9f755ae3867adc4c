package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/server"
)

type devFlags struct {
	data   string
	listen string
	groups int
	memory byteSize
}

func newDevCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole, durable index in one process",
		Long: `Run a whole index in one process, serving HTTP and the Go SDK on one port.

It keeps its data on disk, and syncs each write before answering. It asks for no key,
so it listens on loopback only. Ctrl-C finishes the requests in progress and stops it.`,
		Example: `  tagshard dev
  tagshard dev --data ~/tags --listen 127.0.0.1:8080 --memory 2GiB`,
	}
	f := devFlags{memory: node.DefaultMemoryBytes}
	cmd.Flags().StringVar(&f.data, "data", "./tagshard-data", "the `DIR` that holds the data, created as needed")
	cmd.Flags().StringVar(&f.listen, "listen", defaultAddr, "the loopback `HOST:PORT` to serve on; port 0 picks a free one")
	cmd.Flags().IntVar(&f.groups, "groups", 0, fmt.Sprintf("shard groups (default %d, or what the directory already has)", node.DefaultGroups))
	cmd.Flags().Var(&f.memory, "memory", memoryUsage)
	return asServer(cmd, func(ctx context.Context, logger *slog.Logger) error {
		if cmd.Flags().Changed("groups") && f.groups < 1 {
			return errors.New("--groups must be at least 1")
		}
		if f.data == "" {
			return errors.New("--data must name a directory")
		}
		return runDev(ctx, f, cmd.OutOrStdout(), logger)
	})
}

func runDev(ctx context.Context, f devFlags, stdout io.Writer, logger *slog.Logger) (err error) {
	addr, err := resolveLoopback(f.listen)
	if err != nil {
		return err
	}
	listener, err := listen(addr)
	if err != nil {
		return err
	}
	n, err := node.OpenAlone(ctx, node.Config{Dir: f.data, MemoryBytes: int64(f.memory), Logger: logger}, f.groups)
	if err != nil {
		return errors.Join(err, listener.Close(), ctx.Err())
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	return process{
		listener: listener, node: n, cluster: n.Cluster(), options: server.Options{Logger: logger}, failed: n.Failed(),
		started: func(r *router.Router) error {
			if err := r.Ready(ctx); err != nil {
				return err
			}
			printWelcome(stdout, listener.Addr().String(), f.data)
			return nil
		},
	}.serve(ctx)
}

func resolveLoopback(addr string) (*net.TCPAddr, error) {
	resolved, err := resolveListen(addr)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() {
		err := fmt.Errorf("--listen %q is not a loopback address, and dev lets in anyone who can connect", addr)
		return nil, withHint(err, "Use --listen 127.0.0.1:%d.", resolved.Port)
	}
	return resolved, nil
}

func printWelcome(w io.Writer, addr, dir string) {
	addrFlag := ""
	if addr != defaultAddr {
		addrFlag = " --addr " + addr
	}
	_, _ = fmt.Fprintf(w, `tagshard is ready at http://%[1]s with its data in %[2]s

Try, in another terminal:
  tagshard tag%[3]s PROJ-1 bug backend
  tagshard search%[3]s bug
  curl 'http://%[1]s/v1/search?q=bug'
`, addr, printable(dir), addrFlag)
}
