package grpcapi

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"

	"github.com/tagshard/tagshard/internal/callstream"
)

type cancelKey struct{}

// makeCancelable lets a stream be ended from outside its method. Only a context that
// the transport itself watches, as it does a tap's, interrupts a blocked send or receive.
func makeCancelable(ctx context.Context, _ *tap.Info) (context.Context, error) {
	ctx, cancel := context.WithCancel(ctx)
	return context.WithValue(ctx, cancelKey{}, cancel), nil
}

// impatient ends a stream whose client has stopped sending or reading. Pings do
// not find such a client, since its transport still answers them.
type impatient struct {
	grpc.ServerStream
	patience           time.Duration
	sending, receiving *time.Timer
	inPieces           bool
}

// newImpatient's result must be stopped.
func newImpatient(stream grpc.ServerStream, patience time.Duration) *impatient {
	cancel := stream.Context().Value(cancelKey{}).(context.CancelFunc)
	s := &impatient{ServerStream: stream, patience: patience, sending: time.AfterFunc(patience, cancel), receiving: time.AfterFunc(patience, cancel)}
	s.stop()
	return s
}

func (s *impatient) stop() {
	s.sending.Stop()
	s.receiving.Stop()
}

func (s *impatient) SendMsg(m any) error {
	s.sending.Reset(s.patience)
	defer s.sending.Stop()
	return s.ServerStream.SendMsg(m)
}

func (s *impatient) RecvMsg(m any) error {
	frame, ofCalls := m.(*callstream.Frame)
	if !ofCalls {
		s.receiving.Reset(s.patience)
		defer s.receiving.Stop()
		return s.ServerStream.RecvMsg(m)
	}
	// A call stream may be idle, but a request that has begun must end.
	err := s.ServerStream.RecvMsg(m)
	if inPieces := len(frame.Piece) > 0; inPieces != s.inPieces {
		if s.inPieces = inPieces; inPieces {
			s.receiving.Reset(s.patience)
		} else {
			s.receiving.Stop()
		}
	}
	return err
}
