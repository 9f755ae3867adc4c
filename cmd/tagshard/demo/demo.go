// Package demo generates a sample to look around in: a made-up web shop's issues, pages and pull requests.
// Its seed is fixed, and it is never mixed with other items.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
)

// Items is the size of the sample.
const Items = 3000

const (
	oldest = 90 * 24 * time.Hour
	// marker is a tag by which a directory is known to hold the sample.
	marker = "welcome to the demo"
)

// Load imports the sample, with times that end at now, unless the default namespace has items.
// It reports whether the sample is there, from this call or an earlier one.
func Load(ctx context.Context, r *router.Router, now time.Time) (loaded bool, err error) {
	holds := func(tags ...string) (bool, error) {
		found, err := r.Search(ctx, router.Caller{}, &api.Search{All: tags, Freshness: &api.Freshness{Strong: true}})
		return found.GetHitCount() > 0, err
	}
	if occupied, err := holds(); err != nil {
		return false, err
	} else if occupied {
		return holds(marker)
	}
	var lines bytes.Buffer
	w := jsonl.NewWriter(&lines)
	for _, row := range generate(now) {
		if err := w.Write(row); err != nil {
			return false, err
		}
	}
	if err := w.Flush(); err != nil {
		return false, err
	}
	summary, err := r.Import(ctx, router.Caller{}, &lines)
	if err != nil {
		return false, err
	}
	if summary.Failed > 0 {
		return false, problem.FromMessage(summary.BadLines[0].Error)
	}
	return holds(marker)
}

// generate returns the same items on every call, oldest first.
func generate(now time.Time) []jsonl.Row {
	g := generator{Rand: rand.New(rand.NewPCG(1, 2)), lastNumbers: map[string]int{}}
	rows := make([]jsonl.Row, 0, Items)
	for i := range Items - 1 {
		// Squaring crowds the items toward now, so the last hour and day have charts of their own.
		age := time.Duration(float64(oldest) * math.Pow(1-float64(i)/Items, 2))
		rows = append(rows, g.item(now.Add(-age), age))
	}
	return append(rows, jsonl.Row{
		ContentID: "page-welcome", Service: new(wiki), Scope: new("web"),
		Snippet: new("Start here: search for bug AND (login OR checkout) AND NOT wontfix"),
		Tags:    []jsonl.Tagging{{Name: marker, User: users[0], At: now}, {Name: "documentation", User: users[0], At: now}},
	})
}

type generator struct {
	*rand.Rand
	lastNumbers map[string]int
}

func (g generator) item(at time.Time, age time.Duration) jsonl.Row {
	area, kind, platform := favorFirst(g, areas), favorFirst(g, kinds), favorFirst(g, platforms)
	var tags []string
	// Recent events change what is popular in each period.
	switch {
	case age < 2*time.Hour && g.IntN(2) == 0:
		area, kind, tags = areas[1], kinds[0], []string{"incident"}
	case age < 7*24*time.Hour && g.IntN(4) == 0:
		tags = []string{"release 4.2"}
	case age > 30*24*time.Hour && g.IntN(5) == 0:
		tags = []string{"release 4.1"}
	}
	subject, remark := pick(g, area.subjects), pick(g, kind.remarks)
	snippet := fmt.Sprintf(remark.text, subject.text)
	tags = slices.Concat([]string{kind.tag, area.tag}, subject.tags, remark.tags, tags)
	if kind.service == issues {
		if g.IntN(2) == 0 {
			snippet, tags = snippet+" "+platform.text, append(tags, platform.tags...)
		}
		tags = append(tags, favorFirst(g, priorities))
		if g.IntN(3) == 0 {
			tags = append(tags, favorFirst(g, states))
		}
	}
	prefix := map[string]string{issues: strings.ToUpper(area.scope), wiki: "page", code: "pr"}[kind.service]
	g.lastNumbers[prefix]++
	row := jsonl.Row{
		ContentID: fmt.Sprintf("%s-%d", prefix, 100+g.lastNumbers[prefix]), Service: &kind.service, Scope: &area.scope,
		Snippet: new(strings.ToUpper(snippet[:1]) + snippet[1:]),
	}
	user := favorFirst(g, users)
	for i, tag := range tags {
		if slices.Index(tags, tag) == i {
			row.Tags = append(row.Tags, jsonl.Tagging{Name: tag, User: user, At: at})
		}
	}
	return row
}

func pick[T any](g generator, list []T) T { return list[g.IntN(len(list))] }

func favorFirst[T any](g generator, list []T) T {
	return list[min(g.IntN(len(list)), g.IntN(len(list)))]
}
