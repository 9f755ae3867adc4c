// Package peer carries Raft and calls between processes, over one port a node.
//
// A connection starts with mutual TLS, if there is a secret, and then a hello.
// Invariants:
//   - Nothing is delivered to a node other than the one that was dialed, or
//     across clusters, however addresses are reused.
//   - A command fails with OUTCOME_UNKNOWN if it was sent and not answered, and
//     otherwise with a reason that means it was not applied.
//   - Only the connection decides whether a node is reachable. Gossip supplies
//     the address, and hints at when to check.
package peer

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/secret"
)

const (
	protocolVersion  = 1
	handshakeTimeout = 2 * time.Second
)

// kind is what a connection carries after its hello.
type kind byte

const (
	raftKind kind = iota + 1
	callsKind
)

// Identity is who this process is to its peers.
type Identity struct {
	// ID is empty for a router.
	ID string
	// Cluster returns zero until the cluster is known.
	Cluster func() uint64
	// Secret is nil in open mode.
	Secret *secret.Secret
}

// hello is the dialer's first message. The answer is empty, or else says why it is refused.
type hello struct {
	kind    kind
	cluster uint64
	to      string
}

func (h hello) encode() []byte {
	return codec.AppendBytes(binary.AppendUvarint([]byte{protocolVersion, byte(h.kind)}, h.cluster), h.to)
}

func decodeHello(data []byte) (hello, error) {
	r := codec.NewReader(data)
	if version := r.Byte(); version != protocolVersion {
		return hello{}, fmt.Errorf("it speaks peer protocol %d, not %d", protocolVersion, version)
	}
	h := hello{kind: kind(r.Byte()), cluster: r.Uvarint(), to: r.String()}
	if h.kind != raftKind && h.kind != callsKind {
		return hello{}, fmt.Errorf("it has no connection of kind %d", h.kind)
	}
	return h, r.Err()
}

// admit returns what the sender of a hello wants, or why it may not have it.
func (me Identity) admit(message []byte) (kind, error) {
	h, err := decodeHello(message)
	switch own := me.Cluster(); {
	case err != nil:
		return 0, err
	case own != 0 && h.cluster != 0 && own != h.cluster:
		return 0, errors.New("its address belongs to another cluster")
	case h.to != me.ID:
		return 0, fmt.Errorf("its address now belongs to %s", cluster.NameOf(me.ID))
	}
	return h.kind, nil
}

// dial connects to the node with an id. The context bounds only the dialing.
func (me Identity) dial(ctx context.Context, addr, id string, k kind) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return me.handshake(ctx, raw, tls.Client, func(conn net.Conn) error {
		if err := writeMessage(conn, hello{kind: k, cluster: me.Cluster(), to: id}.encode()); err != nil {
			return err
		}
		refusal, err := readMessage(conn)
		if len(refusal) > 0 && err == nil {
			return errors.New(string(refusal))
		}
		return err
	})
}

// accept is the other end of dial.
func (me Identity) accept(ctx context.Context, raw net.Conn) (conn net.Conn, k kind, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err = me.handshake(ctx, raw, tls.Server, func(conn net.Conn) error {
		message, err := readMessage(conn)
		if err != nil {
			return err
		}
		if k, err = me.admit(message); err != nil {
			return errors.Join(err, writeMessage(conn, []byte(err.Error())))
		}
		return writeMessage(conn, nil)
	})
	return conn, k, err
}

// handshake secures raw and runs greet on it. It closes raw if that fails, or if ctx ends first.
func (me Identity) handshake(ctx context.Context, raw net.Conn,
	secure func(net.Conn, *tls.Config) *tls.Conn, greet func(net.Conn) error,
) (net.Conn, error) {
	conn := raw
	if me.Secret != nil {
		conn = securedConn{Conn: secure(raw, me.Secret.TLS()), raw: raw}
	}
	inTime := context.AfterFunc(ctx, func() { _ = raw.Close() })
	err := greet(conn)
	if !inTime() {
		err = errors.New("it did not finish the handshake in time")
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

// securedConn closes without TLS's farewell, which can block for seconds on a
// silent peer. What it carries is framed, so truncation is noticed anyway.
type securedConn struct {
	net.Conn
	raw net.Conn
}

func (c securedConn) Close() error { return c.raw.Close() }

// writeMessage sends a length byte and as much of message as that can count.
func writeMessage(w io.Writer, message []byte) error {
	length := min(len(message), math.MaxUint8)
	_, err := w.Write(append([]byte{byte(length)}, message[:length]...))
	return err
}

// readMessage reads nothing past the message: the rest is the next protocol's.
func readMessage(r io.Reader) ([]byte, error) {
	var length [1]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	message := make([]byte, length[0])
	_, err := io.ReadFull(r, message)
	return message, err
}
