package testbed

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/tagshard/tagshard/client"
)

// AddNextNode adds a node that has not started, named and zoned as those of Config are.
func (c *Cluster) AddNextNode() (*Process, error) {
	i := len(c.Nodes)
	return c.AddNode("n"+strconv.Itoa(i+1), "z"+strconv.Itoa(i%defaultZones+1))
}

// Discard kills a node for good. Only its log remains.
func (c *Cluster) Discard(node *Process) {
	node.Kill()
	c.Nodes = slices.DeleteFunc(slices.Clone(c.Nodes), func(p *Process) bool { return p == node })
}

// Wipe kills a node and deletes its data. It keeps its name and its addresses.
func (p *Process) Wipe() error {
	p.Kill()
	return os.RemoveAll(p.dataDir())
}

// AwaitJob waits for a job to end, and fails unless it is done.
func AwaitJob(ctx context.Context, c *client.Client, id string) error {
	for job, err := range c.WatchJob(ctx, id) {
		if err != nil {
			return fmt.Errorf("wait for job %s: %w", id, err)
		}
		if job.State != client.JobRunning && job.State != client.JobDone {
			return fmt.Errorf("the %s job %s is %s: %s", job.Kind, id, job.State, job.Error)
		}
	}
	return nil
}

// Verify fails unless the index equals the records, and replicas equal each other.
func Verify(ctx context.Context, c *client.Client) error {
	result, err := c.Verify(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("verify: %w", err)
	case !result.OK:
		return fmt.Errorf("verify found %d differences: %q", result.Differences, result.Details)
	default:
		return nil
	}
}
