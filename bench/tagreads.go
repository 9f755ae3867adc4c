package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

const (
	listLength   = 10
	maxPopular   = 50
	excludedTags = 7000
	periodAll    = "all"
)

func periods() []string { return []string{"1h", "24h", "7d", "30d", periodAll} }

// view is the scopes that a request may see. Nil is no filter.
type view []int32

func (v view) scopes() client.Scopes {
	if len(v) == 0 {
		return client.Scopes{}
	}
	return client.InScopes(namesOf(v, workload.ScopeName)...)
}

func namesOf(numbers []int32, name func(int32) string) (names []string) {
	for _, n := range numbers {
		names = append(names, name(n))
	}
	return names
}

// drawNumbers returns n different numbers below limit.
func drawNumbers(n, limit int, random *rand.Rand) (numbers []int32) {
	for _, number := range random.Perm(limit)[:n] {
		numbers = append(numbers, int32(number))
	}
	return numbers
}

// read prepares a request.
type read func(context.Context, *rand.Rand, view) trial

// row gives each request its own choice of so many scopes.
func (draw read) row(name string, scopes int) tagRow {
	return tagRow{name, func(ctx context.Context, random *rand.Rand) (trial, error) {
		return draw(ctx, random, drawNumbers(scopes, workload.Scopes, random)), nil
	}}
}

func (r *tagRunner) popular(ctx context.Context) error {
	var rows []tagRow
	for _, period := range periods() {
		rows = append(rows, r.readPopular(period).row("popular-"+period, 0))
	}
	return r.measureAll(ctx, rows...)
}

func (r *tagRunner) autocomplete(ctx context.Context) error {
	return r.measureAll(ctx, readCompletions(r.client, r.usedName).row("autocomplete", 0))
}

func (r *tagRunner) suggest(ctx context.Context) error {
	return r.measureAll(ctx, read(r.readSuggestions).row("suggest", 0))
}

func (r *tagRunner) related(ctx context.Context) error {
	big := func(ctx context.Context, random *rand.Rand, _ view) trial {
		// There are few big tags, so the excluded one is what keeps requests from repeating.
		filter := workload.Filter{All: []int32{r.corpus.BigTag(random.IntN(workload.BigTags))}, None: r.corpus.DrawTags(1, random)}
		return r.search(ctx, filter, client.Query{Related: listLength})
	}
	return r.measureAll(ctx, r.readSearch(listLength).row("related", 0), read(big).row("related-big", 0))
}

func (r *tagRunner) scoped(ctx context.Context) error {
	var rows []tagRow
	add := func(name string, draw read) {
		for _, scopes := range []int{1, 10, 90} {
			rows = append(rows, draw.row(fmt.Sprintf("%s-in-%d", name, scopes), scopes))
		}
	}
	add("search", r.readSearch(0))
	add("popular", r.readPopular(periods()...))
	add("autocomplete", readCompletions(r.client, r.usedName))
	add("suggest", r.readSuggestions)
	add("related", r.readSearch(listLength))
	return r.measureAll(ctx, rows...)
}

func (r *tagRunner) exclude(ctx context.Context) error {
	excluding := func(query client.Query) read {
		return func(ctx context.Context, random *rand.Rand, _ view) trial {
			none := drawNumbers(min(excludedTags, r.config.Tags/2), r.config.Tags, random)
			return r.search(ctx, workload.Filter{None: none}, query)
		}
	}
	return r.measureAll(ctx, excluding(client.Query{}).row("exclude-page", 0), excluding(client.Query{Count: true}).row("exclude-count", 0))
}

func (r *tagRunner) autocompleteMany(ctx context.Context) error {
	count := r.config.ManyTags
	c := r.client.With(client.WithNamespace(fmt.Sprintf("bench-names-%d-%d", count, r.config.Seed)))
	if err := r.load(ctx, c, "load-many", count, func(w io.Writer) error { return workload.WriteNames(w, count) }); err != nil {
		return err
	}
	anyName := func(random *rand.Rand) string { return workload.WordName(random.IntN(count)) }
	return r.measureAll(ctx, readCompletions(c, anyName).row(manyName, 0))
}

