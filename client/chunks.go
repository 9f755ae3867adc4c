package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
)

const uploadChunkBytes = 256 << 10

// upload sends r as the data of chunk, a piece at a time. A result may come with an error, which is its problem.
func (c *Client) upload(ctx context.Context, r io.Reader, chunk *api.ImportChunk,
	open func(api.TagshardClient, context.Context, ...grpc.CallOption) (api.Tagshard_ImportClient, error), cutShort func(error) error,
) (*api.ImportResult, error) {
	server, err := c.liveServer(ctx)
	if err != nil {
		return nil, err
	}
	// Canceling tells the server that the input broke off, so it does not take half a line for the last.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(server, ctx)
	if err != nil {
		return nil, unreachable(streamError(ctx, err, nil))
	}
	// Send encodes the chunk before it returns, so the buffer can be reused.
	buffer := make([]byte, uploadChunkBytes)
	for more := true; more; {
		n, err := r.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, cutShort(fmt.Errorf("read the input: %w", err))
		}
		chunk.Data = buffer[:n]
		// If sending fails, receiving tells why.
		more = stream.Send(chunk) == nil && err == nil
	}
	result, err := stream.CloseAndRecv()
	switch {
	case err != nil && len(stream.Trailer().Get(problem.Trailer)) > 0: // refused unread
		return nil, unreachable(streamError(ctx, err, stream.Trailer()))
	case err != nil:
		return nil, cutShort(streamError(ctx, err, stream.Trailer()))
	case result.Problem != nil:
		return result, errorFrom(result.Problem)
	default:
		return result, nil
	}
}

// download writes a stream's data to w, and returns its last chunk.
func download(ctx context.Context, stream api.Tagshard_ExportClient, w io.Writer) (last *api.ExportChunk, err error) {
	for {
		chunk, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return last, nil
		case err != nil:
			return nil, unreachable(streamError(ctx, err, stream.Trailer()))
		case chunk.Problem != nil:
			return nil, errorFrom(chunk.Problem)
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return nil, fmt.Errorf("write the output: %w", err)
		}
		last = chunk
	}
}
