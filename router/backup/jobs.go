package backup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// lookEvery is far less than the catalog takes to forget a job.
const lookEvery = time.Second

// overlapping gathers the erasures and the deletions of namespaces that run during a backup.
// A restore must run them again even if they ended, for the slots that were read before their turn.
type overlapping struct {
	calls
	held   map[uint32]*wire.Job
	last   uint32 // the newest job seen
	looked time.Time
}

func (o *overlapping) keepUp(ctx context.Context) error {
	if time.Since(o.looked) < lookEvery {
		return nil
	}
	return o.look(ctx)
}

// look reads the catalog's jobs. Those that have ended by the first look do not overlap.
func (o *overlapping) look(ctx context.Context) error {
	reply, err := o.call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ReadJobs{ReadJobs: &wire.ReadJobs{WithErased: true}}})
	if err != nil {
		return err
	}
	first := o.looked.IsZero()
	if !first && len(reply.Jobs) > 0 && reply.Jobs[0].Id > o.last+1 {
		return problem.New(problem.Unavailable, "the backup did not finish: while it was held up, more jobs ran than the catalog remembers. Take it again")
	}
	for _, job := range reply.Jobs {
		switch {
		case job.Kind != wire.Job_ERASE_USER && job.Kind != wire.Job_DELETE_NAMESPACE:
		case job.State == wire.Job_CANCELLED:
			delete(o.held, job.Id)
		case job.Id > o.last && (!first || job.State == wire.Job_RUNNING):
			job.State, o.held[job.Id] = wire.Job_RUNNING, job
		}
		o.last = max(o.last, job.Id)
	}
	o.looked = time.Now()
	return nil
}

// addTo returns the end of a backup, with the jobs that were asked for before its catalog was read.
func (o *overlapping) addTo(ctx context.Context, end *wire.BackupEnd) (*wire.BackupEnd, error) {
	if err := o.look(ctx); err != nil {
		return nil, err
	}
	maps.DeleteFunc(o.held, func(id uint32, _ *wire.Job) bool { return id > end.LastJob })
	for _, job := range end.Jobs {
		o.held[job.Id] = job
	}
	jobs := slices.SortedFunc(maps.Values(o.held), func(a, b *wire.Job) int { return cmp.Compare(a.Id, b.Id) })
	for _, job := range jobs {
		if job.Kind == wire.Job_ERASE_USER && job.User == "" {
			return nil, problem.New(problem.Unavailable,
				"the backup did not finish: it would hold only part of job %d, an erasure that the catalog's new leader cannot describe. Take it again", job.Id)
		}
	}
	return &wire.BackupEnd{
		IdSeed: end.IdSeed, LastTerm: end.LastTerm, DictionaryVersion: end.DictionaryVersion, LastJob: end.LastJob, Keys: end.Keys, Jobs: jobs,
	}, nil
}
