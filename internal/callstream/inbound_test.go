package callstream

import (
	"context"
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// pipe is the server's end of a stream whose client is the test itself.
type pipe struct{ calls, answers chan *Frame }

func (p pipe) Send(f *Frame) error {
	p.answers <- f
	return nil
}

func (p pipe) Recv() (*Frame, error) {
	if f, ok := <-p.calls; ok {
		return f, nil
	}
	return nil, io.EOF
}

func servePipe(t *testing.T, s *Server, handle Handler) (pipe, <-chan error) {
	p := pipe{calls: make(chan *Frame, 2*windowCalls), answers: make(chan *Frame)}
	ended := make(chan error, 1)
	go func() {
		ended <- s.Serve(t.Context(), p, handle)
		close(p.answers)
	}()
	<-p.answers
	return p, ended
}

func oneCall(id int) *Frame {
	return &Frame{Ids: []uint64{uint64(id)}, Payloads: [][]byte{nil}, TimeoutsNs: []int64{int64(time.Hour)}}
}

func TestClientThatStopsReadingCostsBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 2 * windowCalls
		s := NewServer()
		defer s.Close()
		large := make([]byte, 1<<20)
		var ran atomic.Int64
		slow, ended := servePipe(t, s, func(context.Context, []byte, []byte) []byte {
			ran.Add(1)
			return large
		})
		for id := range calls {
			slow.calls <- oneCall(id + 1)
		}
		close(slow.calls)
		synctest.Wait()
		// Handlers that were already running may overshoot.
		if most := 2*windowBytes/len(large) + runtime.GOMAXPROCS(0); ran.Load() > int64(most) {
			t.Errorf("%d answers of 1 MiB were made for a client that reads none", ran.Load())
		}
		if read := calls - len(slow.calls); read > windowCalls+2 {
			t.Errorf("the server read %d calls; the window is %d", read, windowCalls)
		}

		other, _ := servePipe(t, s, echo)
		other.calls <- oneCall(1)
		close(other.calls)
		<-other.answers

		answered := 0
		for frame := range slow.answers {
			answered += len(frame.Ids)
		}
		if err := <-ended; err != nil || answered != calls {
			t.Errorf("once reading again, the client got %d of %d answers, error %v", answered, calls, err)
		}
	})
}

func TestMalformedFrameEndsTheStream(t *testing.T) {
	s := NewServer()
	defer s.Close()
	for _, frame := range []*Frame{
		{Ids: []uint64{1}, TimeoutsNs: []int64{1}},
		{Ids: []uint64{1}, Payloads: [][]byte{nil}},
		{Ids: []uint64{1, 2}, Payloads: [][]byte{nil, make([]byte, maxFrameBytes)}, TimeoutsNs: []int64{1, 1}},
		{Piece: []byte("short")},
	} {
		p, ended := servePipe(t, s, echo)
		p.calls <- frame
		for range p.answers { // signs of life
			continue
		}
		wantError(t, <-ended, errMalformed)
	}
}

func TestSharedDeadlineIsNeverLateNorCanceledInUse(t *testing.T) {
	d := deadlines{parent: t.Context()}
	now := time.Now()
	first := d.acquire(now, time.Hour)
	if d.acquire(now.Add(time.Second), time.Hour) != first {
		t.Error("calls due a second apart, in an hour, do not share a context")
	}
	if sooner := d.acquire(now, 59*time.Minute); !sooner.at.Before(first.at) {
		t.Error("a call that is due sooner got the later context")
	}
	if first.release(); first.ctx.Err() != nil {
		t.Error("the context was canceled while a call used it")
	}
	if first.release(); first.ctx.Err() == nil {
		t.Error("the context outlived its last call")
	}
}
