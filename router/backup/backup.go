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
	"maps"
	"math/rand/v2"
	"slices"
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
	jobs, err := t.jobs(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.out.Write(&wire.BackupPart{Part: &wire.BackupPart_Header{Header: header}}); err != nil {
		return nil, err
	}
	err = t.eachPage(ctx, func(page *wire.BackupSlot) error {
		return t.out.Write(&wire.BackupPart{Part: &wire.BackupPart_Slot{Slot: page}})
	})
	if err != nil {
		return nil, err
	}
	end, err := t.copyCatalog(ctx)
	if err == nil {
		end, err = t.withOverlapping(ctx, end, jobs)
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

// jobs returns those that the catalog remembers, oldest first.
func (t *taker) jobs(ctx context.Context) ([]*wire.Job, error) {
	reply, err := t.call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ReadJobs{ReadJobs: &wire.ReadJobs{}}})
	return reply.GetJobs(), err
}

// withOverlapping adds the erasures and deletions of namespaces that ended during the backup, since
// slots that were read before their turn still need them. An erasure forgets its user as it ends,
// so only one that was seen at the start can be run again.
func (t *taker) withOverlapping(ctx context.Context, end *wire.BackupEnd, atStart []*wire.Job) (*wire.BackupEnd, error) {
	atEnd, err := t.jobs(ctx)
	if err != nil {
		return nil, err
	}
	held, lastAtStart := map[uint32]*wire.Job{}, uint32(0)
	for _, job := range atStart {
		if lastAtStart = job.Id; format.Holds(job) && (job.Kind == wire.Job_ERASE_USER || job.Kind == wire.Job_DELETE_NAMESPACE) {
			held[job.Id] = job
		}
	}
	for _, job := range atEnd {
		if job.State == wire.Job_CANCELLED {
			delete(held, job.Id)
		} else if job.Kind == wire.Job_DELETE_NAMESPACE && lastAtStart < job.Id && job.Id <= end.LastJob {
			held[job.Id] = &wire.Job{Id: job.Id, Kind: job.Kind, Namespace: job.Namespace, NamespaceName: job.NamespaceName, CreatedAtUnixMs: job.CreatedAtUnixMs}
		}
	}
	for _, job := range end.Jobs {
		held[job.Id] = job
	}
	jobs := slices.Collect(maps.Values(held))
	slices.SortFunc(jobs, func(a, b *wire.Job) int { return cmp.Compare(a.Id, b.Id) })
	return &wire.BackupEnd{
		IdSeed: end.IdSeed, LastTerm: end.LastTerm, DictionaryVersion: end.DictionaryVersion, LastJob: end.LastJob, Keys: end.Keys, Jobs: jobs,
	}, nil
}
