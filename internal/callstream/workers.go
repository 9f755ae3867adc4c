package callstream

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// Several windows' worth, so that one stream of blocked calls cannot starve the others.
	maxWorkers     = 4 * windowCalls
	maxIdleWorkers = 1024
	// Beyond keptWorkers, those that nothing has needed for a whole retireEvery end.
	keptWorkers, retireEvery = 16, 2 * time.Second

	// crowdedLag is the wait for a core beyond which no worker is added. It is also how often that is measured.
	crowdedLag = 25 * time.Millisecond
	// maxHoldBack bounds how long that delays a task, since the other workers may all be blocked.
	maxHoldBack = 100 * time.Millisecond
)

// task is an accepted call.
type task struct {
	in       *inbound
	id       uint64
	request  []byte
	deadline *deadline
}

// workers runs tasks on long-lived goroutines, whose stacks have already grown.
//
// While tasks are queued, one worker is always on its way to them, and it calls
// the next before it starts a task. So a handler that blocks delays nobody,
// yet a run of quick tasks is served by one or two workers without a switch.
// A channel would instead wake one goroutine for each task.
type workers struct {
	exited sync.WaitGroup

	mu     sync.Mutex
	queue  []task
	room   []task          // the queue's array, from its start
	idle   []chan struct{} // a stack: the last to rest has the warmest cache
	count  int
	called bool // a worker was woken or started, and has not yet looked at the queue
	closed bool

	retiring *time.Timer // nil while few are idle
	unneeded int         // the fewest that were idle since it was set

	roomyAt time.Time // when the cores were last found not to be crowded
	surplus int       // workers added since then regardless, each of which puts another to rest
}

// submit queues copies of the tasks.
func (w *workers) submit(tasks []task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		w.queue = w.room[:0]
	}
	if w.queue = append(w.queue, tasks...); cap(w.queue) > cap(w.room) {
		w.room = w.queue
	}
	w.callWorker()
}

// callWorker sends a worker to the queue if it needs one. The caller holds mu.
func (w *workers) callWorker() {
	if w.called || w.closed || len(w.queue) == 0 {
		return
	}
	if last := len(w.idle) - 1; last >= 0 {
		w.called = true
		w.idle[last] <- struct{}{}
		w.idle, w.unneeded = w.idle[:last], min(w.unneeded, last)
	} else if w.count < maxWorkers {
		w.called = true
		w.count++
		w.exited.Go(w.work)
	}
}

func (w *workers) work() {
	wake := make(chan struct{}, 1)
	w.mu.Lock()
	for {
		w.holdBack()
		w.called = false
		for len(w.queue) > 0 {
			t := w.queue[0]
			w.queue = dropFirst(w.queue, 1)
			w.callWorker()
			w.mu.Unlock()
			t.in.run(t)
			w.mu.Lock()
			if w.surplus > 0 && w.called {
				w.surplus--
				break
			}
		}
		if w.closed || len(w.idle) >= maxIdleWorkers {
			w.count--
			w.mu.Unlock()
			return
		}
		w.idle = append(w.idle, wake)
		w.planRetiring()
		w.mu.Unlock()
		if _, wanted := <-wake; !wanted {
			return
		}
		w.mu.Lock()
	}
}

// planRetiring lets the workers of a burst go once it has passed. The caller holds mu.
func (w *workers) planRetiring() {
	if w.retiring != nil || len(w.idle) <= keptWorkers {
		return
	}
	w.unneeded = len(w.idle)
	w.retiring = time.AfterFunc(retireEvery, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.retire(max(0, w.unneeded-keptWorkers))
		w.retiring = nil
		w.planRetiring()
	})
}

// retire ends the n workers that have been idle longest. The caller holds mu.
func (w *workers) retire(n int) {
	for _, wake := range w.idle[:n] {
		close(wake)
	}
	w.idle, w.count, w.unneeded = slices.Delete(w.idle, 0, n), w.count-n, 0
}

// holdBack keeps a worker that was called from starting while the cores are crowded.
// Go has no priorities, so with many handlers computing at once a sign of life would
// wait behind them all, and clients would take this server for silent. The caller holds mu.
func (w *workers) holdBack() {
	if time.Since(w.roomyAt) < crowdedLag {
		return
	}
	for began := time.Now(); time.Since(began) < maxHoldBack; {
		w.mu.Unlock()
		yielded := time.Now()
		runtime.Gosched()
		lag := time.Since(yielded)
		w.mu.Lock()
		if lag < crowdedLag {
			w.roomyAt, w.surplus = time.Now(), 0
			return
		}
	}
	w.surplus++
}

func (w *workers) close() {
	w.mu.Lock()
	w.closed = true
	if w.retire(len(w.idle)); w.retiring != nil {
		w.retiring.Stop()
	}
	w.mu.Unlock()
	w.exited.Wait()
}
