package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	spaceCheckEvery = 250 * time.Millisecond
	// The reserve is a quarter of the disk, up to maxReserveBytes. A node that is into it leads nothing that another
	// can. With half left it refuses writes, and with a sixteenth it stops: on a full disk Pebble retries for ever.
	maxReserveBytes = 1 << 30
)

// space is how full the node's disk was at the last check.
type space struct {
	// shortage is nil unless the node is into its reserve.
	shortage *wire.Refusal
	refusing bool
}

// checkSpace fails if the node must stop. A file system that does not tell its size is never short.
func (n *Node) checkSpace() error {
	usage, err := n.config.FS.GetDiskUsage(n.config.Dir)
	if err != nil && !errors.Is(err, vfs.ErrUnsupported) && !errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("measuring the free space in %s: %w", n.config.Dir, err)
	}
	free, reserve := usage.AvailBytes, min(usage.TotalBytes/4, maxReserveBytes)
	if free < reserve/16 {
		return fmt.Errorf("the disk of %s is full: %s is free. Free at least %s, and start the node again", n.config.Dir, humanize.IBytes(free), humanize.IBytes(reserve))
	}
	next := &space{refusing: free < reserve/2}
	if free < reserve {
		next.shortage = wire.Refuse(wire.Refusal_NO_SPACE, "its leader's disk is nearly full: %s is free, and it needs %s", humanize.IBytes(free), humanize.IBytes(reserve/2))
	}
	if last := n.space.Swap(next); next.refusing && (last == nil || !last.refusing) {
		n.config.Logger.Warn("the disk is nearly full, so writes are refused", "free", humanize.IBytes(free), "needed", humanize.IBytes(reserve/2))
	} else if !next.refusing && last != nil && last.refusing {
		n.config.Logger.Info("the disk has room for writes again")
	}
	return nil
}

func (n *Node) watchSpace(ctx context.Context) {
	for event.Sleep(ctx, spaceCheckEvery) == nil {
		if err := n.checkSpace(); err != nil {
			n.fail(err)
		}
	}
}

// refuseForSpace lets through whatever frees space, or finishes what has been acknowledged.
func (n *Node) refuseForSpace(r *replica, command *wire.Command) error {
	space := n.space.Load()
	if _, leading := r.log.Leading(); !space.refusing || !leading {
		return nil
	}
	switch op := command.Op.(type) {
	case *wire.Command_WriteItems:
		if slices.ContainsFunc(op.WriteItems.Edits, func(edit *wire.Edit) bool { return !edit.Delete && !edit.Purge }) {
			return space.shortage
		}
	case *wire.Command_CreateTerms, *wire.Command_Transact, *wire.Command_RestoreSlot, *wire.Command_RestoreCatalog:
		return space.shortage
	}
	return nil
}
