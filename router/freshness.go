package router

import (
	"context"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/watermark"
)

// Session gives one client's reads of the index its own earlier writes, on one
// router. However many writes it makes, it holds one number: the first round that
// covers them all. That is the client's token, and it lapses when the round ends.
type Session struct {
	round atomic.Uint64
}

// elsewhere stands for the next round of whichever router uses the session.
const elsewhere = ^uint64(0)

// NewSession returns a session that has made no write.
func NewSession() *Session { return &Session{} }

// NoteWrite says that the client has written by some way other than this session.
func (s *Session) NoteWrite() { s.round.Store(elsewhere) }

func (s *Session) wrote(tracker *watermark.Tracker) {
	if s == nil {
		return
	}
	// Rounds only rise, so the next one also covers whatever was noted before the load.
	for noted := s.round.Load(); ; noted = s.round.Load() {
		if next := tracker.NextRound(); noted == next || s.round.CompareAndSwap(noted, next) {
			return
		}
	}
}

// needs returns the round that the session's reads must wait for.
func (s *Session) needs(tracker *watermark.Tracker) uint64 {
	if s == nil {
		return 0
	}
	for {
		if round := s.round.Load(); round != elsewhere {
			return round
		}
		s.wrote(tracker)
	}
}

// index is the index of one namespace, at least as fresh as a watermark.
type index struct {
	*Router
	namespace uint32
	watermark *watermark.Watermark
	// exact is set when the caller named writes that must show. An item that another
	// write is moving between two homes may then not be missed or miscounted.
	exact bool
}

// openIndex waits until the index is as fresh as the caller asks, and as the dictionary.
func (r *Router) openIndex(ctx context.Context, caller Caller, namespace uint32, freshness *api.Freshness) (*index, error) {
	if _, err := r.terms.Version(ctx); err != nil {
		return nil, err
	}
	x := &index{Router: r, namespace: namespace, exact: freshness.GetStrong() || freshness.GetToken() != ""}
	round, token := max(caller.Session.needs(r.watermarks), r.sweptRound.Load()), &watermark.Token{}
	if text := freshness.GetToken(); text != "" {
		layout, err := r.cluster.Layout(ctx)
		if err != nil {
			return nil, err
		}
		if token, err = watermark.ParseToken(text, layout.Cluster); err != nil {
			return nil, err
		}
	}
	if freshness.GetStrong() || !r.watermarks.Latest().Covers(token) {
		round = r.watermarks.NextRound()
	}
	var err error
	if r.watermarks.Reached(round) {
		x.watermark, err = r.watermarks.Recent(ctx)
	} else {
		x.watermark, err = r.watermarks.Await(ctx, round)
	}
	if err == nil && !x.watermark.Covers(token) {
		err = problem.New(problem.InvalidToken, "the token names a write that this cluster has not made")
	}
	return x, err
}
