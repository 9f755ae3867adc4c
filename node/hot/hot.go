// Package hot splits the homes of terms that are large or busy, and joins them again
// once they have shrunk and cooled. It runs on each shard group's leader. Nothing here
// is needed for safety: searches are exact in every shape. See package tag.
package hot

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard"
)

// The defaults of Thresholds.
const (
	DefaultItems           = 100_000
	DefaultWritesPerSecond = 5_000
)

const (
	// sustainedLooks is how many looks in a row must find a term busy, or cool, before that counts.
	sustainedLooks = 10
	// smoothing is the weight of the last look in a term's published rate.
	smoothing = 0.3
	// forgottenRate is the rate under which a whole term is no longer followed.
	forgottenRate = 0.1
	// maxFollowed bounds the terms whose rates are kept, but for those that are busy.
	maxFollowed = 1 << 14
)

// Thresholds says when a term is hot. Zero means the default.
type Thresholds struct {
	Items, WritesPerSecond uint64
	// LookEvery is a second unless a test is in a hurry.
	LookEvery time.Duration
}

// Watcher follows the homes of one replica.
type Watcher struct {
	id         uint32
	group      *shard.Group
	log        *raftlog.Replica
	cluster    *cluster.Cluster
	thresholds Thresholds
	logger     *slog.Logger

	mu    sync.Mutex // only the watcher writes terms, and reads it freely
	terms map[uint32]*history
}

// history is what recent looks found of a term.
type history struct {
	namespace            uint32 // zero until a write has told it
	rate                 float64
	busyLooks, calmLooks int
}

// New returns the watcher of a group's local replica.
func New(id uint32, group *shard.Group, log *raftlog.Replica, c *cluster.Cluster, t Thresholds, logger *slog.Logger) *Watcher {
	t = Thresholds{cmp.Or(t.Items, DefaultItems), cmp.Or(t.WritesPerSecond, DefaultWritesPerSecond), cmp.Or(t.LookEvery, time.Second)}
	return &Watcher{id: id, group: group, log: log, cluster: c, thresholds: t, logger: logger, terms: map[uint32]*history{}}
}

// Run watches until ctx ends. Followers keep the rates too, so that a new leader has them.
func (w *Watcher) Run(ctx context.Context) {
	ticker := time.NewTicker(w.thresholds.LookEvery)
	defer ticker.Stop()
	for looked := time.Now(); ctx.Err() == nil; {
		asked := w.group.Reshaped.Next()
		select {
		case now := <-ticker.C:
			w.act(ctx, w.look(now.Sub(looked)))
			looked = now
		case <-asked:
			w.act(ctx, nil)
		case <-ctx.Done():
		}
	}
}

// look updates the histories, and returns the terms that may have become hot.
func (w *Watcher) look(elapsed time.Duration) (heated []uint32) {
	active, watched := w.group.TakeActivity(), w.group.WatchedTerms()
	busyRate := float64(w.thresholds.WritesPerSecond)
	w.mu.Lock()
	defer w.mu.Unlock()
	for term, activity := range active {
		notable := activity.Count >= w.thresholds.Items || float64(activity.Changes) >= busyRate*elapsed.Seconds()/2
		if w.terms[term] == nil && (notable || len(w.terms) < maxFollowed) {
			w.terms[term] = &history{}
		}
		if h := w.terms[term]; h != nil {
			h.namespace = cmp.Or(activity.Namespace, h.namespace)
		}
		if notable {
			heated = append(heated, term)
		}
	}
	slices.Sort(watched)
	for _, term := range watched {
		w.terms[term] = cmp.Or(w.terms[term], &history{})
	}
	maps.DeleteFunc(w.terms, func(term uint32, h *history) bool {
		h.note(float64(active[term].Changes)/elapsed.Seconds(), busyRate)
		_, kept := slices.BinarySearch(watched, term)
		return !kept && h.rate < forgottenRate && active[term].Changes == 0
	})
	return heated
}

