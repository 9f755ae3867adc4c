package raftlog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// A connection starts with a prefix: the protocol version, the group, and the
// length and bytes of the id that was dialed, since addresses get reused.
const (
	protocolVersion   = 1
	prefixHeaderBytes = 1 + 4 + 1
	maxIDBytes        = 255
	prefixTimeout     = 5 * time.Second
)

// Network lets all of a node's groups share one peer port. It neither listens
// nor authenticates: the node does both, and decides what address an id has.
type Network struct {
	dial func(ctx context.Context, id string) (net.Conn, error)

	mu      sync.Mutex
	streams map[uint32]*stream
}

// NewNetwork returns a network that reaches peers with dial. The context bounds
// only the dialing, and the far end must pass the connection to its Handle.
func NewNetwork(dial func(ctx context.Context, id string) (net.Conn, error)) *Network {
	return &Network{dial: dial, streams: map[uint32]*stream{}}
}

// Handle takes over an accepted connection. It blocks while it reads the prefix,
// so call it on the connection's own goroutine. It closes a connection that is
// meant for a replica that is not open here.
func (n *Network) Handle(conn net.Conn) {
	group, id, err := readPrefix(conn)
	n.mu.Lock()
	s := n.streams[group]
	n.mu.Unlock()
	if err != nil || s == nil || s.id != id {
		_ = conn.Close()
		return
	}
	s.deliver(conn)
}

func writePrefix(conn net.Conn, group uint32, id string) error {
	prefix := binary.BigEndian.AppendUint32([]byte{protocolVersion}, group)
	prefix = append(append(prefix, byte(len(id))), id...)
	if err := conn.SetDeadline(time.Now().Add(prefixTimeout)); err != nil {
		return err
	}
	_, err := conn.Write(prefix)
	return err
}

func readPrefix(conn net.Conn) (group uint32, id string, err error) {
	if err := conn.SetDeadline(time.Now().Add(prefixTimeout)); err != nil {
		return 0, "", err
	}
	var header [prefixHeaderBytes]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return 0, "", err
	}
	if header[0] != protocolVersion {
		return 0, "", fmt.Errorf("unknown peer protocol %d", header[0])
	}
	name := make([]byte, header[5])
	if _, err := io.ReadFull(conn, name); err != nil {
		return 0, "", err
	}
	return binary.BigEndian.Uint32(header[1:]), string(name), conn.SetDeadline(time.Time{})
}

func dialNobody(context.Context, string) (net.Conn, error) {
	return nil, errors.New("this replica has no network")
}
