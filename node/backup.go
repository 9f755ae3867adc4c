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

// beginCatalogBackup opens a view of the catalog, and returns its first page.
func (n *Node) beginCatalogBackup() (*wire.Reply, error) {
	read := &wire.ReadBackup{View: rand.Uint64() | 1}
	if err := n.holdCatalog(read.View); err != nil {
		return nil, err
	}
	return n.readCatalogBackup(read)
}

func (n *Node) readCatalogBackup(read *wire.ReadBackup) (*wire.Reply, error) {
	n.backups.mu.Lock()
	defer n.backups.mu.Unlock()
	view := n.backups.held[read.View]
	if view == nil {
		return nil, wire.Refuse(wire.Refusal_UNAVAILABLE, "node %s no longer holds the backup's view of it", cluster.NameOf(n.id))
	}
	page := &wire.BackupPage{Node: n.id, View: read.View}
	if len(read.From) == 0 {
		page.End = view.End
	}
	if page.Catalog, page.Next = view.Page(read.From); page.Next != nil {
		view.expiry.Reset(backupIdleTime)
	} else {
		view.expiry.Reset(0)
	}
	return &wire.Reply{BackupPage: page}, nil
}

// holdCatalog opens a view, which lasts until it expires or the node stops.
func (n *Node) holdCatalog(id uint64) error {
	n.backups.mu.Lock()
	defer n.backups.mu.Unlock()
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
		return nil, errBacklog
	}
	return r.propose(ctx, command)
}
