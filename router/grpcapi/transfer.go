package grpcapi

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
)

const exportChunkBytes = 256 << 10

func (s *service) Import(stream api.Tagshard_ImportServer) error {
	first, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return stream.SendAndClose(&api.ImportResult{Summary: &api.ImportSummary{}})
	} else if err != nil {
		return err
	}
	var result api.ImportResult
	result.Problem = s.guard(stream.Context(), func() error {
		grant, err := s.check(stream.Context(), auth.Import, first.Namespace)
		if err != nil {
			return err
		}
		caller := router.Caller{Namespace: grant.Namespace, User: first.User}
		result.Summary, err = s.router.Import(stream.Context(), caller, &chunkReader{stream: stream, rest: first.Data})
		return err
	})
	return stream.SendAndClose(&result)
}

// chunkReader joins an import's chunks.
type chunkReader struct {
	stream api.Tagshard_ImportServer
	rest   []byte
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		chunk, err := r.stream.Recv()
		if errors.Is(err, io.EOF) {
			return 0, io.EOF
		} else if err != nil {
			return 0, clientGone(err)
		}
		r.rest = chunk.Data
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (s *service) Export(request *api.ExportRequest, stream api.Tagshard_ExportServer) error {
	failure := s.guard(stream.Context(), func() error {
		grant, err := s.check(stream.Context(), auth.Export, request.Namespace)
		if err != nil {
			return err
		}
		caller := router.Caller{Namespace: grant.Namespace, User: request.User}
		w := bufio.NewWriterSize(chunkWriter{stream}, exportChunkBytes)
		if err := s.router.ExportMatches(stream.Context(), caller, request.Search, request.Format, w); err != nil {
			return err
		}
		return w.Flush()
	})
	if failure != nil {
		return stream.Send(&api.ExportChunk{Problem: failure})
	}
	return nil
}

// chunkWriter cuts an export into chunks.
type chunkWriter struct {
	stream api.Tagshard_ExportServer
}

func (w chunkWriter) Write(p []byte) (written int, err error) {
	for data := range slices.Chunk(p, exportChunkBytes) {
		if err := w.stream.Send(&api.ExportChunk{Data: data}); err != nil {
			return written, clientGone(err)
		}
		written += len(data)
	}
	return written, nil
}

// clientGone keeps a client's departure from being logged as the server's failure.
func clientGone(err error) error {
	return problem.New(problem.Unavailable, "the client's stream broke: %v", err)
}
