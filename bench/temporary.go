package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/tagshard/tagshard/bench/testbed"
)

// StartTemporary starts a server in child processes, so that it shares no heap or scheduler
// with the driver. With no nodes it is a "tagshard dev". The caller must close its Cluster.
func StartTemporary(ctx context.Context, config testbed.Config) (Server, error) {
	if config.TLS {
		config.Nodes = max(config.Nodes, 1) // dev has neither keys nor TLS
	}
	cluster, err := testbed.New(config)
	if err != nil {
		return Server{}, err
	}
	if err := startCluster(ctx, cluster); err != nil {
		return Server{}, errors.Join(fmt.Errorf("start a temporary server: %w", err), cluster.Close())
	}
	entries := cluster.Routers
	if len(entries) == 0 {
		entries = cluster.Nodes
	}
	return Server{Addrs: testbed.Addrs(entries), Key: cluster.Key, TLS: cluster.TLS(), Cluster: cluster, executable: config.Executable}, nil
}

func startCluster(ctx context.Context, cluster *testbed.Cluster) error {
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

// runCommand runs a client command of a temporary server's executable to its end, and discards its results.
func (s Server) runCommand(ctx context.Context, namespace string, stdin io.Reader, args ...string) error {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, s.executable, args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	cmd.Env = append(testbed.Environment(), "TAGSHARD_ADDR="+strings.Join(s.Addrs, ","), "TAGSHARD_KEY="+s.Key,
		"TAGSHARD_CA_CERT="+s.Cluster.CertificateFile(), "TAGSHARD_NAMESPACE="+namespace)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("tagshard %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return nil
}
