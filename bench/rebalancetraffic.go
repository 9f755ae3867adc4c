package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	// longestPhase tells a job that is stuck from one that is slow.
	longestPhase = 30 * time.Minute
	// checkEvery spaces the answers that are kept for checking, and the exact counts.
	checkEvery = 100 * time.Millisecond
	countedTag = workload.ProbePrefix + "counted"
)

// searchKinds each come as often as a write.
var searchKinds = []workload.Kind{workload.And2Page, workload.And2Count}

// traffic is the writes and searches that go on while a cluster changes, and what came of them.
type traffic struct {
	session  *Session
	loaded   *workload.Oracle
	attacher *workload.Attacher
	callers  int
	drives   uint64
	counted  int64 // items with countedTag

	mu           sync.Mutex // guards the rest while drives run
	samples      []sample
	failedWrites map[workload.Operation]bool
	longestWrite time.Duration
	found        RebalanceAudit
	first        error
}

func newTraffic(session *Session, loaded *workload.Oracle, callers int) *traffic {
	return &traffic{session: session, loaded: loaded, attacher: workload.NewAttacher(loaded), callers: callers, failedWrites: map[workload.Operation]bool{}}
}

func (t *traffic) newDrive(pace Pace, kinds ...workload.Kind) *drive {
	t.drives++
	pace.Callers, pace.Samples = t.callers, max(1, int(pace.Duration/checkEvery))
	return &drive{Pace: pace, seed: t.drives, newCaller: t.newCaller, draw: func(random *rand.Rand) (workload.Operation, error) {
		if kind := kinds[random.IntN(len(kinds))]; kind != workload.Attach {
			return t.session.workload.Draw(kind, random), nil
		}
		return t.attacher.Draw(random)
	}}
}

// newCaller notes failures, where a Meter would stop. Its searches do not wait for its writes.
func (t *traffic) newCaller() Perform {
	c := &caller{target: newSDKTarget(t.session.control, t.session.workload.Spec().Users()), workload: t.session.workload}
	return func(ctx context.Context, op workload.Operation, answer *workload.Answer) error {
		began := time.Now()
		err := c.do(ctx, op, answer)
		took := time.Since(began)
		t.mu.Lock()
		defer t.mu.Unlock()
		if op.Kind == workload.Attach {
			t.found.Writes++
			if t.longestWrite = max(t.longestWrite, took); err != nil {
				t.failedWrites[op] = true
			}
		}
		if t.note(err); err == nil && answer != nil {
			t.samples = append(t.samples, sample{op, answer})
		}
		return nil
	}
}

// note counts a failure. The caller holds t.mu, or no drive runs.
func (t *traffic) note(err error) {
	if t.first = cmp.Or(t.first, err); errors.Is(err, workload.ErrWrongAnswer) {
		t.found.WrongAnswers++
	} else if err != nil {
		t.found.Errors++
	}
}

func (t *traffic) failure() error {
	if t.first == nil && t.found.LostWrites == 0 {
		return nil
	}
	return errors.Join(fmt.Errorf("%d errors, %d lost writes and %d wrong answers", t.found.Errors, t.found.LostWrites, t.found.WrongAnswers), t.first)
}

// fullLoad returns the operations a second of a closed loop, with the index keeping up.
func (t *traffic) fullLoad(ctx context.Context, duration time.Duration) (perSecond int, err error) {
	for _, span := range []time.Duration{duration / 5, duration} { // the first warms up
		d := t.newDrive(Pace{Duration: span}, append([]workload.Kind{workload.Attach}, searchKinds...)...)
		observed, err := d.run(ctx)
		if err = cmp.Or(err, t.session.catchUp(ctx)); err != nil {
			return 0, err
		}
		perSecond = int(newResult("", d, observed).PerSecond)
	}
	return perSecond, nil
}

// during holds a rate for as long as a change takes.
func (t *traffic) during(ctx context.Context, rate int, change func(context.Context) error) (RebalancePhase, error) {
	writeRate := max(1, rate/(1+len(searchKinds)))
	drives := [...]*drive{
		t.newDrive(Pace{Rate: writeRate, Duration: longestPhase}, workload.Attach),
		t.newDrive(Pace{Rate: max(1, rate-writeRate), Duration: longestPhase}, searchKinds...),
	}
	var observed [len(drives)]tally
	t.longestWrite = 0
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, longestPhase)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	driving, stop := context.WithCancel(ctx)
	defer stop()
	for i, d := range drives {
		group.Go(func() (err error) {
			if observed[i], err = d.run(driving); errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		})
	}
	group.Go(func() error {
		for event.Sleep(driving, checkEvery) == nil {
			t.countExactly(ctx)
		}
		return nil
	})
	var phase RebalancePhase
	group.Go(func() error {
		defer stop()
		err := change(ctx)
		phase.Seconds = time.Since(start).Seconds()
		return err
	})
	err := group.Wait()
	phase.Writes, phase.Searches = observed[0].latency.percentiles(), observed[1].latency.percentiles()
	phase.PerSecond = float64(phase.Writes.Samples+phase.Searches.Samples) / phase.Seconds
	phase.RateMissed = phase.PerSecond < heldShare*float64(rate)
	phase.LongestWriteMs = t.longestWrite.Seconds() * 1000
	return phase, err
}

// countExactly adds an item to a tag that nothing else writes, so only one count of it is right.
// After a failed write, the next call repeats it.
func (t *traffic) countExactly(ctx context.Context) {
	_, err := t.session.control.Attach(ctx, countedTag+strconv.FormatInt(t.counted, 10), []string{countedTag})
	if err == nil {
		t.counted++
		err = CheckCount(ctx, t.session.control, countedTag, t.counted)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.found.Checked++
	t.note(err)
}

// CheckCount returns a workload.ErrWrongAnswer unless a strong count of a tag is as wanted.
func CheckCount(ctx context.Context, c *client.Client, tag string, want int64) error {
	got, err := c.Count(ctx, client.Query{All: []string{tag}, Strong: true})
	if err == nil && got != want {
		return fmt.Errorf("%w: a strong count of %s is %d, but %d match", workload.ErrWrongAnswer, tag, got, want)
	}
	return err
}

// audit looks for every acknowledged write in an export, and checks the kept answers and the top tags' counts.
func (t *traffic) audit(ctx context.Context) (*RebalanceAudit, error) {
	w, sent := t.session.workload, t.attacher.After()
	export := stream(func(out io.Writer) error { return t.session.control.Export(ctx, out) })
	defer func() { _ = export.Close() }()
	stored, err := workload.ReadOracle(w, export)
	if err != nil {
		return nil, fmt.Errorf("read the items back: %w", err)
	}
	for tag := range int32(w.Spec().Tags) {
		for _, item := range sent.ItemsOf(tag) {
			_, kept := slices.BinarySearch(stored.ItemsOf(tag), item)
			if !kept && !t.failedWrites[workload.Operation{Kind: workload.Attach, Item: item, Tags: [3]int32{tag}}] {
				t.found.LostWrites++
			}
		}
		if tag < workload.PopularTags {
			t.found.Checked++
			t.note(CheckCount(ctx, t.session.control, w.TagName(tag), int64(len(stored.ItemsOf(tag)))))
		}
	}
	for _, s := range t.samples {
		t.found.Checked++
		t.note(workload.Check(s.op, *s.answer, t.loaded, sent))
	}
	return &t.found, nil
}
