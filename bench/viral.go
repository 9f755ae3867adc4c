package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

const (
	viralTag = "viral"
	// writesPerSearch is how many writes there are to each search for the viral tag.
	writesPerSearch = 4
	// oldItemStride is a prime above any number of items, so multiplying by it permutes them.
	oldItemStride = 2654435761
)

// ViralConfig describes a run in which one tag is on half of all writes.
type ViralConfig struct {
	workload.Spec
	Writes int `json:"writes"`
	// NewPercent of the viral tag's writes create an item. The rest, like all other writes, go to old ones.
	NewPercent int `json:"new_percent"`
	Callers    int `json:"callers"`
	// Searches is how many are averaged for each figure of bytes.
	Searches int `json:"searches"`
}

// Validate refuses a configuration that cannot run.
func (c ViralConfig) Validate() error {
	switch {
	case c.Items < pairStrides[0]:
		return fmt.Errorf("%d items: the run needs at least %d", c.Items, pairStrides[0])
	case c.NewPercent < 0 || c.NewPercent > 100:
		return fmt.Errorf("%d%% of writes to new items: give from 0 to 100", c.NewPercent)
	case c.Writes < 2 || c.Searches < 1:
		return errors.New("a run needs at least 2 writes and 1 search")
	case c.viralWrites()-c.newAmong(c.viralWrites()) > c.Items:
		return fmt.Errorf("%d writes would put the viral tag on more old items than the %d there are", c.Writes, c.Items)
	case c.Callers < 1 || c.Callers > maxCallers:
		return fmt.Errorf("%d callers: a run has from 1 to %d", c.Callers, maxCallers)
	}
	return c.Spec.Validate()
}

func (c ViralConfig) viralWrites() int { return (c.Writes + 1) / 2 }

// newAmong returns how many of the viral tag's first writes create an item.
func (c ViralConfig) newAmong(writes int) int { return writes * c.NewPercent / 100 }

// NeverSplit returns the flags of a node that splits no tag.
func NeverSplit() []string {
	never := strconv.Itoa(math.MaxInt)
	return []string{"--split-items", never, "--split-rate", never}
}

// viralRun is one run on one cluster.
type viralRun struct {
	ViralConfig
	cluster  *testbed.Cluster
	workload *workload.Workload
	// control sends no tokens, so searches do not wait for the writes beside them.
	control *client.Client
}

// RunViral measures a temporary cluster that has a separate router. If split, it splits the tags that it
// measures beforehand; if not, the nodes must have the flags of NeverSplit.
func RunViral(ctx context.Context, server Server, config ViralConfig, split bool, progress io.Writer) (result ViralResult, err error) {
	r := &viralRun{ViralConfig: config, cluster: server.Cluster, workload: workload.Generate(config.Spec)}
	if r.control, err = server.connect(client.WithNamespace(config.Namespace()), client.WithoutReadYourWrites()); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, r.control.Close()) }()
	_, _ = fmt.Fprintf(progress, "loading %d items\n", config.Items)
	lines := stream(r.writeItems)
	defer func() { _ = lines.Close() }()
	if err := fill(ctx, r.control, lines); err != nil {
		return result, err
	}
	if err := r.shapeTags(ctx, split, split); err != nil {
		return result, err
	}
	_, _ = fmt.Fprintln(progress, "counting the bytes of searches")
	if result.Searches, err = r.measurePairs(ctx); err != nil {
		return result, err
	}
	_, _ = fmt.Fprintf(progress, "making %d writes\n", config.Writes)
	if err := r.measureWork(ctx, &result); err != nil {
		return result, err
	}
	return result, r.shapeTags(ctx, false, split)
}

// shapeTags splits the measured tags if asked to, and checks that they have the shape that the run is named for.
func (r *viralRun) shapeTags(ctx context.Context, split, wantSplit bool) error {
	names := []string{viralTag}
	for _, stride := range pairStrides {
		names = append(names, pairNames(stride)...)
	}
	place := r.control.TagPlacement
	if split {
		place = r.control.SplitTag
	}
	for _, name := range names {
		tag, _, err := r.control.CreateTag(ctx, name)
		if err != nil {
			return err
		}
		if placed, err := place(ctx, tag.ID); err != nil {
			return err
		} else if placed.Split != wantSplit {
			return fmt.Errorf("the tag %s has split=%t in a run with split=%t", name, placed.Split, wantSplit)
		}
	}
	return nil
}

// measureWork ends once the index has every write, so no group's work is left out.
func (r *viralRun) measureWork(ctx context.Context, result *ViralResult) error {
	status, err := r.cluster.AwaitHealthy(ctx)
	if err != nil {
		return err
	}
	before, err := r.cluster.Counters(ctx, "group")
	if err != nil {
		return err
	}
	attacher, start := workload.NewAttacher(workload.NewOracle(r.workload)), time.Now()
	err = share(ctx, r.Callers, r.Writes, r.Seed, func(ctx context.Context, turn int, random *rand.Rand) error {
		if err := r.write(ctx, turn, attacher, random); err != nil || turn%writesPerSearch != 0 {
			return err
		}
		other := r.workload.TagName(r.workload.Draw(workload.Page1, random).Tags[0])
		_, err := r.control.Search(ctx, client.Query{All: []string{viralTag, other}, Limit: workload.PageSize})
		return err
	})
	if err != nil {
		return err
	}
	if err := CheckCount(ctx, r.control, viralTag, int64(r.viralWrites())); err != nil {
		return err
	}
	result.WritesPerSecond = float64(r.Writes) / time.Since(start).Seconds()
	after, err := r.cluster.Counters(ctx, "group")
	for _, group := range status.Groups {
		rise := func(name string) float64 {
			series := testbed.Series{Name: name, Label: strconv.Itoa(group.ID)}
			return after[series] - before[series]
		}
		result.Groups = append(result.Groups, GroupWork{
			Group: group.ID, AppliedBytes: rise("tagshard_group_applied_bytes_total"),
			ApplySeconds: rise("tagshard_group_apply_seconds_total"), SearchSeconds: rise("tagshard_group_search_seconds_total"),
		})
	}
	return err
}

// write makes a new tagging, so the server can skip none.
func (r *viralRun) write(ctx context.Context, turn int, attacher *workload.Attacher, random *rand.Rand) error {
	id, tag := "", viralTag
	switch nth := turn / 2; {
	case turn%2 == 1:
		op, err := attacher.Draw(random)
		if err != nil {
			return err
		}
		id, tag = r.workload.ItemID(op.Item), r.workload.TagName(op.Tags[0])
	case r.newAmong(nth+1) > r.newAmong(nth):
		id = "NEW-" + strconv.Itoa(nth)
	default:
		id = r.workload.ItemID(int32(uint64(nth-r.newAmong(nth)) * oldItemStride % uint64(r.Items)))
	}
	_, err := r.control.Attach(ctx, id, []string{tag})
	return err
}

// share has callers take so many turns between them, each as soon as its last has ended.
func share(ctx context.Context, callers, turns int, seed uint64, take func(context.Context, int, *rand.Rand) error) error {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for i := range callers {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		group.Go(func() error {
			for turn := int(taken.Add(1)) - 1; turn < turns; turn = int(taken.Add(1)) - 1 {
				if err := take(ctx, turn, random); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
