package backup

import (
	"context"

	format "github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// calls reaches the cluster for work that has no deadline, and gives each call one of its own.
type calls struct{ *cluster.Cluster }

func step(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limits.RetryWindow)
	defer cancel()
	return do(ctx)
}

func (c calls) call(ctx context.Context, request *wire.Request) (reply *wire.Reply, err error) {
	err = step(ctx, func(ctx context.Context) (err error) {
		reply, err = dictionary.CallCatalog(ctx, c.Cluster, request)
		return err
	})
	return reply, err
}

// callSlot asks the group that owns a slot, following it if it moves.
func (c calls) callSlot(ctx context.Context, slot uint32, request func(group uint32) *wire.Request) (reply *wire.Reply, err error) {
	err = step(ctx, func(ctx context.Context) (err error) {
		reply, err = c.CallSlot(ctx, place.Slot(slot), request)
		return err
	})
	return reply, err
}

func (c calls) restoration(ctx context.Context) (*wire.Restoration, error) {
	reply, err := c.call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ReadRestoration{ReadRestoration: &wire.Empty{}}})
	return reply.GetRestoration(), err
}

// CheckWhole fails if the cluster holds part of a backup.
func CheckWhole(ctx context.Context, c *cluster.Cluster) error {
	state, err := calls{c}.restoration(ctx)
	if state.GetUnfinished() {
		return format.ErrRestoring
	}
	return err
}

func readBackup(group uint32, read *wire.ReadBackup) *wire.Request {
	return &wire.Request{Group: group, Op: &wire.Request_ReadBackup{ReadBackup: read}}
}

// eachPage passes on every page of every slot that holds any row.
func (c calls) eachPage(ctx context.Context, use func(*wire.BackupSlot) error) error {
	for read := (&wire.ReadBackup{}); read.Slot < place.Slots; {
		reply, err := c.callSlot(ctx, read.Slot, func(group uint32) *wire.Request { return readBackup(group, read) })
		if err != nil {
			return err
		}
		page := reply.BackupPage
		if rows := page.Slot; len(rows.Claims)+len(rows.Receipts)+len(rows.Items)+len(rows.Entries) > 0 {
			if err := use(rows); err != nil {
				return err
			}
		}
		if read = (&wire.ReadBackup{Slot: read.Slot, From: page.Next}); len(page.Next) == 0 {
			read.Slot++
		}
	}
	return nil
}
