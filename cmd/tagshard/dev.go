package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/server"
)

// shutdownGrace outlasts a request's default deadline.
const shutdownGrace = 10 * time.Second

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
		GroupID: groupServe,
		Args:    expect(0, 0, "no arguments"),
	}
	f := devFlags{memory: node.DefaultMemoryBytes}
	cmd.Flags().StringVar(&f.data, "data", "./tagshard-data", "the `DIR` that holds the data, created as needed")
	cmd.Flags().StringVar(&f.listen, "listen", defaultAddr, "the loopback `HOST:PORT` to serve on; port 0 picks a free one")
	cmd.Flags().IntVar(&f.groups, "groups", 0, fmt.Sprintf("shard groups (default %d, or what the directory already has)", node.DefaultGroups))
	cmd.Flags().Var(&f.memory, "memory", "the budget for caches and changed rows, such as 512MiB")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("groups") && f.groups < 1 {
			return errors.New("--groups must be at least 1")
		}
		if f.data == "" {
			return errors.New("--data must name a directory")
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal kills at once
		return runDev(ctx, f, cmd.OutOrStdout(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	}
	return cmd
}

// runDev serves until ctx ends or something fails.
func runDev(ctx context.Context, f devFlags, stdout io.Writer, logger *slog.Logger) (err error) {
	addr, err := resolveLoopback(f.listen)
	if err != nil {
		return err
	}
	// Listening comes first, so that a port in use leaves no directory behind.
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return withHint(err, "Choose another port with --listen; 127.0.0.1:0 picks a free one.")
	}
	n, err := node.OpenAlone(ctx, node.Config{Dir: f.data, MemoryBytes: int64(f.memory), Logger: logger}, f.groups)
	if err != nil {
		_ = listener.Close()
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	r := router.New(n.Cluster())
	defer r.Close()
	s := server.Serve(listener, r, server.Options{Logger: logger})
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if err := s.Shutdown(ctx); err != nil {
			logger.Warn("cut off the requests still in progress", "waited", shutdownGrace)
		}
	}()

	ready := make(chan error, 1)
	go func() { ready <- r.Ready(ctx) }()
	for {
		select {
		case err := <-ready:
			if err == nil {
				printWelcome(stdout, listener.Addr().String(), f.data)
			} else if ctx.Err() == nil {
				return err
			}
		case err := <-n.Failed():
			return err
		case err := <-s.Failed():
			return err
		case <-ctx.Done():
			logger.Info("stopping")
			return nil
		}
	}
}

func resolveLoopback(addr string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, withHint(fmt.Errorf("--listen: %w", err), "Give HOST:PORT, such as %s.", defaultAddr)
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

// byteSize is a flag such as 512MiB.
type byteSize int64

func (b *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size < 1<<20 || size > math.MaxInt64 {
		return errors.New("give a size with its unit, such as 512MiB or 2GB")
	}
	*b = byteSize(size)
	return nil
}

func (b *byteSize) String() string { return humanize.IBytes(uint64(*b)) }

func (*byteSize) Type() string { return "SIZE" }
