package callstream

import (
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
)

const (
	maxMessageBytes = MaxPayloadBytes + entryBytes
	// Fixed flow-control windows spare the ping that gRPC otherwise sends with every burst.
	flowWindowBytes      = 4 << 20
	streamsPerConnection = 128

	// Pings find a peer that vanished without closing its socket. gRPC allows no shorter interval.
	pingInterval = 10 * time.Second
	pingTimeout  = 5 * time.Second
)

// DialOptions configures a gRPC client connection for call streams. Every
// message sent over it must have vtprotobuf methods. The caller adds credentials.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(maxMessageBytes)),
		grpc.WithStaticStreamWindowSize(flowWindowBytes),
		grpc.WithStaticConnWindowSize(flowWindowBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithConnectParams(grpc.ConnectParams{
			// The default backoff reaches two minutes, long after a restarted server is back.
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: openTimeout,
		}),
	}
}

// ServerOptions is the server's counterpart of [DialOptions].
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(codec{}),
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.MaxConcurrentStreams(streamsPerConnection),
		grpc.StaticStreamWindowSize(flowWindowBytes),
		grpc.StaticConnWindowSize(flowWindowBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 3 * pingInterval, Timeout: 2 * pingTimeout, MaxConnectionIdle: 2 * time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2}),
	}
}

// codec speaks ordinary protobuf through vtprotobuf's generated code. It is set
// per connection: gRPC's registry belongs to the program that imports the SDK.
type codec struct{}

type message interface {
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
	UnmarshalVTUnsafe([]byte) error
}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	m, ok := v.(message)
	if !ok {
		return nil, fmt.Errorf("marshal %T: no vtprotobuf methods", v)
	}
	var buffer mem.Buffer
	if size := m.SizeVT(); mem.IsBelowBufferPoolingThreshold(size) {
		buffer = make(mem.SliceBuffer, size)
	} else {
		pool := mem.DefaultBufferPool()
		buffer = mem.NewBuffer(pool.Get(size), pool)
	}
	if _, err := m.MarshalToSizedBufferVT(buffer.ReadOnlyData()); err != nil {
		buffer.Free()
		return nil, err
	}
	return mem.BufferSlice{buffer}, nil
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	m, ok := v.(message)
	if !ok {
		return fmt.Errorf("unmarshal %T: no vtprotobuf methods", v)
	}
	// Decoded, a frame of millions of empty payloads would be many times its size.
	if _, isFrame := v.(*Frame); isFrame && data.Len() > maxFrameBytes+entryBytes {
		return fmt.Errorf("a frame has %d bytes; the limit is %d, and a larger payload travels in pieces", data.Len(), maxFrameBytes)
	}
	// The message aliases this one private copy; gRPC reuses data.
	return m.UnmarshalVTUnsafe(data.Materialize())
}
