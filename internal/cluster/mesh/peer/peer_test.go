package peer

import (
	"context"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/secret"
	"github.com/tagshard/tagshard/internal/wire"
)

var discard = slog.New(slog.DiscardHandler)

// Requests choose what a test node does by their group.
const (
	echoGroup = iota
	holdGroup
	panicGroup
	refuseGroup
)

type node struct {
	*Server
	addr     string
	held     chan struct{}
	released chan struct{}
	homes    []wire.Home
}

func identity(id string, cluster uint64, text string) Identity {
	s, _ := secret.Parse(text)
	return Identity{ID: id, Cluster: func() uint64 { return cluster }, Secret: s}
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func startNode(t *testing.T, me Identity, homes ...wire.Home) *node {
	l := listen(t)
	n := &node{addr: l.Addr().String(), held: make(chan struct{}, 2), released: make(chan struct{}), homes: homes}
	n.Server = Serve(l, me, n, func(conn net.Conn) { _ = conn.Close() }, discard)
	t.Cleanup(n.Close)
	return n
}

func (n *node) Call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	switch request.Group {
	case holdGroup:
		n.held <- struct{}{}
		select {
		case <-n.released:
		case <-ctx.Done():
		}
	case panicGroup:
		panic("a bug")
	case refuseGroup:
		return nil, &wire.Refusal{Reason: wire.Refusal_NOT_LEADER, Leader: "b/1"}
	}
	return &wire.Reply{Number: request.MinIndex}, nil
}

func (n *node) Find(_ context.Context, _ *wire.Request, found *wire.Found) error {
	found.Homes = n.homes
	return nil
}

func (n *node) hold(t *testing.T, l *Link, request *wire.Request) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := l.Call(t.Context(), request)
		outcome <- err
	}()
	<-n.held
	return outcome
}

func linkTo(t *testing.T, addr string) *Link {
	l := NewLink(identity("", 0, ""), "a/1", Target{Addr: addr, Up: true}, func() {}, discard)
	t.Cleanup(l.Close)
	awaitAnswer(t, l)
	return l
}

func awaitAnswer(t *testing.T, l *Link) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		reply, err := l.Call(t.Context(), &wire.Request{MinIndex: 42})
		if reply.GetNumber() == 42 {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func command(group uint32) *wire.Request {
	return wire.Propose(group, &wire.Command_Claim{Claim: &wire.Claim{}})
}

func wantRefusal(t *testing.T, err error, reason wire.Refusal_Reason, detail string) {
	t.Helper()
	if err == nil || wire.RefusalOf(err).Reason != reason || !strings.Contains(err.Error(), detail) {
		t.Fatalf("got %#v, want %v with %q", err, reason, detail)
	}
}

// proxy forwards connections to addr, and swallows their bytes while silent is set.
type proxy struct {
	addr   string
	silent atomic.Bool
}

func startProxy(t *testing.T, addr string) *proxy {
	l := listen(t)
	p := &proxy{addr: l.Addr().String()}
	go func() {
		for front, err := l.Accept(); err == nil; front, err = l.Accept() {
			if back, err := net.Dial("tcp", addr); err == nil {
				go p.forward(front, back)
				go p.forward(back, front)
			}
		}
	}()
	return p
}

func (p *proxy) forward(from io.Reader, to io.WriteCloser) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 4096); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		} else if !p.silent.Load() {
			_, _ = to.Write(buffer[:n])
		}
	}
}

func TestSilentNodeFailsItsCallsUntilItMoves(t *testing.T) {
	n := startNode(t, identity("a/1", 0, ""))
	p := startProxy(t, n.addr)
	l := linkTo(t, p.addr)
	write, read := n.hold(t, l, command(holdGroup)), n.hold(t, l, &wire.Request{Group: holdGroup})
	p.silent.Store(true)
	wantRefusal(t, <-write, wire.Refusal_OUTCOME_UNKNOWN, "node a ")
	wantRefusal(t, <-read, wire.Refusal_UNAVAILABLE, "silent")
	_, err := l.Call(t.Context(), command(echoGroup))
	wantRefusal(t, err, wire.Refusal_UNAVAILABLE, "node a is unreachable")
	l.Retarget(Target{Addr: n.addr, Process: "new", Up: true})
	awaitAnswer(t, l)
}

