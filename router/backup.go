package router

import (
	"context"
	"errors"
	"io"

	"github.com/tagshard/tagshard/internal/api"
	format "github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/backup"
)

// Backup writes a backup of the whole cluster, which holds every write acknowledged
// before it began. Like CheckBackup and Restore, it has no deadline but ctx's.
func (r *Router) Backup(ctx context.Context, output io.Writer) (*api.BackupSummary, error) {
	contents, err := backup.Take(ctx, r.cluster, output)
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		return nil, problem.New(problem.Unavailable, "the backup did not finish: %v. Take it again", err)
	}
	return summarizeBackup(contents, err)
}

// CheckBackup reads a whole backup, and changes nothing. Its summary has the ticket that Restore needs.
func (r *Router) CheckBackup(ctx context.Context, input io.Reader) (*api.BackupSummary, error) {
	layout, err := step(ctx, r.cluster.Layout)
	if err != nil {
		return nil, explain(err)
	}
	contents, err := format.Check(input)
	summary, err := summarizeBackup(contents, err)
	if err == nil {
		summary.Ticket = backup.Ticket(layout, contents.Header)
	}
	return summary, err
}

// Restore loads a backup into an empty cluster, or finishes a restore of it that was interrupted.
func (r *Router) Restore(ctx context.Context, input io.Reader, ticket string) (*api.BackupSummary, error) {
	return summarizeBackup(backup.Restore(ctx, r.cluster, r.watermarks, input, ticket))
}

func summarizeBackup(contents *format.Contents, err error) (*api.BackupSummary, error) {
	if err != nil {
		return nil, explain(err)
	}
	return &api.BackupSummary{
		BeganAtUnixMs: contents.Header.BeganAtUnixMs, Namespaces: contents.Namespaces, Tags: contents.Tags, Items: contents.Items,
	}, nil
}
