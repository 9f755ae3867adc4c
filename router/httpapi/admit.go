package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
)

const (
	defaultMaxRequests = 4096
	// freeBufferBytes of each request are not counted, so that large requests cannot crowd out small ones.
	freeBufferBytes = 16 << 10
)

var errTooManyRequests = problem.New(problem.Overloaded, "this server has too many requests in progress. Nothing was written")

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
	defer c.share.Set(0)
	c.reads = r.operation == auth.Read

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

// meteredBody takes memory as a body arrives. Going by Content-Length would
// let a few clients that send nothing take all of it.
type meteredBody struct {
	share *capacity.Share
	body  io.Reader
}

func (m meteredBody) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	return n, cmp.Or(m.share.Grow(int64(n)), err)
}

// admitValues takes the memory that a body's values will need once decoded, where three bytes can become a struct.
func (c *call) admitValues(body []byte) error {
	if len(body) <= freeBufferBytes {
		return nil
	}
	// Commas are quick to count, but may be inside strings.
	values := bytes.Count(body, []byte{','})
	if values > capacity.LongestList {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true))
		values = 0
		for _, err := decoder.ReadToken(); err == nil; _, err = decoder.ReadToken() { // decoding explains any error
			if _, length := decoder.StackIndex(decoder.StackDepth()); length > capacity.LongestList {
				return capacity.ErrLongList
			}
			values++
		}
	}
	return c.share.GrowToDecode(int64(len(body)), int64(values)*capacity.ValueBytes)
}

// admitAnswer counts an answer until its client has read it. That to a write is never refused, since the write has been made.
func (c *call) admitAnswer(bytes int) error {
	if bytes <= freeBufferBytes || c.admitted == nil {
		return nil
	}
	if c.reads && !c.pool.FitsAnswer(bytes) {
		return capacity.ErrFull
	}
	c.share.Set(int64(bytes))
	return nil
}
