package httpapi

import (
	"context"
	"io"
	"time"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/auth"
)

const (
	defaultMaxRequests    = 4096
	defaultMaxBufferBytes = 256 << 20
	// freeBufferBytes of each body are not counted, so that large requests cannot crowd out small ones.
	freeBufferBytes = 16 << 10
	// transferBufferBytes is what an import or export counts as, since it streams.
	transferBufferBytes = 2 * limits.ImportLineBytes
)

var (
	errTooManyRequests = problem.New(problem.Overloaded, "this server has too many requests in progress. Nothing was written")
	errTooManyBytes    = problem.New(problem.Overloaded, "this server has too many large requests in progress. Nothing was written")
)

// admit serves a request if there is room for it and its key allows it. Both are
// decided before its body is read. Nothing queues: past a bound, the refusal is immediate.
func (s *server) admit(c *call, r *route) error {
	if r.operation == auth.Public {
		return r.serve(c)
	}
	if !s.requests.TryAcquire(1) {
		return errTooManyRequests
	}
	defer s.requests.Release(1)
	defer c.releaseBuffers()

	began := time.Now()
	ctx, cancel := context.WithTimeout(c.r.Context(), c.deadline)
	defer cancel()
	grant, err := s.access.Check(ctx, auth.ParseAuthorization(c.r.Header.Get("Authorization")), r.operation, c.caller.Namespace)
	if err != nil {
		return err
	}
	c.grant, c.caller.Namespace, c.admitted = grant, grant.Namespace, ctx
	c.deadline -= time.Since(began)
	return r.serve(c)
}

// reserve counts memory against the server's bound, until the request ends.
func (c *call) reserve(bytes int64) error {
	if !c.buffers.TryAcquire(bytes) {
		return errTooManyBytes
	}
	c.reservedBytes += bytes
	return nil
}

func (c *call) releaseBuffers() {
	if c.reservedBytes > 0 {
		c.buffers.Release(c.reservedBytes)
	}
}

// meteredBody reserves memory as a body arrives. Going by Content-Length would
// let a few clients that send nothing take all of it.
type meteredBody struct {
	call      *call
	body      io.Reader
	readBytes int64
}

func (m *meteredBody) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.readBytes += int64(n)
	if owed := m.readBytes - freeBufferBytes - m.call.reservedBytes; owed > 0 {
		if err := m.call.reserve(owed); err != nil {
			return n, err
		}
	}
	return n, err
}
