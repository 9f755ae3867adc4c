package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

const (
	jobPoll = 100 * time.Millisecond
	// sweepPatience ends a run whose jobs are stuck.
	sweepPatience = 10 * time.Minute
	// smallTagsPerSample is more than all rows together use up for each sample.
	smallTagsPerSample = 10
	mergesInARow       = 100
	// pauseInSweep spreads samples over a sweep, and leaves it most of the machine.
	pauseInSweep = 20 * time.Millisecond
)

// picker chooses the tag that a change is made to.
type picker func(context.Context) (pickedTag, error)

type pickedTag struct {
	number int32
	id     string
}

func (r *tagRunner) find(ctx context.Context, number int32) (pickedTag, error) {
	tag, err := r.client.TagByName(ctx, r.corpus.TagName(number))
	return pickedTag{number, tag.ID}, err
}

// takeSmall never picks a tag twice, so the oracle still knows each one's items.
func (r *tagRunner) takeSmall(ctx context.Context) (pickedTag, error) {
	if len(r.small) == 0 {
		return pickedTag{}, errors.New("no small tags are left: use more --tags")
	}
	number := r.small[0]
	r.small = r.small[1:]
	return r.find(ctx, number)
}

func (r *tagRunner) changeSamples() int {
	return min(r.config.Samples, len(r.corpus.SmallTags())/smallTagsPerSample)
}

func (r *tagRunner) newName() string {
	r.named++
	return "new name " + strconv.Itoa(r.named)
}

func (r *tagRunner) smallChanges() []tagRow {
	return []tagRow{
		r.createRow("create"), r.renameRow("rename", r.takeSmall),
		r.mergeRow("merge", r.takeSmall, r.takeSmall), r.deleteRow("delete", r.takeSmall),
	}
}

func (r *tagRunner) manage(ctx context.Context) error {
	for _, row := range r.smallChanges() {
		if err := r.measure(ctx, row, r.upTo(r.changeSamples())); err != nil {
			return err
		}
		start := time.Now()
		if err := r.awaitJobs(ctx, anyJob); err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		r.report.Results[len(r.report.Results)-1].Sweep = new(time.Since(start).Seconds())
	}
	return nil
}

func (r *tagRunner) manageBig(ctx context.Context) error {
	var tags [workload.BigTags]pickedTag
	for n := range tags {
		var err error
		if tags[n], err = r.find(ctx, r.corpus.BigTag(n)); err != nil {
			return fmt.Errorf("find a big tag: %w", err)
		}
	}
	big := func(n int) picker { return func(context.Context) (pickedTag, error) { return tags[n], nil } }
	if err := r.measureAll(ctx, r.renameRow("rename-big", big(0))); err != nil {
		return err
	}
	if err := r.measureSweep(ctx, r.mergeRow("merge-big", big(0), big(1))); err != nil {
		return err
	}
	if err := r.checkMerged(ctx, tags[0], tags[1]); err != nil {
		return fmt.Errorf("after the sweep of merge-big: %w", err)
	}
	if err := r.awaitJobs(ctx, anyJob); err != nil {
		return err
	}
	if err := r.measure(ctx, r.mergeOnRow("merge-big-again", tags[2]), r.upTo(min(r.changeSamples(), mergesInARow))); err != nil {
		return err
	}
	return r.measureSweep(ctx, r.deleteRow("delete-big", big(2)))
}

