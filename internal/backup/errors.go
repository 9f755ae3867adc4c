package backup

import (
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// ErrRestoring refuses every request for data from the start of a restore to its end.
var ErrRestoring = problem.New(problem.Unavailable,
	"the cluster is being restored from a backup. If that was interrupted, run `tagshard admin restore` again with the same file")

// NotEmpty refuses to restore a backup into a cluster that has data, given the record of its last restore.
func NotEmpty(last *wire.Restoration, header *wire.BackupHeader) error {
	if last.GetBackup().GetId() == header.Id {
		return problem.New(problem.NotEmpty, "the cluster is not empty: this backup has been restored into it already. Nothing was changed")
	}
	return problem.New(problem.NotEmpty, "the cluster is not empty; a restore needs one that was never written to. Nothing was changed")
}
