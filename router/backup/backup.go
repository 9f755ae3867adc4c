// Package backup takes a backup of a serving cluster, and restores one into an empty cluster.
//
// Slots are read one after another, and the catalog last, at one moment. So each item
// is as of some time during the backup, and holds no number that the catalog has yet to
// give. It may hold one that has been retired since, which a restore tidies away.
package backup

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"time"

	format "github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// Take writes a backup that holds every write acknowledged before the call.
func Take(ctx context.Context, c *cluster.Cluster, output io.Writer) (*format.Contents, error) {
	t := &taker{calls: calls{c}, out: format.NewWriter(output)}
	header := &wire.BackupHeader{Id: rand.Uint64() | 1, BeganAtUnixMs: time.Now().UnixMilli()}
	before, err := t.restoration(ctx)
	if before.GetUnfinished() {
		return nil, format.ErrRestoring
	} else if err != nil {
		return nil, err
	}
	jobs := &overlapping{calls: t.calls, held: map[uint32]*wire.Job{}}
	if err := jobs.look(ctx); err != nil {
		return nil, err
	}
	if err := t.out.Write(&wire.BackupPart{Part: &wire.BackupPart_Header{Header: header}}); err != nil {
		return nil, err
	}
	err = t.eachPage(ctx, func(page *wire.BackupSlot) error {
		return cmp.Or(t.out.Write(&wire.BackupPart{Part: &wire.BackupPart_Slot{Slot: page}}), jobs.keepUp(ctx))
	})
	if err != nil {
		return nil, err
	}
	end, err := t.copyCatalog(ctx)
	if err == nil {
		end, err = jobs.addTo(ctx, end)
	}
	if err != nil {
		return nil, err
	}
	if after, err := t.restoration(ctx); err != nil {
		return nil, err
	} else if after.GetAttempt() != before.GetAttempt() {
		return nil, problem.New(problem.Unavailable, "the backup did not finish: a restore began meanwhile")
	}
	return &t.out.Contents, t.out.Write(&wire.BackupPart{Part: &wire.BackupPart_End{End: end}})
}

type taker struct {
	calls
	out *format.Writer
}

func (t *taker) copyCatalog(ctx context.Context) (*wire.BackupEnd, error) {
	reply, err := t.call(ctx, readBackup(place.Catalog, &wire.ReadBackup{}))
	end := reply.GetBackupPage().GetEnd()
	for err == nil {
		page := reply.BackupPage
		if err = t.out.Write(&wire.BackupPart{Part: &wire.BackupPart_Catalog{Catalog: page.Catalog}}); err != nil || len(page.Next) == 0 {
			break
		}
		reply, err = t.nextHeld(ctx, place.Catalog, page)
	}
	return end, err
}