func TestCallOutlivesGossipsVerdictAndADrain(t *testing.T) {
	n := startNode(t, identity("a/1", 0, ""))
	l := linkTo(t, n.addr)
	conn := l.state.Load().conn
	write := n.hold(t, l, command(holdGroup))
	l.Retarget(Target{Addr: n.addr, Up: false})
	awaitAnswer(t, l)
	go n.Close()
	<-conn.Retired()
	close(n.released)
	if err := <-write; err != nil {
		t.Fatal(err)
	}
}

func TestBadRequestsLeaveTheNodeServing(t *testing.T) {
	l := linkTo(t, startNode(t, identity("a/1", 0, "")).addr)
	_, err := l.Call(t.Context(), command(panicGroup))
	wantRefusal(t, err, wire.Refusal_OUTCOME_UNKNOWN, "internal error")
	if _, err = l.Call(t.Context(), command(refuseGroup)); wire.RefusalOf(err).Leader != "b/1" {
		t.Errorf("the refusal arrived as %#v", err)
	}
	answer, _ := l.state.Load().conn.Call(t.Context(), time.Now().Add(time.Minute), []byte{0xff})
	refusal, _ := decodeAnswer(answer, new(wire.Reply))
	wantRefusal(t, refusal, wire.Refusal_REJECTED, "malformed")
	awaitAnswer(t, l)
}

func TestOnlyTheExpectedMemberIsConnected(t *testing.T) {
	const text = "sixteen characters or more"
	n := startNode(t, identity("a/1", 7, text))
	for _, c := range []struct {
		from    Identity
		to      string
		allowed bool
	}{
		{identity("", 7, text), "a/1", true},
		{identity("", 0, text), "a/1", true},
		{identity("", 8, text), "a/1", false},
		{identity("", 7, text), "a/2", false},
		{identity("", 7, text+"!"), "a/1", false},
		{identity("", 7, ""), "a/1", false},
	} {
		conn, err := c.from.dial(t.Context(), n.addr, c.to, raftKind)
		if err == nil {
			_ = conn.Close()
		}
		if (err == nil) != c.allowed {
			t.Errorf("from cluster %d to %s: error %v", c.from.Cluster(), c.to, err)
		}
	}
}

func TestHomesTravelWhileSmall(t *testing.T) {
	few := make([]uint32, maxHomeBytes/ordinalBytes+1)
	large := roaring.New()
	for i := range uint32(maxHomeBytes) {
		large.Add(i * 100)
	}
	homes := []wire.Home{{Few: []uint32{3, 9}}, {Many: roaring.BitmapOf(1, 1<<20)}, {}, {Omitted: true}, {Many: large}, {Few: few}}
	homes = append(homes, slices.Repeat([]wire.Home{{Few: few[1:]}}, maxHomesBytes/maxHomeBytes)...)
	for i := range homes {
		homes[i].Count, homes[i].Newest = uint64(i), uint32(i+1)
	}
	l := linkTo(t, startNode(t, identity("a/1", 0, ""), homes...).addr)
	var found wire.Found
	err := l.Find(t.Context(), &wire.Request{Op: &wire.Request_ReadHomes{ReadHomes: &wire.ReadHomes{Terms: make([]uint32, len(homes))}}}, &found)
	got := found.Homes
	if err != nil {
		t.Fatal(err)
	}
	for i, home := range got {
		sent, omitted := homes[i], i >= 3 && i <= 5 || i == len(homes)-1
		if home.Count != sent.Count || home.Newest != sent.Newest || home.Omitted != omitted || !omitted && !home.Items().Equals(sent.Items()) {
			t.Errorf("home %d arrived with count %d, newest %d, omitted %t", i, home.Count, home.Newest, home.Omitted)
		}
	}
}

func FuzzHello(f *testing.F) {
	f.Add(hello{kind: callsKind, cluster: 1 << 63, to: "a/1"}.encode())
	f.Add([]byte{protocolVersion, byte(raftKind), 0, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		if h, err := decodeHello(data); err == nil {
			if again, err := decodeHello(h.encode()); err != nil || again != h {
				t.Errorf("%+v came back as %+v, error %v", h, again, err)
			}
		}
	})
}
