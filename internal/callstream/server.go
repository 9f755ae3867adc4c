package callstream

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// Handler answers one call, with at most [MaxPayloadBytes]. It may block, and
// runs concurrently with other calls of its stream.
//
// ctx ends with the stream, or shortly before the caller's deadline, so that an
// answer about running out of time still arrives. Calls share contexts: ctx
// does not end when the handler returns.
//
// The handler may build its answer in room, which is empty, and is used again once that is sent.
type Handler func(ctx context.Context, request, room []byte) (answer []byte)

// Server runs the calls of many streams on one bounded set of workers.
type Server struct {
	admission Admission
	workers   workers
	draining  chan struct{}
	drainOnce sync.Once
}

// NewServer returns a server with no streams, which refuses no call.
func NewServer() *Server { return NewAdmittingServer(admitAll{}) }

// NewAdmittingServer returns a server with no streams, which refuses the calls that it has no room for.
func NewAdmittingServer(admission Admission) *Server {
	return &Server{admission: admission, draining: make(chan struct{})}
}

// Drain makes every stream, present or future, refuse new calls, answer those it
// has accepted, and end. It does not wait; gRPC's GracefulStop does.
func (s *Server) Drain() {
	s.drainOnce.Do(func() { close(s.draining) })
}

// Close waits for running handlers, and stops the workers. Call it once every Serve has returned.
func (s *Server) Close() { s.workers.close() }

// Serve answers the calls of one stream until it ends. Call it as the last act
// of a gRPC method, with that stream's context.
func (s *Server) Serve(ctx context.Context, stream Stream, handle Handler) error {
	ctx, cancel := context.WithCancelCause(ctx)
	in := &inbound{ctx: ctx, handle: handle, workers: &s.workers, cue: newCue(ctx)}
	in.heard, in.heardAt = make(chan struct{}, 1), time.Now()
	in.admission, in.share = s.admission, s.admission.NewShare(FreeBytes)
	in.arrival = arrival{Admission: s.admission, share: s.admission.NewShare(0)}
	stream = piecewise{stream, in.noteFrame, in.arrival.keep}
	in.room.L = &in.mu
	defer in.stopAccepting()
	defer cancel(nil) // first, so that stopping gives up the share

	if err := stream.Send(&Frame{}); err != nil {
		return err
	}
	go func() {
		if err := in.receiveCalls(stream); err != nil && !errors.Is(err, io.EOF) {
			cancel(err)
		}
		in.stopAccepting()
	}()
	for draining := s.draining; ; {
		select {
		case <-in.cue.due:
		case <-in.heard:
			if err := stream.Send(&Frame{}); err != nil {
				return err
			}
		case <-draining:
			draining = nil
			if err := stream.Send(&Frame{LastAcceptedId: new(in.stopAccepting())}); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if finished, err := in.sendAnswers(stream); finished || err != nil {
			return errors.Join(err, context.Cause(ctx))
		}
	}
}
