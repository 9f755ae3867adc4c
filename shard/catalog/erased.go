package catalog

import (
	"cmp"

	"github.com/tagshard/tagshard/internal/wire"
)

// erasedUsers holds, by job, the users of the kept erasures that this replica saw finish. A backup
// that such a job overlapped must run it again, but no row may name the user any more, so this is
// only in memory, and no command depends on it. The catalog's lock guards it.
type erasedUsers map[uint32]string

func (e erasedUsers) note(ended *wire.Job) {
	if ended.Kind == wire.Job_ERASE_USER && ended.State == wire.Job_DONE {
		e[ended.Id] = ended.User
	}
}

// RecallErased gives the finished erasures among jobs their users, where this replica knows them.
func (c *Catalog) RecallErased(jobs []*wire.Job) {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	for _, job := range jobs {
		job.User = cmp.Or(job.User, c.erased[job.Id])
	}
}
