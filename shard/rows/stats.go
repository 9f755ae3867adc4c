package rows

import "github.com/cockroachdb/pebble/v2"

// Stats describes a database at one moment.
type Stats struct {
	Pebble *pebble.Metrics
	// CleanBytes are cached rows, DirtyBytes those that await a checkpoint, and BudgetBytes the room for both.
	CleanBytes, DirtyBytes, BudgetBytes int64
}

// Stats may be called at any time before Close.
func (db *DB) Stats() Stats {
	return Stats{
		Pebble: db.pebble.Metrics(), CleanBytes: db.budget.clean.Load() + db.budget.packed.Load(), DirtyBytes: db.budget.dirty.Load(),
		BudgetBytes: db.budget.limit + db.budget.packedLimit,
	}
}
