package backup

import (
	"context"
	"fmt"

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

// nextHeld reads on in a view, which only the node that holds it can.
func (c calls) nextHeld(ctx context.Context, group uint32, last *wire.BackupPage) (reply *wire.Reply, err error) {
	err = step(ctx, func(ctx context.Context) (err error) {
		if reply, err = c.Ask(ctx, last.Node, readBackup(group, &wire.ReadBackup{View: last.View, From: last.Next})); err != nil {
			return fmt.Errorf("node %s held a view for it, and no longer does: %w", cluster.NameOf(last.Node), &cluster.Error{Group: group, Last: wire.RefusalOf(err)})
		}
		return nil
	})
	return reply, err
}

// eachPage passes on every page of every slot that holds any row.
func (c calls) eachPage(ctx context.Context, use func(*wire.BackupSlot) error) error {
	for slot := range uint32(place.Slots) {
		if err := c.eachPageOf(ctx, slot, use); err != nil {
			return err
		}
	}
	return nil
}

func (c calls) eachPageOf(ctx context.Context, slot uint32, use func(*wire.BackupSlot) error) (err error) {
	var reply *wire.Reply
	for more := true; more; more = len(reply.BackupPage.Next) > 0 {
		if last := reply.GetBackupPage(); last.GetView() != 0 {
			reply, err = c.nextHeld(ctx, c.Known().Owners[slot], last)
		} else {
			read := &wire.ReadBackup{Slot: slot, From: last.GetNext()}
			reply, err = c.callSlot(ctx, slot, func(group uint32) *wire.Request { return readBackup(group, read) })
		}
		if rows := reply.GetBackupPage().GetSlot(); err == nil && len(rows.Claims)+len(rows.Receipts)+len(rows.Items)+len(rows.Entries) > 0 {
			err = use(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
