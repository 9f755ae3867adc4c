package node

import (
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// Stats describes a node at one moment.
type Stats struct {
	// Replicas is by group.
	Replicas map[uint32]ReplicaStats
	Log      *pebble.Metrics
	State    rows.Stats
	// Disk is zero if the file system does not tell.
	Disk vfs.DiskUsage
}

// ReplicaStats describes one of a node's replicas.
type ReplicaStats struct {
	Raft raftlog.Status
	// BacklogBytes is what the relay has yet to pass on. The catalog has none.
	BacklogBytes map[mark.Hop]int64
	// Work is nil for the catalog.
	Work *Work
}

// Stats asks no other node. It fails once the node has stopped.
func (n *Node) Stats() (*Stats, error) {
	if !n.serving.TryRLock() {
		return nil, n.stoppedRefusal()
	}
	defer n.serving.RUnlock()
	log, err := n.logs.PebbleMetrics()
	if err != nil {
		return nil, err
	}
	stats := &Stats{Replicas: map[uint32]ReplicaStats{}, Log: log, State: n.state.Stats()}
	stats.Disk, _ = n.config.FS.GetDiskUsage(n.config.Dir)
	for group, r := range *n.replicas.Load() {
		described := ReplicaStats{Raft: r.log.Status()}
		if r.shard != nil {
			described.BacklogBytes, described.Work = map[mark.Hop]int64{}, r.work.read()
			for hop := range mark.Hops {
				described.BacklogBytes[hop] = r.shard.BacklogBytes(hop)
			}
		}
		stats.Replicas[group] = described
	}
	return stats, nil
}
