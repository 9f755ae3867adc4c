// Package node hosts replicas: it joins each group's state machine to its Raft log,
// answers routers and other nodes, and runs the relay of the groups that it leads.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/hot"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard"
	"github.com/tagshard/tagshard/shard/catalog"
	"github.com/tagshard/tagshard/shard/rows"
)

// DefaultMemoryBytes is the default of Config.MemoryBytes.
const DefaultMemoryBytes = 2 << 30

// DefaultDeadAfter is the default of Config.DeadAfter.
const DefaultDeadAfter = 5 * time.Minute

// Config says where a node keeps its data.
type Config struct {
	Dir string
	// FS is the disk unless it is set.
	FS vfs.FS
	// MemoryBytes is the budget of the whole process. Rows in memory get two thirds of it.
	MemoryBytes int64
	// OwedBytes, if set, says how much of their share the rest of the process needs. See heap.Fit.
	OwedBytes *atomic.Int64
	// StripeBits makes a new lone node's stripes 2^StripeBits ordinals long. Tests lower it from 16.
	StripeBits uint32
	// TrailingLogBytes is the log kept for a replica that is absent. Tests lower it, to force snapshots.
	TrailingLogBytes int64
	// DeadAfter is how long a node may be down before its replicas are rebuilt elsewhere.
	DeadAfter time.Duration
	// DiskTimeout is how long a write to the log may hang before the node stops. Tests lower it from 10 s.
	DiskTimeout time.Duration
	// Split says when tags split.
	Split hot.Thresholds
	// Reached, if set, is told of each step of a move before it is taken. Tests crash there.
	Reached func(step string)
	Logger  *slog.Logger
}

// Node is a running node.
type Node struct {
	id      string // of its replicas, in Raft
	config  Config
	cluster *cluster.Cluster
	space   atomic.Pointer[space]

	failOnce sync.Once
	failed   chan error
	closed   chan struct{}

	dirLock, stallWatch io.Closer
	logs                *raftlog.Store
	state               *rows.DB
	catalog             *catalog.Catalog

	completer completer
	leases    leases
	backups   backupViews

	network *raftlog.Network // nil for a lone node

	hosting  sync.Mutex // held to adopt a layout
	hosted   atomic.Pointer[wire.Layout]
	replicas atomic.Pointer[map[uint32]*replica]

	// serving is held, shared, by work that is for no one replica, and for good by Close.
	serving    sync.RWMutex
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	closeOnce  func() error
}

// openStorage returns a node that hosts nothing yet.
func openStorage(config Config, name string) (_ *Node, err error) {
	defer func() { err = advise(err, config.Dir, name) }()
	config.FS = cmp.Or(config.FS, vfs.Default)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.MemoryBytes = cmp.Or(config.MemoryBytes, DefaultMemoryBytes)
	config.DeadAfter = cmp.Or(config.DeadAfter, DefaultDeadAfter)
	config.DiskTimeout = cmp.Or(config.DiskTimeout, raftlog.DefaultDiskTimeout)
	files, dir := config.FS, config.Dir
	if err := claimDir(files, dir); err != nil {
		return nil, err
	}
	n := &Node{config: config, failed: make(chan error, 1), closed: make(chan struct{})}
	if err := cmp.Or(checkUndamaged(files, dir), checkComplete(files, dir), n.checkSpace()); err != nil {
		return nil, err
	}
	if n.dirLock, err = files.Lock(files.PathJoin(dir, "LOCK")); err != nil {
		return nil, fmt.Errorf("locking %s: %w. Is another tagshard using it?", dir, err)
	}
	if n.id, err = claimID(files, dir, name); err != nil {
		return nil, errors.Join(err, n.dirLock.Close())
	}
	if n.logs, err = raftlog.OpenStore(files, files.PathJoin(dir, logDir), config.Logger); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the log: %w", err), n.dirLock.Close())
	}
	files, n.stallWatch = n.watchedForStalls()
	if n.state, err = rows.Open(files, files.PathJoin(dir, stateDir), config.MemoryBytes, shard.Merges, config.Logger); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the state: %w", err), n.stallWatch.Close(), n.logs.Close(), n.dirLock.Close())
	}
	if err := disk.Catch(func() error { n.catalog = catalog.Open(n.state); return nil }); err != nil {
		return nil, errors.Join(cmp.Or(n.state.Alarm.Err(), err), n.stallWatch.Close(), n.logs.Close(), n.dirLock.Close())
	}
	if config.OwedBytes != nil {
		n.state.Yield(config.OwedBytes)
	}
	n.replicas.Store(&map[uint32]*replica{})
	n.life, n.stop = context.WithCancel(context.Background())
	n.background.Go(func() { n.watchSpace(n.life) })
	go n.watchStorage()
	n.closeOnce = sync.OnceValue(n.closeUnlessFailed)
	return n, nil
}

// ID returns the id of the node's replicas.
func (n *Node) ID() string { return n.id }

// Cluster returns the node's view of the cluster, for a router in the same process.
func (n *Node) Cluster() *cluster.Cluster { return n.cluster }

// Close stops the node, after a checkpoint of each replica. If its storage has failed, which
// Failed reports, it waits for nothing: a write to such a disk may never return.
func (n *Node) Close() error { return n.closeOnce() }

func (n *Node) closeUnlessFailed() error {
	defer close(n.closed)
	defer n.stop()
	if n.logs.Alarm.Err() != nil {
		return n.dirLock.Close()
	}
	return errors.Join(n.explain(n.logs.Alarm.Unless(n.close)), n.dirLock.Close())
}

func (n *Node) close() error {
	n.hosting.Lock() // no replica starts after this
	n.stop()
	n.hosting.Unlock()
	n.background.Wait()
	var errs []error
	for _, r := range *n.replicas.Load() {
		r.stopWork()
		errs = append(errs, r.log.Close())
	}
	for _, r := range *n.replicas.Load() {
		r.serving.Lock()
	}
	n.serving.Lock()
	return errors.Join(append(errs, n.state.Close(), n.stallWatch.Close(), n.logs.Close())...)
}
