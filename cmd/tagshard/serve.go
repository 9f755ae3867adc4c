package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/metrics"
	"github.com/tagshard/tagshard/router/server"
)

// shutdownGrace outlasts a request's default deadline.
const shutdownGrace = 10 * time.Second

// asServer makes cmd run serve with a context that SIGINT or SIGTERM ends, and a log on stderr.
func asServer(cmd *cobra.Command, serve func(ctx context.Context, logger *slog.Logger) error) *cobra.Command {
	cmd.GroupID, cmd.Args = groupServe, expect(0, 0, "no arguments")
	var log logFlags
	log.register(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logger, err := log.logger(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal kills at once
		err = serve(ctx, logger)
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	return cmd
}

// listen comes before anything is stored, so that a port in use leaves no directory behind.
func listen(addr *net.TCPAddr) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, withHint(err, "Choose another port with --listen; 127.0.0.1:0 picks a free one.")
	}
	return listener, nil
}

func resolveListen(addr string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, withHint(fmt.Errorf("--listen: %w", err), "Give HOST:PORT, such as %s.", defaultAddr)
	}
	return resolved, nil
}

// process is what dev, node and router have in common: a router behind one port.
type process struct {
	listener net.Listener
	cluster  *cluster.Cluster
	options  server.Options
	// node is nil in a router.
	node *node.Node
	// failed delivers what stops the process, other than a signal.
	failed <-chan error
	// started runs once the port is served.
	started func(*router.Router) error
	// drain runs after readiness has dropped, while requests are still served.
	drain func()
}

// serve runs until ctx ends or something fails, and then finishes the requests in progress.
func (p process) serve(ctx context.Context) error {
	r := router.New(p.cluster, links.RunJob)
	defer r.Close()
	if p.node != nil {
		p.options.Collectors = append(p.options.Collectors, metrics.Node(p.node))
	}
	s := server.Serve(p.listener, r, p.options)
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if err := s.Shutdown(ctx); err != nil {
			p.options.Logger.Warn("cut off the requests still in progress", "waited", shutdownGrace)
		}
	}()
	if err := p.started(r); err != nil && ctx.Err() == nil {
		return err
	}
	select {
	case err := <-p.failed:
		return err
	case err := <-s.Failed():
		return err
	case <-ctx.Done():
	}
	p.options.Logger.Info("stopping")
	if s.DropReadiness(); p.drain != nil {
		p.drain()
	}
	return nil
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

const memoryUsage = "the memory that the process keeps within, such as 512MiB"
