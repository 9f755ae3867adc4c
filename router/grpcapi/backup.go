package grpcapi

import (
	"errors"
	"io"

	"github.com/tagshard/tagshard/internal/api"
)

func (s *service) Backup(_ *api.BackupRequest, stream api.Tagshard_BackupServer) error {
	var last api.ExportChunk
	last.Problem = s.guard(stream.Context(), func() (err error) {
		last.Backup, err = s.router.Backup(stream.Context(), chunkWriter{stream})
		return err
	})
	return stream.Send(&last)
}

func (s *service) Restore(stream api.Tagshard_RestoreServer) error {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var result api.ImportResult
	result.Problem = s.guard(stream.Context(), func() (err error) {
		if input := (&chunkReader{stream: stream, rest: first.GetData()}); first.GetTicket() == "" {
			result.Backup, err = s.router.CheckBackup(stream.Context(), input)
		} else {
			result.Backup, err = s.router.Restore(stream.Context(), input, first.Ticket)
		}
		return err
	})
	return stream.SendAndClose(&result)
}
