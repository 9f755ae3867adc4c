package callstream

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// openTimeout is how long a server may take to accept a stream.
	openTimeout = 2 * time.Second
	// headStart is how long one server is tried alone, before the next is tried as well.
	headStart = 250 * time.Millisecond
)

var errOpenTimeout = fmt.Errorf("the server did not accept a stream within %v", openTimeout)

// Opener starts a stream to one server. The stream must end when ctx does.
type Opener func(ctx context.Context) (Stream, error)

// Open starts one stream, which ends with ctx, for a caller that reconnects by
// rules of its own. It waits for the server's first frame, so that a server which
// refuses the stream, or hangs, leaves no call in doubt.
func Open(ctx context.Context, open Opener) (*Conn, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer time.AfterFunc(openTimeout, func() { end(errOpenTimeout) }).Stop()
	stream, err := open(ctx)
	if err == nil {
		_, err = stream.Recv()
	}
	if err != nil {
		end(err)
		return nil, context.Cause(ctx)
	}
	conn := &Conn{cue: newCue(ctx), end: end, retired: make(chan struct{}), sent: make(map[uint64]*call)}
	stream = piecewise{stream: stream, arrived: func() { conn.heard.Store(true) }}
	go conn.sendCalls(ctx, stream)
	go func() {
		end(conn.receiveAnswers(stream))
		conn.fail(context.Cause(ctx))
	}()
	return conn, nil
}

// openAny tries each server once, in order from first, and returns the stream
// that opens soonest. Attempts overlap, so a silent server costs only its head start.
func openAny(ctx context.Context, servers []Opener, first int) (*Conn, error) {
	opened, failed, decided := make(chan *Conn), make(chan error, len(servers)), make(chan struct{})
	defer close(decided)
	try := func(server int) {
		conn, err := Open(ctx, servers[server])
		if err != nil {
			failed <- err
			return
		}
		conn.server = server
		select {
		case opened <- conn:
		case <-decided:
			conn.end(errAbandoned)
		}
	}
	var failures []error
	for i := 0; len(failures) < len(servers); i++ {
		var next <-chan time.Time
		if i < len(servers) {
			go try((first + i) % len(servers))
			next = time.After(headStart)
		}
		select {
		case conn := <-opened:
			return conn, nil
		case err := <-failed:
			failures = append(failures, err)
		case <-next:
		}
	}
	return nil, errors.Join(failures...)
}
