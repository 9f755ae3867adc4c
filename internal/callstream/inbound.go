package callstream

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/internal/event"
)

// sendingTurns is how often workers make way once there are enough answers: for the
// sender, for gRPC's writer, and for that again, since it yields before a small write.
const sendingTurns = 3

// inbound is the server's end of one stream.
type inbound struct {
	ctx     context.Context
	handle  Handler
	workers *workers
	cue     cue
	heard   chan struct{} // tells Serve to give a sign of life
	sending []answer      // those in the frame that is being sent; Serve owns it
	heardAt time.Time     // when heard was last signaled; receiveCalls owns it

	admission Admission
	arrival   arrival

	mu           sync.Mutex
	share        Share
	room         sync.Cond // signaled when the window opens, or stopped is set
	stopped      bool      // no more calls are accepted
	lastID       uint64
	calls        int // accepted, and their answers not yet sent
	requestBytes int
	answers      []answer
	answerBytes  int
	sendingBytes int
	unreadBytes  int         // that gRPC may be holding, while the window is full
	yields       int         // how many more workers should make way
	behind       atomic.Bool // as of the last isBehind
	parked       []task      // not started, because too many answers are unsent
}

type answer struct {
	id           uint64
	payload      []byte
	room         *room
	deadline     *deadline
	requestBytes int
}

// room is enough for most answers.
type room [1024]byte

var rooms = sync.Pool{New: func() any { return new(room) }}

// receiveCalls hands calls to the workers. While the window is full it reads
// nothing, and gRPC's flow control holds the client back.
func (in *inbound) receiveCalls(stream Stream) error {
	deadlines := deadlines{parent: in.ctx}
	var tasks []task
	defer in.arrival.share.Set(0)
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		if !frame.wellFormed() || len(frame.TimeoutsNs) != len(frame.Ids) {
			return errMalformed
		}
		now := time.Now()
		// A draining server reads on, since its client still asks for signs of life.
		if len(frame.Ids) == 0 {
			continue
		}
		if run, err := in.accept(frame, in.arrival.end(frame)); err != nil {
			return err
		} else if !run {
			continue
		}
		for i, id := range frame.Ids {
			deadline := deadlines.acquire(now, time.Duration(frame.TimeoutsNs[i]))
			tasks = append(tasks, task{in: in, id: id, request: frame.Payloads[i], deadline: deadline})
		}
		in.workers.submit(tasks)
		tasks = dropFirst(tasks, len(tasks))
	}
}

// noteFrame asks for a sign of life, unless it just did. Any frame earns one,
// because on a slow link the client's ping waits behind its calls.
func (in *inbound) noteFrame() {
	if now := time.Now(); now.Sub(in.heardAt) >= watchInterval/2 {
		in.heardAt = now
		event.Offer(in.heard, struct{}{})
	}
}

// accept reports whether to run the frame's calls. If not, they have been refused, or the stream has stopped.
func (in *inbound) accept(frame *Frame, refusal error) (run bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for !in.stopped && (in.calls+len(frame.Ids) > windowCalls || in.requestBytes >= windowBytes) {
		if in.unreadBytes == 0 {
			if err := in.share.Grow(flowWindowBytes); err != nil {
				return false, err
			}
			in.unreadBytes = flowWindowBytes
		}
		in.room.Wait()
	}
	in.unreadBytes = 0
	if in.account(); in.stopped {
		return false, nil
	}
	in.calls += len(frame.Ids)
	in.lastID = frame.Ids[len(frame.Ids)-1]
	bytes := frame.payloadBytes()
	if refusal == nil {
		refusal = in.share.Grow(int64(bytes + len(frame.Ids)*callBytes))
	}
	if refusal != nil {
		in.refuse(frame, refusal)
		return false, nil
	}
	in.requestBytes += bytes
	return true, nil
}

// stopAccepting returns the id of the last call accepted.
func (in *inbound) stopAccepting() uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stopped = true
	in.account()
	in.room.Signal()
	in.cue.now()
	return in.lastID
}

// run is a worker's whole dealing with a task. It never waits for the client.
func (in *inbound) run(t task) {
	if in.ctx.Err() != nil || in.behind.Load() && in.park(t) {
		return
	}
	room := rooms.Get().(*room)
	payload := in.handle(t.deadline.ctx, t.request, room[:0])
	if in.finish(answer{t.id, payload, room, t.deadline, len(t.request)}) {
		runtime.Gosched()
	}
}

// finish queues an answer, and reports whether the worker should make way for its
// sending. Busy workers would otherwise keep every core until they had answered
// all, and the client would stand idle meanwhile, then the server in turn.
func (in *inbound) finish(a answer) (yield bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.answers = append(in.answers, a)
	if in.answerBytes += len(a.payload); len(a.payload) > callBytes {
		in.account()
	}
	if in.isBehind(windowBytes) {
		in.behind.Store(true)
	}
	in.yields = max(in.yields-1, 0)
	if in.cue.added(len(in.answers)) {
		in.yields = sendingTurns
	}
	return in.yields > 0
}

// park sets the task aside if the client is behind in reading: small requests can have large answers.
func (in *inbound) park(t task) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.isBehind(windowBytes) {
		return false
	}
	in.parked = append(in.parked, t)
	return true
}

// sendAnswers sends those that are ready, and reports whether there will be no more.
func (in *inbound) sendAnswers(stream Stream) (finished bool, err error) {
	for {
		frame, finished := in.nextFrame()
		if frame == nil {
			return finished, nil
		}
		if err := stream.Send(frame); err != nil {
			return false, err
		}
		for _, a := range in.sending {
			if a.room != nil { // a refused call has neither
				a.deadline.release()
				rooms.Put(a.room)
			}
		}
		in.sending = dropFirst(in.sending, len(in.sending))
	}
}

// nextFrame takes the answers that fit into one frame, if any, out of the window.
func (in *inbound) nextFrame() (frame *Frame, finished bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	defer in.account()
	if in.sendingBytes = 0; len(in.answers) == 0 {
		return nil, in.stopped && in.calls == 0
	}
	packer := newPacker(len(in.answers))
	for _, a := range in.answers {
		if !packer.add(a.id, a.payload) {
			break
		}
		in.calls--
		in.requestBytes -= a.requestBytes
		in.answerBytes -= len(a.payload)
		in.sendingBytes += len(a.payload)
	}
	in.sending = append(in.sending, in.answers[:len(packer.frame.Ids)]...)
	in.answers = dropFirst(in.answers, len(packer.frame.Ids))
	in.room.Signal()
	in.behind.Store(in.isBehind(windowBytes))
	if len(in.parked) > 0 && !in.isBehind(windowBytes/2) {
		in.workers.submit(in.parked)
		in.parked = nil
	}
	return packer.frame, false
}