// measureSweep times one change, and then changes to small tags for as long as its job runs.
func (r *tagRunner) measureSweep(ctx context.Context, row tagRow) error {
	at, start := len(r.report.Results), time.Now()
	if err := r.measure(ctx, row, r.upTo(0)); err != nil {
		return err
	}
	// The small changes start jobs too, which must not count as this one's.
	sweeps, err := r.client.Jobs(ctx)
	if err != nil {
		return fmt.Errorf("list jobs: %w", err)
	}
	var swept float64
	group, ctx := errgroup.WithContext(ctx)
	sweeping, done := context.WithCancel(ctx)
	group.Go(func() error {
		defer done()
		err := r.awaitJobs(ctx, func(job client.Job) bool {
			return slices.ContainsFunc(sweeps, func(sweep client.Job) bool { return sweep.ID == job.ID })
		})
		swept = time.Since(start).Seconds()
		return err
	})
	group.Go(func() error {
		samples := r.changeSamples()
		return r.measure(ctx, inTurn("small-during-"+row.name, r.smallChanges()), func(taken int) bool {
			time.Sleep(pauseInSweep)
			return taken < samples && sweeping.Err() == nil
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	r.report.Results[at].Sweep = &swept
	return nil
}

func inTurn(name string, rows []tagRow) tagRow {
	turn := -1
	return tagRow{name, func(ctx context.Context, random *rand.Rand) (trial, error) {
		turn++
		return rows[turn%len(rows)].draw(ctx, random)
	}}
}

func anyJob(client.Job) bool { return true }

// awaitJobs returns once no watched job runs.
func (r *tagRunner) awaitJobs(ctx context.Context, watched func(client.Job) bool) error {
	for start := time.Now(); time.Since(start) < sweepPatience; time.Sleep(jobPoll) {
		jobs, err := r.client.Jobs(ctx)
		if err != nil {
			return fmt.Errorf("list jobs: %w", err)
		}
		if !slices.ContainsFunc(jobs, func(job client.Job) bool { return job.State == client.JobRunning && watched(job) }) {
			return nil
		}
	}
	return fmt.Errorf("jobs still run after %v", sweepPatience)
}

func (r *tagRunner) createRow(name string) tagRow {
	return tagRow{name, func(ctx context.Context, _ *rand.Rand) (trial, error) {
		fresh := r.newName()
		return trial{call: func() error {
			_, created, err := r.client.CreateTag(ctx, fresh)
			if err == nil && !created {
				return fmt.Errorf("%w: the tag %q already exists", workload.ErrWrongAnswer, fresh)
			}
			return err
		}}, nil
	}}
}

func (r *tagRunner) renameRow(name string, pick picker) tagRow {
	return tagRow{name, func(ctx context.Context, _ *rand.Rand) (trial, error) {
		tag, err := pick(ctx)
		fresh := r.newName()
		return trial{
			call: func() error {
				_, err := r.client.RenameTag(ctx, tag.id, fresh)
				return err
			},
			check: func() error {
				found, err := r.client.TagByName(ctx, fresh)
				if err == nil && found.ID != tag.id {
					return fmt.Errorf("%w: %q names another tag", workload.ErrWrongAnswer, fresh)
				}
				return err
			},
		}, err
	}}
}

func (r *tagRunner) mergeRow(name string, pickSource, pickTarget picker) tagRow {
	return tagRow{name, func(ctx context.Context, _ *rand.Rand) (trial, error) {
		source, err := pickSource(ctx)
		if err != nil {
			return trial{}, err
		}
		target, err := pickTarget(ctx)
		return trial{
			call: func() error {
				_, err := r.client.MergeTag(ctx, source.id, target.id)
				return err
			},
			check: func() error { return r.checkMerged(ctx, source, target) },
		}, err
	}}
}

// mergeOnRow merges a tag into a new one each time. Its id follows it, so it stays as large.
func (r *tagRunner) mergeOnRow(name string, tag pickedTag) tagRow {
	return tagRow{name, func(ctx context.Context, _ *rand.Rand) (trial, error) {
		into, _, err := r.client.CreateTag(ctx, r.newName())
		return trial{call: func() error {
			_, err := r.client.MergeTag(ctx, tag.id, into.ID)
			return err
		}}, err
	}}
}

func (r *tagRunner) checkMerged(ctx context.Context, source, target pickedTag) error {
	count, err := r.client.Count(ctx, client.Query{TagID: target.id, Strong: true})
	if err != nil {
		return err
	}
	return r.corpus.CheckMerged(source.number, target.number, count)
}

func (r *tagRunner) deleteRow(name string, pick picker) tagRow {
	return tagRow{name, func(ctx context.Context, _ *rand.Rand) (trial, error) {
		tag, err := pick(ctx)
		return trial{
			call: func() error { return r.client.DeleteTag(ctx, tag.id) },
			check: func() error {
				_, err := r.client.Tag(ctx, tag.id)
				switch {
				case err == nil:
					return fmt.Errorf("%w: the deleted tag %s still exists", workload.ErrWrongAnswer, tag.id)
				case errors.Is(err, client.ErrNotFound):
					return nil
				}
				return err
			},
		}, err
	}}
}
