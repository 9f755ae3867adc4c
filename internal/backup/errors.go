package backup

import "github.com/tagshard/tagshard/internal/problem"

var (
	// ErrNotEmpty refuses a restore.
	ErrNotEmpty = problem.New(problem.NotEmpty, "the cluster is not empty; a restore needs one that was never written to. Nothing was changed")
	// ErrRestoring refuses every request for data from the start of a restore to its end.
	ErrRestoring = problem.New(problem.Unavailable,
		"the cluster is being restored from a backup. If that was interrupted, run `tagshard admin restore` again with the same file")
)
