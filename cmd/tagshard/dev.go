package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/cmd/tagshard/demo"
	"github.com/tagshard/tagshard/internal/heap"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/node/hot"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/server"
)

type devFlags struct {
	data   string
	listen string
	groups int
	memory byteSize
	split  hot.Thresholds
	links  linkFlags
	demo   bool
}

func newDevCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole, durable index in one process",
		Long: `Run a whole index in one process, serving HTTP and the Go SDK on one port.

It keeps its data on disk, and syncs each write before answering. It asks for no key,
so it listens on loopback only. Ctrl-C finishes the requests in progress and stops it.`,
		Example: `  tagshard dev
  tagshard dev --demo --data ./demo-data
  tagshard dev --data ~/tags --listen 127.0.0.1:8080 --memory 2GiB`,
	}
	f := devFlags{memory: node.DefaultMemoryBytes}
	cmd.Flags().StringVar(&f.data, "data", "./tagshard-data", "the `DIR` that holds the data, created as needed")
	cmd.Flags().StringVar(&f.listen, "listen", defaultAddr, "the loopback `HOST:PORT` to serve on; port 0 picks a free one")
	cmd.Flags().IntVar(&f.groups, "groups", 0, fmt.Sprintf("shard groups (default %d, or what the directory already has)", node.DefaultGroups))
	cmd.Flags().Var(&f.memory, "memory", memoryUsage)
	registerThresholds(cmd, &f.split)
	f.links.register(cmd.Flags())
	cmd.Flags().BoolVar(&f.demo, "demo", false, "load a generated sample of issues, pages and pull requests, unless there are items already")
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
	linkOptions, err := f.links.options(logger)
	if err != nil {
		return err
	}
	listener, err := listen(addr)
	if err != nil {
		return err
	}
	n, err := node.OpenAlone(ctx, node.Config{Dir: f.data, MemoryBytes: int64(f.memory), OwedBytes: heap.Fit(int64(f.memory)), Split: f.split, Logger: logger}, f.groups)
	if err != nil {
		return errors.Join(err, listener.Close(), ctx.Err())
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	return process{
		listener: listener, node: n, cluster: n.Cluster(), options: server.Options{Logger: logger, Links: linkOptions, MemoryBytes: int64(f.memory)}, failed: n.Failed(),
		started: func(r *router.Router) error {
			if err := r.Ready(ctx); err != nil {
				return err
			}
			tries := firstSteps
			if f.demo {
				if loaded, err := demo.Load(ctx, r, time.Now()); err != nil {
					return fmt.Errorf("load the sample: %w", err)
				} else if loaded {
					tries = demoSteps
				} else {
					logger.Warn("the sample is not loaded, because there are other items; give --demo a new --data directory")
				}
			}
			printWelcome(stdout, listener.Addr().String(), f.data, tries)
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

// What dev suggests. The first argument is its address, and the second the flag that names it.
const (
	firstSteps = `Try, in another terminal:
  tagshard tag%[2]s PROJ-1 bug backend
  tagshard search%[2]s bug
  curl 'http://%[1]s/v1/search?q=bug'
`
	demoSteps = `A sample of issues, pages and pull requests is loaded. Try:
  open http://%[1]s/console in a browser
  tagshard search%[2]s 'bug AND (login OR checkout) AND NOT wontfix'
  tagshard suggest%[2]s Password reset email times out on Android
`
)

func printWelcome(w io.Writer, addr, dir, steps string) {
	addrFlag := ""
	if addr != defaultAddr {
		addrFlag = " --addr " + addr
	}
	_, _ = fmt.Fprintf(w, "tagshard is ready at http://%s with its data in %s\n\n%s", addr, printable(dir), fmt.Sprintf(steps, addr, addrFlag))
}