func (h *history) note(rate, busyRate float64) {
	h.rate += smoothing * (rate - h.rate)
	if h.busyLooks++; rate < busyRate {
		h.busyLooks = 0
	}
	if h.calmLooks++; rate >= busyRate/2 {
		h.calmLooks = 0
	}
}

func (w *Watcher) act(ctx context.Context, heated []uint32) {
	terms := append(w.group.WatchedTerms(), heated...)
	slices.Sort(terms)
	for _, term := range slices.Compact(terms) {
		if _, leading := w.log.Leading(); !leading {
			return
		}
		// A failure, such as a slot that has just moved, is left to the next look.
		if err := w.tend(ctx, term); err != nil && ctx.Err() == nil {
			w.logger.Debug("could not reshape a home", "term", term, "error", err)
		}
	}
}

// tend gives a home the shape that it should have. An operator's pin overrides the
// thresholds until they come to agree with it. Between hot and cool there is a gap,
// so that a term near a threshold does not flap.
func (w *Watcher) tend(ctx context.Context, term uint32) error {
	home, err := w.group.DescribeHome(term)
	if err != nil {
		return err
	}
	h := cmp.Or(w.terms[term], &history{})
	// "All items" stays whole. It is the start of every NOT, and takes only one mark for a delivery of new items.
	hot := (home.Count >= w.thresholds.Items || h.busyLooks >= sustainedLooks) && term != record.AllTerm(h.namespace)
	cool := home.Count < w.thresholds.Items-w.thresholds.Items/5 && h.calmLooks >= sustainedLooks
	command := &wire.Reshape{Term: term, Namespace: cmp.Or(home.Namespace, h.namespace), ExpectedPin: &home.Pin}
	switch {
	case home.Shape == wire.Heat_JOINING, home.Shape == wire.Heat_SPLIT && home.Pin != wire.Reshape_KEEP_SPLIT && (cool || home.Pin == wire.Reshape_KEEP_WHOLE):
		return w.join(ctx, home)
	// A split home needs its namespace to find its stripes again.
	case home.Shape == wire.Heat_WHOLE && hot && home.Pin == wire.Reshape_NONE && command.Namespace != 0:
		command.Action = wire.Reshape_SPLIT
		w.logger.Info("splitting a hot tag", "term", term, "items", home.Count, "writes_per_second", int(h.rate))
	case home.Pin == wire.Reshape_KEEP_SPLIT && hot, home.Pin == wire.Reshape_KEEP_WHOLE && cool:
		command.Pin = new(wire.Reshape_NONE)
	default:
		return nil
	}
	return w.propose(ctx, command)
}

func (w *Watcher) propose(ctx context.Context, command *wire.Reshape) error {
	_, err := w.cluster.CallWithin(ctx, limits.DefaultDeadline, wire.Propose(w.id, &wire.Command_Reshape{Reshape: command}))
	return err
}

// Read answers the request of that name.
func (w *Watcher) Read(read *wire.ReadHeat) (*wire.Reply, error) {
	reply, slots, terms := &wire.Reply{}, place.SetOf(read.Slots), read.Terms
	if err := w.group.CheckSlots(slots); err != nil {
		return nil, err
	}
	w.mu.Lock()
	rates := make(map[uint32]float64, len(terms))
	for term, h := range w.terms {
		if slices.Contains(read.Terms, term) || h.namespace == read.Namespace && slots.Has(place.Home(term)) {
			rates[term] = h.rate
		}
	}
	w.mu.Unlock()
	if len(read.Slots) > 0 {
		terms = slices.SortedFunc(maps.Keys(rates), func(a, b uint32) int { return cmp.Compare(rates[b], rates[a]) })
		terms = append(terms[:min(len(terms), int(read.Limit))], w.group.WatchedTerms()...)
		terms = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(terms))), func(term uint32) bool { return !slots.Has(place.Home(term)) })
	}
	for _, term := range terms {
		heat, err := w.group.DescribeHome(term)
		if err != nil {
			return nil, err
		}
		heat.ChangesPerSecond = rates[term]
		reply.Heats = append(reply.Heats, heat)
	}
	return reply, nil
}
