package peer

import (
	"context"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/wire"
)

// An answer's first byte says what follows.
const (
	answered = iota + 1
	refused
)

type message interface {
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
	UnmarshalVTUnsafe([]byte) error
}

// service answers other processes' calls from the local node.
type service struct {
	UnimplementedNodeServer
	local  cluster.Peer
	calls  *callstream.Server
	logger *slog.Logger
}

func (s *service) Calls(stream Node_CallsServer) error {
	return s.calls.Serve(stream.Context(), stream, s.handle)
}

func (s *service) handle(ctx context.Context, payload, room []byte) (encoded []byte) {
	// The request is a copy, so what the node keeps of it does not keep a whole frame alive.
	request := new(wire.Request)
	if err := request.UnmarshalVT(payload); err != nil {
		return encodeRefusal(wire.Refuse(wire.Refusal_REJECTED, "the request is malformed: %v", err))
	}
	// Carrying on is safe: state changes only as a log is applied, never on this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			s.logger.Error("a peer's request caused a panic", "panic", cause, "stack", string(debug.Stack()))
			encoded = encodeRefusal(wire.Refuse(unanswered(request, wire.Refusal_REJECTED), "the node hit an internal error; see its log"))
		}
	}()
	answer, err := s.answer(ctx, request)
	if err != nil {
		return encodeRefusal(wire.RefusalOf(err))
	}
	if answer.SizeVT() >= callstream.MaxPayloadBytes {
		return encodeRefusal(wire.Refuse(unanswered(request, wire.Refusal_REJECTED),
			"the reply does not fit in %d MiB", callstream.MaxPayloadBytes>>20))
	}
	return encodeAnswer(room, answered, answer)
}

func (s *service) answer(ctx context.Context, request *wire.Request) (message, error) {
	if !request.Finds() {
		return s.local.Call(ctx, request)
	}
	var found wire.Found
	if err := s.local.Find(ctx, request, &found); err != nil {
		return nil, err
	}
	homes, err := encodeHomes(found.Homes)
	return &Found{Homes: homes, Rows: found.Rows, Numbers: found.Numbers}, err
}

func encodeRefusal(refusal *wire.Refusal) []byte { return encodeAnswer(nil, refused, refusal) }

func encodeAnswer(room []byte, outcome byte, body message) []byte {
	size := 1 + body.SizeVT()
	encoded := slices.Grow(room, size)[:size]
	encoded[0] = outcome
	_, _ = body.MarshalToSizedBufferVT(encoded[1:]) // generated code for these messages cannot fail
	return encoded
}

// decodeAnswer fills in body, which then aliases encoded, or else returns the refusal.
func decodeAnswer(encoded []byte, body message) (*wire.Refusal, error) {
	r := codec.NewReader(encoded)
	switch r.Byte() {
	case answered:
		return nil, body.UnmarshalVTUnsafe(r.Rest())
	case refused:
		refusal := new(wire.Refusal)
		return refusal, refusal.UnmarshalVT(r.Rest())
	default:
		return nil, codec.ErrMalformed
	}
}

// unanswered returns the reason to give for a request that may have run: otherwise,
// unless it holds a command.
func unanswered(request *wire.Request, otherwise wire.Refusal_Reason) wire.Refusal_Reason {
	if request.GetCommand() != nil {
		return wire.Refusal_OUTCOME_UNKNOWN
	}
	return otherwise
}