func (r *tagRunner) usedName(random *rand.Rand) string {
	return r.corpus.TagName(r.corpus.DrawTags(1, random)[0])
}

func (r *tagRunner) readPopular(periods ...string) read {
	return func(ctx context.Context, random *rand.Rand, scopes view) (t trial) {
		query := client.PopularQuery{Period: periods[random.IntN(len(periods))], Limit: 1 + random.IntN(maxPopular), Scopes: scopes.scopes()}
		var tags []client.TagCount
		t.call = func() (err error) {
			tags, err = r.client.Popular(ctx, query)
			return err
		}
		if query.Period == periodAll {
			t.check = func() error {
				return r.corpus.Census(workload.Filter{Scopes: scopes}).CheckTop(ranking(tags), query.Limit)
			}
		}
		return t
	}
}

func readCompletions(c *client.Client, drawName func(*rand.Rand) string) read {
	return func(ctx context.Context, random *rand.Rand, scopes view) trial {
		text, typo := workload.DrawTyped(drawName(random), random)
		query := client.AutocompleteQuery{Text: text, Limit: listLength, Scopes: scopes.scopes()}
		return trial{call: func() error {
			tags, err := c.Autocomplete(ctx, query)
			if err == nil && len(tags) == 0 && !typo && scopes == nil {
				return fmt.Errorf("%w: nothing completes %q", workload.ErrWrongAnswer, text)
			}
			return err
		}}
	}
}

func (r *tagRunner) readSuggestions(ctx context.Context, random *rand.Rand, scopes view) trial {
	text, given := r.corpus.DrawDraft(random)
	query := client.SuggestQuery{Text: text, Tags: namesOf(given, r.corpus.TagName), Limit: listLength, Scopes: scopes.scopes()}
	return trial{call: func() error {
		suggestions, err := r.client.Suggest(ctx, query)
		if slices.ContainsFunc(suggestions, func(s client.Suggestion) bool { return slices.Contains(query.Tags, s.Name) }) {
			return fmt.Errorf("%w: one of the given tags %v was suggested", workload.ErrWrongAnswer, query.Tags)
		}
		return err
	}}
}

// readSearch asks for one or two tags of a random item.
func (r *tagRunner) readSearch(related int) read {
	return func(ctx context.Context, random *rand.Rand, scopes view) trial {
		filter := workload.Filter{All: r.corpus.DrawTags(1+random.IntN(2), random), Scopes: scopes}
		return r.search(ctx, filter, client.Query{Related: related})
	}
}

// search asks for the first page of what filter selects, and whatever else query does.
func (r *tagRunner) search(ctx context.Context, filter workload.Filter, query client.Query) trial {
	query.All, query.None = namesOf(filter.All, r.corpus.TagName), namesOf(filter.None, r.corpus.TagName)
	query.Scopes, query.Limit = view(filter.Scopes).scopes(), workload.PageSize
	var page client.Page
	return trial{
		call: func() (err error) {
			page, err = r.client.Search(ctx, query)
			return err
		},
		check: func() error {
			var ids []string
			for _, hit := range page.Items {
				ids = append(ids, hit.ID)
			}
			census := r.corpus.Census(filter)
			err := errors.Join(census.CheckPage(ids), census.CheckTop(ranking(page.Related), query.Related))
			if err == nil && query.Count {
				return census.CheckCount(page.Count)
			}
			return err
		},
	}
}

func ranking(tags []client.TagCount) (lines []workload.Ranked) {
	for _, tag := range tags {
		lines = append(lines, workload.Ranked{Name: tag.Name, Count: tag.Count})
	}
	return lines
}
