package node

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/catalog"
	"github.com/tagshard/tagshard/shard/mark"
)

const (
	// backupIdleTime is how long a view of the catalog is held for a backup that may have gone.
	backupIdleTime = 2 * time.Minute
	maxBackupViews = 16
)

// backupViews holds the catalog still for the backups that are reading it.
type backupViews struct {
	mu   sync.Mutex // held to read a view, too
	held map[uint64]*backupView
}

type backupView struct {
	*catalog.Backup
	expiry *time.Timer
}

// readBackup answers as the leader, but for the catalog's later pages, which need only the view.
func (n *Node) readBackup(ctx context.Context, r *replica, read *wire.ReadBackup) (*wire.Reply, error) {
	if read.View == 0 {
		if _, err := r.log.Barrier(ctx); err != nil {
			return nil, err
		}
	}
	if r.shard != nil {
		return r.shard.ReadBackup(read)
	}
	n.backups.mu.Lock()
	defer n.backups.mu.Unlock()
	page := &wire.BackupPage{Node: n.id, View: read.View}
	if page.View == 0 {
		page.View = rand.Uint64() | 1
		if err := n.holdCatalog(page.View); err != nil {
			return nil, err
		}
		page.End = n.backups.held[page.View].End
	}
	view := n.backups.held[page.View]
	if view == nil {
		return nil, wire.Refuse(wire.Refusal_REJECTED, "node %s no longer holds the backup's view of the catalog", cluster.NameOf(n.id))
	}
	if page.Catalog, page.Next = view.Page(read.From); page.Next != nil {
		view.expiry.Reset(backupIdleTime)
	} else {
		view.expiry.Reset(0)
	}
	return &wire.Reply{BackupPage: page}, nil
}

// holdCatalog opens a view, which lasts until it expires or the node stops. The caller holds n.backups.mu.
func (n *Node) holdCatalog(id uint64) error {
	if len(n.backups.held) >= maxBackupViews {
		return wire.Refuse(wire.Refusal_OVERLOADED, "%d backups are reading it already", maxBackupViews)
	}
	if !n.serving.TryRLock() {
		return n.stoppedRefusal()
	}
	if n.backups.held == nil {
		n.backups.held = map[uint64]*backupView{}
	}
	life, end := context.WithCancel(n.life)
	view := &backupView{n.catalog.OpenBackup(), time.AfterFunc(backupIdleTime, end)}
	n.backups.held[id] = view
	context.AfterFunc(life, func() {
		defer n.serving.RUnlock()
		n.backups.mu.Lock()
		defer n.backups.mu.Unlock()
		delete(n.backups.held, id)
		view.Close()
	})
	return nil
}

// restoreSlot holds a restore back as writeItems does a writer.
func (r *replica) restoreSlot(ctx context.Context, command *wire.Command) (*wire.Reply, error) {
	if r.shard.Full() || r.relay.Congested(mark.Cards) {
		return nil, wire.Refuse(wire.Refusal_BUSY, "it is working off a backlog of writes")
	}
	return r.propose(ctx, command)
}
