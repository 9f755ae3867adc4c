// Package pace keeps background work from taking the processor from requests.
//
// Go has no priorities. On two cores, two checkpoints at full speed left writes a third of the
// machine for seconds. Paced, they take longer, and hurry only as they fall behind.
package pace

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// coresPerWorker is how many cores it takes to leave one worker unpaced.
	coresPerWorker = 10
	// Shorter spells of work are not worth a sleep, and a longer rest would follow a wait for the disk.
	leastWork, longestRest = time.Millisecond, 20 * time.Millisecond
)

// Pacer shares out time among workers. The zero value is ready to use.
type Pacer struct {
	demanded atomic.Bool
	workers  atomic.Int32
	// demands counts the times that a worker found demanded set.
	demands atomic.Uint64
}

// Demand says that there is work in the foreground. It is cheap.
func (p *Pacer) Demand() {
	if !p.demanded.Load() {
		p.demanded.Store(true)
	}
}

// Worker is one piece of background work, on one goroutine at a time.
type Worker struct {
	pacer   *Pacer
	urgency func() float64
	resumed time.Time
	demands uint64
	ended   bool
}

// Begin returns a worker that the caller must End. Urgency returns the least
// part of the time that it needs, from 0 to 1.
func (p *Pacer) Begin(urgency func() float64) *Worker {
	p.workers.Add(1)
	return &Worker{pacer: p, urgency: urgency, resumed: time.Now()}
}

// End gives the worker's time to the others.
func (w *Worker) End() {
	if !w.ended {
		w.ended = true
		w.pacer.workers.Add(-1)
	}
}

// Rest is called between short spells of work, with no lock held.
func (w *Worker) Rest() {
	if worked := time.Since(w.resumed); worked < leastWork {
		runtime.Gosched()
	} else {
		time.Sleep(w.restAfter(worked, runtime.GOMAXPROCS(0)))
		w.resumed = time.Now()
	}
}

func (w *Worker) restAfter(worked time.Duration, cores int) time.Duration {
	p, seen := w.pacer, w.demands
	if p.demanded.Swap(false) {
		p.demands.Add(1)
	}
	share := max(float64(cores)/coresPerWorker/float64(max(p.workers.Load(), 1)), w.urgency())
	if w.demands = p.demands.Load(); w.demands == seen || share >= 1 {
		return 0
	}
	return min(time.Duration(float64(worked)*(1/share-1)), longestRest)
}
