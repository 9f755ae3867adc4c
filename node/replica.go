package node

import (
	"context"
	"maps"
	"sync"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/hot"
	"github.com/tagshard/tagshard/node/rebalance"
	"github.com/tagshard/tagshard/node/relay"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard"
)

// replica is the node's member of one group. The catalog's has no shard, relay or watcher.
type replica struct {
	seat    string
	log     *raftlog.Replica
	shard   *shard.Group
	relay   *relay.Relay
	watcher *hot.Watcher

	suggester   suggester
	reconciling sync.Mutex
	work        workMeter

	// serving is held, shared, by every call, and for good once the replica is dropped or the node closes.
	serving    sync.RWMutex
	stop       context.CancelFunc
	background sync.WaitGroup
}

// host starts the node's replica of a group, unless it is running. The caller holds n.hosting.
func (n *Node) host(group *wire.Layout_Group, stripeBits uint32) (*replica, error) {
	if r := (*n.replicas.Load())[group.Id]; r != nil {
		return r, nil
	}
	r, logger := &replica{seat: group.Seat(n.id)}, n.config.Logger.With("group", group.Id)
	var machine raftlog.StateMachine = n.catalog
	if group.Id != place.Catalog {
		r.shard = shard.Open(n.state, group.Id, stripeBits)
		machine = r.work.meter(r.shard)
	}
	var err error
	r.log, err = raftlog.Open(raftlog.Config{
		Group: group.Id, ID: r.seat, Store: n.logs, Machine: machine, Network: n.network, Logger: n.config.Logger, Fatal: n.failStorage,
		TrailingLogBytes: n.config.TrailingLogBytes, DiskTimeout: n.config.DiskTimeout,
	})
	if err != nil {
		return nil, err
	}
	var life context.Context
	if life, r.stop = context.WithCancel(n.life); r.shard != nil {
		r.relay = relay.New(group.Id, r.shard, r.log, n.cluster, logger)
		r.watcher = hot.New(group.Id, r.shard, r.log, n.cluster, n.config.Split, logger)
		r.background.Go(func() { r.relay.Run(life) })
		r.background.Go(n.guarded(func() { r.watcher.Run(life) }))
	} else {
		r.background.Go(n.guarded(func() { n.watchLeadership(life, r) }))
		r.background.Go(n.guarded(func() {
			rebalance.Run(life, rebalance.Config{
				Cluster: n.cluster, Catalog: n.catalog, Log: r.log, DeadAfter: n.config.DeadAfter, Logger: n.config.Logger, Reached: n.config.Reached,
			})
		}))
	}
	replicas := maps.Clone(*n.replicas.Load())
	replicas[group.Id] = r
	n.replicas.Store(&replicas)
	return r, nil
}

func (r *replica) stopWork() {
	r.stop()
	r.background.Wait()
}

// drop stops the node's replica of a group, if it is running, and erases it. The log
// goes first: state without a log is a valid start for a later replica, and the reverse is not.
// The caller holds n.hosting.
func (n *Node) drop(group uint32) error {
	replicas := maps.Clone(*n.replicas.Load())
	if r := replicas[group]; r != nil {
		delete(replicas, group)
		n.replicas.Store(&replicas)
		r.stopWork()
		if err := r.log.Abandon(); err != nil {
			return err
		}
		if r.serving.Lock(); r.shard != nil {
			r.shard.Close()
		}
	}
	n.config.Logger.Info("dropping a replica", "group", group)
	if err := n.logs.Drop(group); err != nil {
		return err
	}
	if group == place.Catalog {
		return n.catalog.Clear()
	}
	return n.state.Space(group).Clear()
}
