package peer

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	// firstDialWait is how long calls wait for a link's first connection. They wait for no later one.
	firstDialWait = 600 * time.Millisecond

	// Pauses between dials double, up to a limit that depends on what gossip says of the node.
	minRedialPause     = 10 * time.Millisecond
	maxRedialPauseUp   = 250 * time.Millisecond
	maxRedialPauseDown = 2 * time.Second
)

var errConnecting = errors.New("it has not accepted a connection yet")

// Target is what gossip knows of the way to a node.
type Target struct {
	Addr string
	// Process differs after each restart.
	Process string
	Up      bool
}

// Link is the way to one node, and a [cluster.Peer]. It keeps a call stream open
// in the background, so that a call either finds one or fails at once.
type Link struct {
	me     Identity
	id     string
	missed func()
	logger *slog.Logger
	cancel context.CancelCauseFunc

	target     atomic.Pointer[Target]
	retargeted event.Signal
	state      atomic.Pointer[state] // nil for at most firstDialWait
	settled    event.Signal          // notified when state is set
}

// state holds a stream, or why there is none.
type state struct {
	conn *callstream.Conn
	err  error
}

// NewLink starts connecting to the node with an id. It calls missed whenever the
// node cannot be reached though gossip says that it is up.
func NewLink(me Identity, id string, target Target, missed func(), logger *slog.Logger) *Link {
	ctx, cancel := context.WithCancelCause(context.Background())
	l := &Link{me: me, id: id, missed: missed, logger: logger.With("peer", cluster.NameOf(id)), cancel: cancel}
	l.target.Store(&target)
	time.AfterFunc(firstDialWait, func() {
		l.state.CompareAndSwap(nil, &state{err: errConnecting})
		l.settled.Notify()
	})
	go l.maintain(ctx)
	return l
}

// Close fails the calls in flight, and later ones. It does not wait.
func (l *Link) Close() { l.cancel(callstream.ErrClosed) }

// Retarget passes on news from gossip. A stream that still works is kept.
func (l *Link) Retarget(target Target) {
	if *l.target.Swap(&target) != target {
		l.retargeted.Notify()
	}
}

// DialRaft opens a connection that the node hands to Raft.
func (l *Link) DialRaft(ctx context.Context) (net.Conn, error) { return l.dial(ctx, raftKind) }

// dial gives up on an address as soon as there is news of the node.
func (l *Link) dial(ctx context.Context, k kind) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	retargeted := l.retargeted.Next()
	go func() {
		select {
		case <-retargeted:
			cancel()
		case <-ctx.Done():
		}
	}()
	return l.me.dial(ctx, l.target.Load().Addr, l.id, k)
}

func (l *Link) maintain(ctx context.Context) {
	for pause := minRedialPause; ctx.Err() == nil; {
		retargeted := l.retargeted.Next()
		conn, err := callstream.Open(ctx, l.openStream)
		if err == nil {
			l.publish(ctx, &state{conn: conn})
			err, pause = l.outlast(conn, retargeted), minRedialPause
			retargeted = l.retargeted.Next()
		}
		l.publish(ctx, &state{err: err})
		longest := maxRedialPauseDown
		if l.target.Load().Up {
			longest = maxRedialPauseUp
			l.missed()
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, longest)
		case <-retargeted:
			pause = minRedialPause
		case <-ctx.Done():
		}
	}
}

// outlast returns why conn stopped taking calls. News of the node makes it check
// the stream, since a machine that died closed no socket.
func (l *Link) outlast(conn *callstream.Conn, retargeted <-chan struct{}) error {
	for {
		select {
		case <-conn.Retired():
			return conn.Err()
		case <-retargeted:
			retargeted = l.retargeted.Next()
			conn.Probe()
		}
	}
}

func (l *Link) publish(ctx context.Context, next *state) {
	last := l.state.Swap(next)
	l.settled.Notify()
	wasDown := last != nil && last.err != nil && !errors.Is(last.err, errConnecting)
	switch addr := l.target.Load().Addr; {
	case ctx.Err() != nil:
	case next.err != nil && !wasDown:
		l.logger.Warn("a node is unreachable", "addr", addr, "error", next.err)
	case next.err == nil && wasDown:
		l.logger.Info("a node is reachable again", "addr", addr)
	}
}

// openStream gives each stream a connection of its own, which ends with it. Left
// to itself, gRPC would cling to a silent socket, and redial on its own schedule.
func (l *Link) openStream(ctx context.Context) (callstream.Stream, error) {
	conn, err := l.dial(ctx, callsKind)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var taken atomic.Bool
	client, err := grpc.NewClient("passthrough:///peer", append(callstream.DialOptions(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), // conn is already secured
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if taken.Swap(true) {
				return nil, net.ErrClosed
			}
			return conn, nil
		}))...)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = client.Close() })
	return NewNodeClient(client).Calls(ctx)
}
