package peer

import (
	"context"
	"errors"
	"time"

	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
)

// longestCall bounds a call whose context has no deadline.
const longestCall = time.Hour

// Call sends a request to the node, once. The reply aliases the bytes received.
func (l *Link) Call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	reply := new(wire.Reply)
	if err := l.ask(ctx, request, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// Find is Call for items, homes or stripes. The items of large homes are omitted.
func (l *Link) Find(ctx context.Context, request *wire.Request, found *wire.Found) error {
	answer := Found{Rows: found.Rows, Numbers: found.Numbers}
	if err := l.ask(ctx, request, &answer); err != nil {
		return err
	}
	homes, err := decodeHomes(answer.Homes, len(request.GetReadHomes().GetTerms()))
	if err != nil {
		return l.refuse(wire.Refusal_UNAVAILABLE, "sent a malformed answer", err)
	}
	found.Homes, found.Rows, found.Numbers = append(found.Homes, homes...), answer.Rows, answer.Numbers
	return nil
}

func (l *Link) ask(ctx context.Context, request *wire.Request, answer message) error {
	conn, err := l.stream(ctx)
	if err != nil {
		return l.refuse(wire.Refusal_UNAVAILABLE, "is unreachable", err)
	}
	payload, err := request.MarshalVT()
	if err != nil || len(payload) > callstream.MaxPayloadBytes {
		return wire.Refuse(wire.Refusal_REJECTED, "the request does not fit in %d MiB", callstream.MaxPayloadBytes>>20)
	}
	payload, err = conn.Call(ctx, time.Now().Add(longestCall), payload)
	switch {
	case errors.Is(err, callstream.ErrBusy):
		return l.refuse(wire.Refusal_OVERLOADED, "is overloaded", callstream.ErrBusy)
	case errors.Is(err, callstream.ErrNotSent):
		return l.refuse(wire.Refusal_UNAVAILABLE, "is unreachable", err)
	case err != nil:
		return l.refuse(unanswered(request, wire.Refusal_UNAVAILABLE), "did not answer", err)
	}
	refusal, err := decodeAnswer(payload, answer)
	if err != nil {
		return l.refuse(unanswered(request, wire.Refusal_UNAVAILABLE), "sent a malformed answer", err)
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

func (l *Link) stream(ctx context.Context) (*callstream.Conn, error) {
	if err := l.settled.Await(ctx, func() bool { return l.state.Load() != nil }); err != nil {
		return nil, err
	}
	current := l.state.Load()
	return current.conn, current.err
}

func (l *Link) refuse(reason wire.Refusal_Reason, what string, cause error) error {
	return wire.Refuse(reason, "node %s %s: %v", cluster.NameOf(l.id), what, cause)
}
