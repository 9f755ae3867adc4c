package callstream

// MaxPayloadBytes is the size of the largest request or answer.
const MaxPayloadBytes = 64 << 20

const (
	// A frame of several payloads stays this small, because each of them keeps
	// the whole frame alive. A larger payload travels alone, in pieces.
	maxFrameBytes = 64 << 10
	// entryBytes is at least what a frame spends on one call besides its payload.
	entryBytes = 32

	// The window: how much one stream may have in flight. One frame may overshoot the bytes.
	windowCalls = 2048
	windowBytes = 32 << 20
)

// Stream is either end of a gRPC method declared as
//
//	rpc Calls(stream Frame) returns (stream Frame);
//
// Send must have copied the frame by the time it returns.
type Stream interface {
	Send(*Frame) error
	Recv() (*Frame, error)
}

// packer fills a frame up to its size limit.
type packer struct {
	frame *Frame
	bytes int
}

// newPacker starts a frame for about n payloads.
func newPacker(n int) packer {
	n = min(n, maxFrameBytes/entryBytes)
	return packer{frame: &Frame{Ids: make([]uint64, 0, n), Payloads: make([][]byte, 0, n)}}
}

// add reports whether the payload fitted. The first one always does.
func (p *packer) add(id uint64, payload []byte) bool {
	bytes := p.bytes + entryBytes + len(payload)
	if p.bytes > 0 && bytes > maxFrameBytes {
		return false
	}
	p.bytes = bytes
	p.frame.Ids = append(p.frame.Ids, id)
	p.frame.Payloads = append(p.frame.Payloads, payload)
	return true
}

// wellFormed reports whether a packer could have made the frame.
func (f *Frame) wellFormed() bool {
	n := len(f.Ids)
	return len(f.Payloads) == n && n <= maxFrameBytes/entryBytes && (n <= 1 || f.SizeVT() <= maxFrameBytes)
}

func (f *Frame) payloadBytes() int {
	total := 0
	for _, payload := range f.Payloads {
		total += len(payload)
	}
	return total
}

// dropFirst removes a queue's first n elements. A queue that empties keeps its
// memory, which is the usual case.
func dropFirst[T any](queue []T, n int) []T {
	clear(queue[:n])
	if n == len(queue) {
		return queue[:0]
	}
	return queue[n:]
}
