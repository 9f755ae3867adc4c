package dictionary

import (
	"cmp"
	"context"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/wire"
)

// restoring reports whether the answer to a poll closes the cluster to requests. The record
// of a restore is read after the version, and counts as finished only with its own version.
func restoring(poll *wire.Reply) bool {
	state := poll.GetRestoration()
	return state.GetUnfinished() || state.GetDictionaryVersion() > poll.DictionaryVersion
}

// use returns the lease's version. Every request that names anything asks for that, so this is where a restore stops them.
func (l *lease) use() (uint64, error) {
	if l.restoring {
		return 0, backup.ErrRestoring
	}
	return l.version, nil
}

// CheckWhole stops, during a restore, a request for data that needs no names.
// Once the cluster has been seen with data, it no longer depends on the catalog.
func (d *Dictionary) CheckWhole(ctx context.Context) (err error) {
	if !d.holder.filled.Load() {
		_, err = d.Version(ctx)
	}
	return err
}

// IDSeed returns what tag ids are derived from, as of the last lookup: the cluster's
// id, or after a restore that of the cluster where the tags were first made.
func (d *Dictionary) IDSeed() uint64 {
	return cmp.Or(d.holder.held.Load().idSeed, d.cluster.Known().GetCluster())
}
