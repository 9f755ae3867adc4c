package metrics

import (
	"github.com/cockroachdb/pebble/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/shard/mark"
)

var (
	raftLeading       = gauge("tagshard_raft_leading", "1 if this replica leads its group.", "group")
	raftTerm          = gauge("tagshard_raft_term", "The replica's term, which rises with every election.", "group")
	raftLastIndex     = gauge("tagshard_raft_last_index", "The last entry in the replica's log.", "group")
	raftCommitIndex   = gauge("tagshard_raft_commit_index", "The last entry that the replica knows to be committed.", "group")
	raftAppliedIndex  = gauge("tagshard_raft_applied_index", "The last command that the replica has applied.", "group")
	raftSnapshotIndex = gauge("tagshard_raft_snapshot_index", "The entry at the replica's last checkpoint.", "group")
	raftFollowerLag   = gauge("tagshard_raft_follower_lag_entries", "On a leader, the committed entries that a follower lacks.", "group", "follower")
	relayBacklog      = gauge("tagshard_relay_backlog_bytes", "Changes that have yet to reach the index.", "group", "hop")

	applySeconds  = counter("tagshard_group_apply_seconds_total", "Time that a shard replica has spent applying log entries.", "group")
	appliedBytes  = counter("tagshard_group_applied_bytes_total", "The size of the commands in those entries.", "group")
	searchSeconds = counter("tagshard_group_search_seconds_total", "Time that a shard replica has spent reading homes and searching stripes.", "group")

	rowMemory = gauge("tagshard_rows_memory_bytes", "Rows in memory: cached, or changed since the last checkpoint.", "state")
	rowBudget = gauge("tagshard_rows_budget_bytes", "The part of --memory that rows may take.")
	diskFree  = gauge("tagshard_disk_free_bytes", "Free space on the file system of the data directory.")
	diskSize  = gauge("tagshard_disk_size_bytes", "The size of that file system.")

	pebbleDisk        = gauge("tagshard_pebble_disk_bytes", "Disk space in use.", "store")
	pebbleReadAmp     = gauge("tagshard_pebble_read_amplification", "Tables that a read may have to consult.", "store")
	pebbleDebt        = gauge("tagshard_pebble_compaction_debt_bytes", "An estimate of what remains to be compacted.", "store")
	pebbleMemtables   = gauge("tagshard_pebble_memtable_bytes", "Memory in memtables.", "store")
	pebbleCompactions = counter("tagshard_pebble_compactions_total", "Compactions.", "store")
	pebbleFlushes     = counter("tagshard_pebble_flushes_total", "Flushes of memtables.", "store")
	pebbleCacheHits   = counter("tagshard_pebble_block_cache_hits_total", "Blocks found in the cache.", "store")
	pebbleCacheMisses = counter("tagshard_pebble_block_cache_misses_total", "Blocks not found in the cache.", "store")
)

var hopLabels = map[mark.Hop]string{mark.Cards: "items_to_stripes", mark.Changes: "stripes_to_homes"}

// Node describes a node's replicas and storage.
func Node(n *node.Node) prometheus.Collector {
	return sampler(func(s scrape) {
		stats, err := n.Stats()
		if err != nil {
			s <- prometheus.NewInvalidMetric(raftLeading.desc, err)
			return
		}
		for group, replica := range stats.Replicas {
			s.addReplica(groupLabel(group), replica)
		}
		s.addPebble("log", stats.Log)
		s.addPebble("state", stats.State.Pebble)
		s.add(rowMemory, float64(stats.State.CleanBytes), "cached")
		s.add(rowMemory, float64(stats.State.DirtyBytes), "changed")
		s.add(rowBudget, float64(stats.State.BudgetBytes))
		if stats.Disk.TotalBytes > 0 {
			s.add(diskFree, float64(stats.Disk.AvailBytes))
			s.add(diskSize, float64(stats.Disk.TotalBytes))
		}
	})
}

func (s scrape) addReplica(group string, replica node.ReplicaStats) {
	raft := replica.Raft
	s.flag(raftLeading, raft.Leading, group)
	s.add(raftTerm, float64(raft.Term), group)
	s.add(raftLastIndex, float64(raft.LastIndex), group)
	s.add(raftCommitIndex, float64(raft.CommitIndex), group)
	s.add(raftAppliedIndex, float64(raft.AppliedIndex), group)
	s.add(raftSnapshotIndex, float64(raft.SnapshotIndex), group)
	// While a wiped node is rebuilt, two followers have its name.
	lags := map[string]float64{}
	for id, follower := range raft.Followers {
		name := cluster.NameOf(id)
		lags[name] = max(lags[name], float64(raft.CommitIndex)-float64(follower.MatchIndex))
	}
	for name, lag := range lags {
		s.add(raftFollowerLag, lag, group, name)
	}
	if work := replica.Work; work != nil {
		s.add(applySeconds, work.Applying.Seconds(), group)
		s.add(appliedBytes, float64(work.AppliedBytes), group)
		s.add(searchSeconds, work.Searching.Seconds(), group)
	}
	for hop, bytes := range replica.BacklogBytes {
		s.add(relayBacklog, float64(bytes), group, hopLabels[hop])
	}
}

func (s scrape) addPebble(store string, m *pebble.Metrics) {
	s.add(pebbleDisk, float64(m.DiskSpaceUsage()), store)
	s.add(pebbleReadAmp, float64(m.ReadAmp()), store)
	s.add(pebbleDebt, float64(m.Compact.EstimatedDebt), store)
	s.add(pebbleMemtables, float64(m.MemTable.Size), store)
	s.add(pebbleCompactions, float64(m.Compact.Count), store)
	s.add(pebbleFlushes, float64(m.Flush.Count), store)
	s.add(pebbleCacheHits, float64(m.BlockCache.Hits), store)
	s.add(pebbleCacheMisses, float64(m.BlockCache.Misses), store)
}
