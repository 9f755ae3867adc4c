package catalog

import (
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// changeLayout is a compare-and-set: it stores only the successor of the present layout.
// The answer is the layout that then holds.
func (c *Catalog) changeLayout(batch rows.Batch, next *wire.Layout) *wire.Reply {
	if present := c.layout(batch); present != nil && next.GetCluster() == present.Cluster && next.Epoch == present.Epoch+1 {
		batch.Set(c.key(layoutRow), encode(next))
	}
	return &wire.Reply{Layout: c.layout(batch)}
}

// startRebalance queues a job. A repeat queues another, which finds nothing left to do.
func (c *Catalog) startRebalance(batch rows.Batch, start *wire.StartRebalance) (*wire.Reply, error) {
	if err := c.checkRoomForJob(batch); err != nil {
		return nil, err
	}
	job := &wire.Job{Kind: wire.Job_REBALANCE, Goal: start.Goal, CreatedAtUnixMs: start.NowUnixMs}
	return &wire.Reply{Jobs: []*wire.Job{c.startJob(batch, job)}}, nil
}
