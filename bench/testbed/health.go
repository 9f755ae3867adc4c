package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	// patience bounds every wait. It tells a hang from a busy machine, and measures nothing.
	patience     = time.Minute
	pollInterval = 50 * time.Millisecond
)

// Await repeats try until it succeeds. It gives up, with the last failure, after
// a minute or as soon as a process has crashed.
func (c *Cluster) Await(ctx context.Context, try func() error) error {
	for start := time.Now(); ; {
		if err := c.crashes(); err != nil {
			return err
		}
		err := try()
		if err == nil {
			return nil
		}
		if time.Since(start) > patience {
			return fmt.Errorf("after %v: %w", patience, err)
		}
		if err := event.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// Init founds the cluster on all its nodes, which must be running, and waits until it is healthy.
func (c *Cluster) Init(ctx context.Context) error {
	founder := c.Processes()[0].Client()
	// Init would leave out the nodes that gossip has not brought yet.
	err := c.Await(ctx, func() error {
		status, err := founder.Cluster(ctx)
		if err != nil {
			return err
		}
		return c.allUp(status)
	})
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err = founder.Init(ctx, c.config.Groups, min(len(c.Nodes), defaultReplicas))
	}
	// On a busy machine the answer can be lost. Health then shows whether the cluster was founded.
	if err != nil && !errors.Is(err, client.ErrOutcomeUnknown) {
		return fmt.Errorf("initialize the cluster: %w", err)
	}
	_, err = c.AwaitHealthy(ctx)
	return err
}

// AwaitHealthy waits until every process is ready, and itself finds the cluster whole.
func (c *Cluster) AwaitHealthy(ctx context.Context) (status client.ClusterStatus, err error) {
	for _, p := range c.Processes() {
		err := c.Await(ctx, func() (err error) {
			if status, err = p.Client().Cluster(ctx); err != nil {
				return err
			}
			if !status.Healthy {
				return fmt.Errorf("its status is %+v", status)
			}
			return errors.Join(c.allUp(status), p.Client().Ready(ctx))
		})
		if err != nil {
			return status, fmt.Errorf("wait for %s to find the cluster healthy: %w", p.Name, err)
		}
	}
	return status, nil
}

// AwaitPreferredLeaders waits until each group is led by its first replica, after which no handover is due.
func (c *Cluster) AwaitPreferredLeaders(ctx context.Context) error {
	return c.Await(ctx, func() error {
		status, err := c.Processes()[0].Client().Cluster(ctx)
		if err != nil {
			return err
		}
		for _, group := range append(status.Groups, status.Catalog) {
			if slices.Index(group.Replicas, group.Leader) != 0 {
				return fmt.Errorf("group %d is led by %q, and not by the first of %q", group.ID, group.Leader, group.Replicas)
			}
		}
		return nil
	})
}

func (c *Cluster) allUp(status client.ClusterStatus) error {
	states := map[string]string{}
	for _, node := range status.Nodes {
		states[node.ID] = node.State
	}
	for _, p := range c.Nodes {
		if state := states[p.Name]; state != "up" && state != "drained" {
			return fmt.Errorf("node %s is not up", p.Name)
		}
	}
	return nil
}

// crashes reports the processes that ended without being told to.
func (c *Cluster) crashes() error {
	var failures []error
	for _, p := range c.Processes() {
		failures = append(failures, p.crash())
	}
	return errors.Join(failures...)
}

// CheckLogs fails if a process has logged the secret or the key.
func (c *Cluster) CheckLogs() error {
	if c.config.Secret == "" {
		return nil
	}
	for _, p := range c.Processes() {
		log, err := p.Log()
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		if bytes.Contains(log, []byte(c.config.Secret)) || bytes.Contains(log, []byte(c.Key)) {
			return fmt.Errorf("%s logged the secret or the admin key", p.Name)
		}
	}
	return nil
}
