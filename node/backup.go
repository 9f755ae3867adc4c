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
	// backupIdleTime is how long a view is held for a backup that may have gone.
	backupIdleTime = 2 * time.Minute
	maxBackupViews = 16
)

// backupViews holds the catalog, or a slot's entries, still for the backups that are reading them.
type backupViews struct {
	mu   sync.Mutex // held to read a view, too
	held map[uint64]*backupView
}

type backupView struct {
	pager
	expiry *time.Timer
}

// pager reads rows as they were when it was opened.
type pager interface {
	Page(from []byte) (*wire.BackupPage, error)
	Close()
}

type catalogPager struct{ *catalog.Backup }

func (c catalogPager) Page(from []byte) (*wire.BackupPage, error) {
	page := &wire.BackupPage{}
	if page.Catalog, page.Next = c.Backup.Page(from); len(from) == 0 {
		page.End = c.End
	}
	return page, nil
}

// beginCatalogBackup opens a view of the catalog, and returns its first page.
func (n *Node) beginCatalogBackup() (*wire.Reply, error) {
	view, err := n.holdView(catalogPager{n.catalog.OpenBackup()})
	if err != nil {
		return nil, err
	}
	return n.readHeldView(&wire.ReadBackup{View: view})
}

// readSlotBackup returns a page of a slot, and holds the view that the next must come from, if there is one.
func (n *Node) readSlotBackup(r *replica, read *wire.ReadBackup) (*wire.Reply, error) {
	page, rest, err := r.shard.ReadBackup(read)
	if rest != nil {
		page.Node = n.id
		page.View, err = n.holdView(rest)
	}
	if err != nil {
		return nil, err
	}
	return &wire.Reply{BackupPage: page}, nil
}

func (n *Node) readHeldView(read *wire.ReadBackup) (*wire.Reply, error) {
	n.backups.mu.Lock()
	defer n.backups.mu.Unlock()
	view := n.backups.held[read.View]
	if view == nil {
		return nil, wire.Refuse(wire.Refusal_UNAVAILABLE, "node %s no longer holds the backup's view of it", cluster.NameOf(n.id))
	}
	page, err := view.Page(read.From)
	if page.Node, page.View = n.id, read.View; page.Next != nil {
		view.expiry.Reset(backupIdleTime)
	} else {
		view.expiry.Reset(0)
	}
	if err != nil {
		return nil, err
	}
	return &wire.Reply{BackupPage: page}, nil
}

// holdView keeps a view until it expires or the node stops, and returns its id. It closes one that it refuses.
func (n *Node) holdView(opened pager) (id uint64, err error) {
	n.backups.mu.Lock()
	defer n.backups.mu.Unlock()
	if len(n.backups.held) >= maxBackupViews {
		err = wire.Refuse(wire.Refusal_OVERLOADED, "%d backups are reading it already", maxBackupViews)
	} else if !n.serving.TryRLock() {
		err = n.stoppedRefusal()
	}
	if err != nil {
		opened.Close()
		return 0, err
	}
	if n.backups.held == nil {
		n.backups.held = map[uint64]*backupView{}
	}
	life, end := context.WithCancel(n.life)
	id = rand.Uint64() | 1
	n.backups.held[id] = &backupView{opened, time.AfterFunc(backupIdleTime, end)}
	context.AfterFunc(life, func() {
		defer n.serving.RUnlock()
		n.backups.mu.Lock()
		defer n.backups.mu.Unlock()
		delete(n.backups.held, id)
		opened.Close()
	})
	return id, nil
}

// restoreSlot holds a restore back as writeItems does a writer.
func (r *replica) restoreSlot(ctx context.Context, command *wire.Command) (*wire.Reply, error) {
	if r.shard.Full() || r.relay.Congested(mark.Cards) {
		return nil, errBacklog
	}
	return r.propose(ctx, command)
}
