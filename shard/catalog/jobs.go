package catalog

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

const (
	// keptJobs is how many jobs are remembered, and so how many may be waiting.
	keptJobs = 1000
	// termsPerCleaning bounds the time for which one command holds the catalog.
	termsPerCleaning = 500
)

func (c *Catalog) job(from reader, id uint32) *wire.Job {
	job := &wire.Job{}
	rows.Must(job.UnmarshalVT(from.Get(c.key(jobRow, id))))
	return job
}

func running(job *wire.Job) bool { return job.Id != 0 && job.State == wire.Job_RUNNING }

// checkRoomForJob refuses if the job that a new one would displace has not ended.
func (c *Catalog) checkRoomForJob(from reader) error {
	if last := decodeNumber(from.Get(c.key(jobCounterRow))); last >= keptJobs && running(c.job(from, last+1-keptJobs)) {
		return problem.New(problem.Overloaded, "%d jobs are waiting already. Nothing was changed", keptJobs)
	}
	return nil
}

// startJob stores a job, and returns what may be told of it.
func (c *Catalog) startJob(batch rows.Batch, job *wire.Job) *wire.Job {
	job.Id, _ = take(batch, c.key(jobCounterRow), 1, math.MaxUint32)
	batch.Set(c.key(jobRow, job.Id), encode(job))
	if job.Id > keptJobs {
		batch.Delete(c.key(jobRow, job.Id-keptJobs))
		delete(c.erased, job.Id-keptJobs)
	}
	job.User = ""
	return job
}

func (c *Catalog) updateJob(batch rows.Batch, update *wire.UpdateJob) (*wire.Reply, error) {
	job := c.job(batch, update.Id)
	switch {
	case !running(job):
		return &wire.Reply{Jobs: []*wire.Job{job}}, nil
	case update.State == wire.Job_CANCELLED && (job.Kind == wire.Job_SWEEP || job.Kind == wire.Job_DELETE_NAMESPACE):
		return nil, problem.New(problem.NotCancellable, "job %d finishes a change that already holds, and cannot be cancelled", job.Id)
	}
	job.State, job.Error = update.State, update.Error
	job.Cursor, job.Progress = max(job.Cursor, update.Cursor), max(job.Progress, update.Progress)
	if !running(job) {
		c.erased.note(job)
		job.User = ""
		if job.Kind == wire.Job_SWEEP {
			c.endSweep(batch, job)
		}
	}
	batch.Set(c.key(jobRow, job.Id), encode(job))
	return &wire.Reply{Jobs: []*wire.Job{job}}, nil
}

// endSweep stops searches from looking under a number that no item holds any more.
func (c *Catalog) endSweep(batch rows.Batch, job *wire.Job) {
	r := &revision{Catalog: c, batch: batch, change: wire.Change{Swept: true}}
	for _, holder := range [...]*wire.Term{c.termRow(batch, job.Namespace), c.numbered(batch, job.Term)} {
		if i := slices.Index(holder.Unswept, job.Term); i >= 0 {
			next := clone(holder)
			next.Unswept = slices.Delete(next.Unswept, i, i+1)
			r.replace(holder, next)
		}
	}
	r.commit()
}

// cleanTerms takes the next terms through a job: it deletes those of a deleted
// namespace, or takes an erased user's name off them. The job's term is the last one done.
func (c *Catalog) cleanTerms(batch rows.Batch, id uint32) *wire.Reply {
	job, r, reply := c.job(batch, id), &revision{Catalog: c, batch: batch}, &wire.Reply{}
	if !running(job) || job.Kind == wire.Job_SWEEP {
		return reply
	}
	last, _ := binary.Uvarint(batch.Get(c.key(termCounterRow)))
	job.Term = max(job.Term, job.Namespace) // its terms are all newer than it
	for left := termsPerCleaning; left > 0 && uint64(job.Term) < last; left-- {
		job.Term++
		switch t := c.termRow(batch, job.Term); {
		case t.Namespace != job.Namespace:
		case job.Kind == wire.Job_DELETE_NAMESPACE:
			c.drop(batch, t) // no name leads to these any more, so no cache needs telling
		case t.CreatedBy == job.User:
			next := clone(t)
			next.CreatedBy = ""
			r.replace(t, next)
		}
	}
	if uint64(job.Term) < last {
		reply.Number = 1
	} else if job.Kind == wire.Job_DELETE_NAMESPACE {
		batch.Delete(c.key(ordinalCounterRow, job.Namespace))
		for key := range c.Scan(c.key(allowanceRow, job.Namespace), c.key(allowanceRow, job.Namespace+1)) {
			batch.Delete(key)
		}
	}
	batch.Set(c.key(jobRow, job.Id), encode(job))
	reply.DictionaryVersion = r.commit()
	return reply
}

// Jobs returns the job with an id, if it is kept; or, for zero, all that are, oldest first.
func (c *Catalog) Jobs(id uint32) (jobs []*wire.Job) {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	start, end := c.key(jobRow), c.key(jobRow+1)
	if id != 0 {
		start, end = c.key(jobRow, id), append(c.key(jobRow, id), 0)
	}
	for _, data := range c.Scan(start, end) {
		job := &wire.Job{}
		rows.Must(job.UnmarshalVT(data))
		jobs = append(jobs, job)
	}
	return jobs
}

// RunningJobs returns the jobs that have not ended, oldest first.
func (c *Catalog) RunningJobs() []*wire.Job {
	return slices.DeleteFunc(c.Jobs(0), func(job *wire.Job) bool { return !running(job) })
}
