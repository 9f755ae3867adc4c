package callstream

import "cmp"

const (
	// callBytes is what a call counts as until it is answered: mostly its worker's stack.
	callBytes = 8 << 10
	// FreeBytes of each stream are not counted, so a stream with a few small calls is never refused.
	FreeBytes = 128 << 10
)

// Admission bounds what all of a server's streams hold together. A stream's window bounds only that stream.
type Admission interface {
	// NewShare returns an empty share of the server's memory, whose first freeBytes are not counted.
	NewShare(freeBytes int64) Share
	// Full reports whether the shares have taken all there is.
	Full() bool
	// CheckSize refuses a request that is too large.
	CheckSize(bytes int) error
	// Refuse makes the answer to a call that will not run.
	Refuse(reason error) []byte
}

// Share is memory that one goroutine at a time answers for.
type Share interface {
	// Grow adds to the share, if there is room.
	Grow(bytes int64) error
	// Set records what is in use, room or not.
	Set(bytes int64)
}

// admitAll suits streams that are few and trusted.
type admitAll struct{}

func (a admitAll) NewShare(int64) Share { return a }
func (admitAll) Full() bool             { return false }
func (admitAll) CheckSize(int) error    { return nil }
func (admitAll) Refuse(error) []byte    { return nil }
func (admitAll) Grow(int64) error       { return nil }
func (admitAll) Set(int64)              {}

// arrival is a large request whose pieces are still coming. receiveCalls owns it.
type arrival struct {
	Admission
	share   Share
	bytes   int
	refusal error
}

// keep reports whether there is still a point in keeping the request's pieces.
func (a *arrival) keep(piece []byte) bool {
	if a.bytes += len(piece); a.refusal == nil {
		a.refusal = a.share.Grow(int64(len(piece)))
	}
	kept := a.refusal == nil && a.CheckSize(a.bytes) == nil
	if !kept {
		a.share.Set(0)
	}
	return kept
}

// end takes the frame that completes any pieces, and returns why its calls are refused, if they are.
func (a *arrival) end(frame *Frame) error {
	bytes := frame.payloadBytes()
	if a.bytes == 0 {
		return a.CheckSize(bytes)
	}
	refusal := cmp.Or(a.refusal, a.CheckSize(a.bytes))
	if refusal != nil {
		bytes += a.bytes // the frame lacks the pieces
	}
	a.bytes, a.refusal = 0, nil
	a.share.Set(0)
	return cmp.Or(a.CheckSize(bytes), refusal)
}

// account brings the stream's share up to date. The caller holds mu.
func (in *inbound) account() {
	if in.ctx.Err() != nil {
		in.share.Set(0)
		return
	}
	in.share.Set(int64((in.calls-len(in.answers))*callBytes + in.requestBytes + in.answerBytes + in.sendingBytes + in.unreadBytes))
}

// refuse answers the calls of a frame without running them. The caller holds mu.
func (in *inbound) refuse(frame *Frame, reason error) {
	for _, id := range frame.Ids {
		payload := in.admission.Refuse(reason)
		in.answers = append(in.answers, answer{id: id, payload: payload})
		in.answerBytes += len(payload)
	}
	in.cue.now()
}

// isBehind reports whether the client must read some answers before more are made. The caller holds mu.
func (in *inbound) isBehind(limitBytes int) bool {
	return in.answerBytes >= limitBytes || in.answerBytes > FreeBytes && in.admission.Full()
}
