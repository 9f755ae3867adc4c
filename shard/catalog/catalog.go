// Package catalog is the state machine of the catalog group: the layout, the
// dictionary of terms, each namespace's ordinal counter, API keys and jobs. Numbers that it
// hands out are never handed out again.
package catalog

import (
	"encoding/binary"
	"errors"
	"math"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// The first byte of each key, after the group's prefix. They are part of the stored format.
const (
	layoutRow byte = iota + 1
	termCounterRow
	ordinalCounterRow // by namespace
	termRow           // by number
	termNumberRow     // by namespace, kind and key
	apiKeyRow
	versionRow
	changeRow    // by version
	receiptRow   // by day and request
	allowanceRow // by namespace and a digest of the user
	jobCounterRow
	jobRow // by id
)

// replayBytes is how much log may pile up before a checkpoint.
const replayBytes = 4 << 20

// Catalog is one replica's state. Its methods are safe for concurrent use.
type Catalog struct {
	*rows.Space
	// Revised is notified after an entry that may have changed a term or started a job.
	Revised  event.Signal
	logBytes atomic.Int64
	erased   erasedUsers
}

// reader is the stored state, or that with the writes of the entry being applied.
type reader interface{ Get(key []byte) []byte }

// Open loads the catalog as of its last checkpoint.
func Open(db *rows.DB) *Catalog {
	return &Catalog{Space: db.Space(place.Catalog), erased: erasedUsers{}}
}

func (c *Catalog) key(row byte, numbers ...uint32) []byte {
	key := append(c.Key(), row)
	for _, number := range numbers {
		key = binary.BigEndian.AppendUint32(key, number)
	}
	return key
}

// Apply applies the commands of one log entry, and returns a result for each.
func (c *Catalog) Apply(index uint64, commands [][]byte) []any {
	var decoder wire.Decoder
	entryBytes := 0
	results := make([]any, len(commands))
	revised := false
	c.Write(index, func(batch rows.Batch) {
		for i, encoded := range commands {
			command := decoder.Decode(encoded)
			entryBytes += len(encoded)
			reply, err := c.apply(index, batch, command)
			if refusal, ok := errors.AsType[*problem.Error](err); ok {
				reply, err = &wire.Reply{Problem: refusal.Message()}, nil
			}
			results[i] = wire.Result(reply, err)
			revised = revised || command.GetManage() != nil || command.GetUpdateJob() != nil || command.GetCleanTerms() != nil ||
				command.GetRestoreCatalog() != nil || command.GetStartRebalance() != nil
		}
	})
	if revised {
		c.Revised.Notify()
	}
	// Small entries cost more to replay than their bytes say.
	c.logBytes.Add(int64(entryBytes) + 64)
	return results
}

func (c *Catalog) apply(index uint64, batch rows.Batch, command *wire.Command) (*wire.Reply, error) {
	switch op := command.GetOp().(type) {
	case *wire.Command_Init:
		if c.layout(batch) == nil && op.Init.Layout != nil {
			batch.Set(c.key(layoutRow), encode(op.Init.Layout))
		}
		return &wire.Reply{Layout: c.layout(batch)}, nil
	case *wire.Command_ChangeLayout:
		return c.changeLayout(batch, op.ChangeLayout), nil
	case *wire.Command_StartRebalance:
		return c.startRebalance(batch, op.StartRebalance)
	case *wire.Command_CreateTerms:
		return c.createTerms(batch, op.CreateTerms)
	case *wire.Command_Manage:
		return c.manage(batch, op.Manage)
	case *wire.Command_UpdateJob:
		return c.updateJob(batch, op.UpdateJob)
	case *wire.Command_CleanTerms:
		return c.cleanTerms(batch, op.CleanTerms.Job), nil
	case *wire.Command_ChangeKeys:
		return c.changeKeys(batch, op.ChangeKeys)
	case *wire.Command_RestoreCatalog:
		return c.restore(batch, op.RestoreCatalog)
	case *wire.Command_TakeOrdinals:
		counter := c.key(ordinalCounterRow, op.TakeOrdinals.Namespace)
		first, ok := take(batch, counter, uint64(op.TakeOrdinals.Count), math.MaxUint32)
		if !ok {
			return nil, wire.Refuse(wire.Refusal_REJECTED, "the namespace has used all %d of its ordinals", uint32(math.MaxUint32))
		}
		return &wire.Reply{Number: uint64(first)}, nil
	case *wire.Command_Freeze:
		// The view lacks the writes of this entry, on every replica alike.
		return c.Freeze(index, op.Freeze, nil), nil
	default:
		return nil, wire.Refuse(wire.Refusal_REJECTED, "the catalog has no command %T", op)
	}
}

// take advances a counter, unless that would pass limit. Numbers start at 1.
func take(batch rows.Batch, counter []byte, count, limit uint64) (first uint32, ok bool) {
	last, _ := binary.Uvarint(batch.Get(counter))
	if last+count > limit {
		return 0, false
	}
	batch.Set(counter, binary.AppendUvarint(nil, last+count))
	return uint32(last + 1), true
}

// Layout returns the layout, or nil before the cluster is initialized.
func (c *Catalog) Layout() *wire.Layout {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	return c.layout(c.Space)
}

func (c *Catalog) layout(from reader) *wire.Layout {
	data := from.Get(c.key(layoutRow))
	if data == nil {
		return nil
	}
	layout := &wire.Layout{}
	rows.Must(layout.UnmarshalVT(data))
	return layout
}

// CheckpointDue reports whether the log has grown enough.
func (c *Catalog) CheckpointDue() bool { return c.logBytes.Load() > replayBytes }

// BeginCheckpoint returns the function that makes the present state durable.
func (c *Catalog) BeginCheckpoint() (commit func() error) {
	c.logBytes.Store(0)
	return c.Flush
}

func encode(message interface{ MarshalVT() ([]byte, error) }) []byte {
	data, err := message.MarshalVT()
	rows.Must(err)
	return data
}
