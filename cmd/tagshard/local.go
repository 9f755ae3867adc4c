package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench/testbed"
)

const maxLocalProcesses = 9

func newLocalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Run a temporary three-node cluster on this machine",
		Long: `Start three nodes as real processes on loopback, and initialize them.

They get a new secret, admin key and certificate. The output is the shell lines that point
other commands at the cluster. Ctrl-C stops it, and DELETES its data: to keep data, use "dev".`,
		Example: `  tagshard local
  tagshard local --nodes 5 --routers 2 --open`,
		GroupID: groupServe,
		Args:    expect(0, 0, "no arguments"),
	}
	var config testbed.Config
	memory := byteSize(256 << 20)
	cmd.Flags().IntVar(&config.Nodes, "nodes", 3, "how many nodes")
	cmd.Flags().IntVar(&config.Routers, "routers", 0, "how many separate routers")
	cmd.Flags().Var(&memory, "memory", "for each node, "+memoryUsage)
	open := cmd.Flags().Bool("open", false, "use no key and no TLS, as dev does")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Nodes < 1 || config.Nodes > maxLocalProcesses || config.Routers < 0 || config.Routers > maxLocalProcesses {
			return fmt.Errorf("--nodes must be from 1 to %[1]d, and --routers from 0 to %[1]d", maxLocalProcesses)
		}
		if config.Executable, err = os.Executable(); err != nil {
			return err
		}
		config.TLS, config.MemoryBytes = !*open, int64(memory)
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		return runLocal(ctx, config, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

func runLocal(ctx context.Context, config testbed.Config, stdout, stderr io.Writer) (err error) {
	c, err := testbed.New(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if err := c.Start(ctx); err != nil {
		return err
	}
	if err := c.Init(ctx); err != nil {
		return err
	}
	for _, p := range c.Processes() {
		_, _ = fmt.Fprintf(stderr, "%s listens at %s, as process %d\n", p.Name, p.Addr(), p.PID())
	}
	_, _ = fmt.Fprint(stderr, "The cluster is ready. Ctrl-C stops it and deletes its data. In another terminal:\n\n")
	export := func(variable, value string) {
		_, _ = fmt.Fprintf(stdout, "export %s='%s'\n", variable, strings.ReplaceAll(value, "'", `'\''`))
	}
	if config.TLS {
		export("TAGSHARD_KEY", c.Key)
		export("TAGSHARD_CA_CERT", c.CertificateFile())
	}
	export("TAGSHARD_ADDR", strings.Join(testbed.Addrs(c.Processes()), ","))
	<-ctx.Done()
	return nil
}
