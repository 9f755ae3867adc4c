package client

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
)

// BackupSummary describes a backup. Its counts leave out what is deleted.
type BackupSummary struct {
	// BeganAt is a time before which the backup holds every acknowledged write.
	BeganAt                 time.Time
	Namespaces, Tags, Items int64
}

func backupFrom(m *api.BackupSummary, err error) (BackupSummary, error) {
	if err != nil {
		return BackupSummary{}, err
	}
	return BackupSummary{BeganAt: time.UnixMilli(m.GetBeganAtUnixMs()).UTC(), Namespaces: m.GetNamespaces(), Tags: m.GetTags(), Items: m.GetItems()}, nil
}

// Backup writes a backup of the whole cluster to w, while the cluster serves. It has no default
// deadline and is not retried. After an error, what w received is incomplete, and no restore takes it.
func (c *Client) Backup(ctx context.Context, w io.Writer) (BackupSummary, error) {
	server, err := c.liveServer(ctx)
	if err != nil {
		return BackupSummary{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := server.Backup(ctx, &api.BackupRequest{})
	if err != nil {
		return BackupSummary{}, unreachable(streamError(ctx, err, nil))
	}
	last, err := download(ctx, stream, w)
	return backupFrom(last.GetBackup(), err)
}

// CheckBackup has a server read a whole backup, and changes nothing. One that is damaged or truncated is [ErrInvalid].
func (c *Client) CheckBackup(ctx context.Context, r io.Reader) (BackupSummary, error) {
	return backupFrom(c.sendBackup(ctx, r, ""))
}

// Restore loads a backup into a cluster that was never written to; any other is [ErrNotEmpty].
// It reads r twice from where it stands, since all of it is checked before anything changes.
//
// It has no default deadline and is not retried. After [ErrOutcomeUnknown] the cluster may
// refuse to serve until the same backup is restored again.
func (c *Client) Restore(ctx context.Context, r io.ReadSeeker) (BackupSummary, error) {
	start, err := r.Seek(0, io.SeekCurrent)
	if err != nil {
		return BackupSummary{}, fmt.Errorf("a backup must be read twice: %w", err)
	}
	checked, err := c.sendBackup(ctx, r, "")
	if err != nil {
		return BackupSummary{}, err
	}
	if _, err := r.Seek(start, io.SeekStart); err != nil {
		return BackupSummary{}, fmt.Errorf("rewind the backup: %w", err)
	}
	return backupFrom(c.sendBackup(ctx, r, checked.GetTicket()))
}

// sendBackup only checks the backup, unless it has a ticket.
func (c *Client) sendBackup(ctx context.Context, r io.Reader, ticket string) (*api.BackupSummary, error) {
	cutShort := func(cause error) error {
		if ticket == "" {
			return newError(problem.Unavailable, "the backup could not be checked, and nothing was changed: "+cause.Error(), cause)
		}
		return newError(problem.OutcomeUnknown, "the restore was cut short, and is safe to run again: "+cause.Error(), cause)
	}
	result, err := c.upload(ctx, r, &api.ImportChunk{Ticket: ticket}, api.TagshardClient.Restore, cutShort)
	return result.GetBackup(), err
}
