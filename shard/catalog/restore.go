package catalog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// restorationRow is a first byte of a key, like layoutRow.
const restorationRow byte = 50

// restoration returns an empty record if there was never a restore.
func (c *Catalog) restoration(from reader) *wire.Restoration {
	state := &wire.Restoration{}
	rows.Must(state.UnmarshalVT(from.Get(c.key(restorationRow))))
	return state
}

// Restoration returns the record of the last restore, which is empty if there was none.
func (c *Catalog) Restoration() *wire.Restoration {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	return c.restoration(c.Space)
}

// idSeed returns what tag ids are derived from.
func (c *Catalog) idSeed(from reader) uint64 {
	return cmp.Or(c.restoration(from).IdSeed, c.layout(from).GetCluster())
}

func (c *Catalog) restore(batch rows.Batch, step *wire.RestoreCatalog) (*wire.Reply, error) {
	state := c.restoration(batch)
	ours := step.Attempt != 0 && step.Attempt == state.Attempt
	var err error
	switch {
	case ours && (step.GetBegin() != nil || !state.Unfinished): // a repeat
	case step.GetBegin() != nil:
		err = c.beginRestore(batch, state, step)
	case !ours:
		err = problem.New(problem.NotEmpty, "another attempt has taken over the restore")
	case step.GetFinish() != nil:
		err = c.finishRestore(batch, state, step.GetFinish())
	default:
		err = c.restoreRows(batch, step.GetRows())
	}
	return &wire.Reply{Restoration: state}, err
}

func (c *Catalog) beginRestore(batch rows.Batch, state *wire.Restoration, step *wire.RestoreCatalog) error {
	switch {
	case state.Unfinished && state.Backup.GetId() != step.GetBegin().Id:
		return problem.New(problem.NotEmpty, "the cluster holds part of another backup, begun at %s. Restore that one again, or use a new cluster",
			time.UnixMilli(state.Backup.BeganAtUnixMs).UTC().Format(time.RFC3339))
	case batch.Get(c.key(termCounterRow)) != nil:
		return backup.NotEmpty(state, step.GetBegin())
	}
	state.Backup, state.Attempt, state.Unfinished = step.GetBegin(), step.Attempt, true
	c.announce(batch, state, c.version(batch))
	return nil
}

// announce stores the state under a version so far past after that every cache starts afresh.
func (c *Catalog) announce(batch rows.Batch, state *wire.Restoration, after uint64) {
	state.DictionaryVersion = after + keptChanges + 1
	batch.Set(c.key(versionRow), binary.AppendUvarint(nil, state.DictionaryVersion))
	batch.Set(c.key(restorationRow), encode(state))
}

func (c *Catalog) restoreRows(batch rows.Batch, page *wire.BackupCatalog) error {
	if err := backup.CheckCatalog(page); err != nil {
		return wire.Refuse(wire.Refusal_REJECTED, "%v", err)
	}
	for _, counter := range page.GetCounters() {
		batch.Set(c.key(ordinalCounterRow, counter.Namespace), binary.AppendUvarint(nil, uint64(counter.LastOrdinal)))
	}
	for _, t := range page.GetTerms() {
		c.put(batch, t)
	}
	for _, receipt := range page.GetReceipts() {
		batch.Set(append(c.key(receiptRow, receipt.Day), receipt.Request...), receipt.Reply)
	}
	return nil
}

// finishRestore sets the term counter last of all, so that the cluster counts as empty until then.
func (c *Catalog) finishRestore(batch rows.Batch, state *wire.Restoration, end *wire.BackupEnd) error {
	if err := backup.CheckEnd(end); err != nil {
		return wire.Refuse(wire.Refusal_REJECTED, "%v", err)
	}
	if end.LastTerm > 0 {
		batch.Set(c.key(termCounterRow), binary.AppendUvarint(nil, uint64(end.LastTerm)))
	}
	state.Unfinished, state.IdSeed = false, end.IdSeed
	// Restored receipts name the backup's versions, which routers wait for.
	c.announce(batch, state, max(c.version(batch), end.DictionaryVersion))
	c.restoreKeys(batch, end.Keys)
	c.restoreJobs(batch, end, state.DictionaryVersion)
	return nil
}

// restoreKeys leaves the cluster's own keys as they are: one of them is the operator's.
func (c *Catalog) restoreKeys(batch rows.Batch, keys []*wire.Key) {
	own := c.keyTable(batch)
	keys = slices.DeleteFunc(keys, func(key *wire.Key) bool {
		return slices.ContainsFunc(own, func(other *wire.Key) bool { return other.Id == key.Id || bytes.Equal(other.Hash, key.Hash) })
	})
	batch.Set(c.key(apiKeyRow), encode(&wire.Keys{Keys: append(keys, own...)}))
}

// restoreJobs starts each job over, since the items may be older than its cursor.
// A job keeps its id, unless this cluster has used that.
func (c *Catalog) restoreJobs(batch rows.Batch, end *wire.BackupEnd, version uint64) {
	used := decodeNumber(batch.Get(c.key(jobCounterRow)))
	batch.Set(c.key(jobCounterRow), binary.AppendUvarint(nil, uint64(max(used, end.LastJob))))
	for _, job := range end.Jobs {
		if job.Version, job.Cursor, job.Progress, job.Error = version, 0, 0, ""; job.Kind != wire.Job_SWEEP {
			job.Term = 0
		}
		if job.Id > used {
			batch.Set(c.key(jobRow, job.Id), encode(job))
		} else {
			c.startJob(batch, job)
		}
	}
}
