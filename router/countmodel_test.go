package router_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/router"
)

const day = 24 * time.Hour

var (
	periodLengths = map[string]time.Duration{"1h": time.Hour, "24h": day, "7d": 7 * day, "30d": 30 * day, "all": 0}
	// taggingAges are well clear of where any period starts or ends.
	taggingAges = []time.Duration{-400 * day, 50 * time.Minute, 70 * time.Minute, 23 * time.Hour, 26 * time.Hour, 8 * day, 31 * day}
)

// countModel is a router beside the naive way to count: a scan of every item.
type countModel struct {
	*router.Router
	t      *testing.T
	random *rand.Rand
	items  map[string]*jsonl.Row
	names  []string // of the tags in use
	scopes []string
}

// newCountModel checks an empty router, and then fills it.
func newCountModel(t *testing.T, r *router.Router, seed uint64) *countModel {
	m := &countModel{
		Router: r, t: t, random: rand.New(rand.NewPCG(seed, 0)),
		items: map[string]*jsonl.Row{}, names: numbered("tag", 120), scopes: numbered("scope", 45),
	}
	m.check()
	for _, name := range m.names {
		tagID(t, r, name)
	}
	m.importItems(600)
	return m
}

func (m *countModel) randomTag() string { return m.names[m.random.IntN(1+m.random.IntN(len(m.names)))] }

func hasTagging(item *jsonl.Row, name string) bool {
	return slices.ContainsFunc(item.Tags, func(tag jsonl.Tagging) bool { return tag.Name == name })
}

// importItems first splits or joins the commonest tags, so that later writes and counts meet both shapes.
func (m *countModel) importItems(count int) {
	for _, name := range m.names[:8] {
		reshape(m.t, m.Router, m.random, tagID(m.t, m.Router, name))
	}
	var lines bytes.Buffer
	out := jsonl.NewWriter(&lines)
	for range count {
		item := &jsonl.Row{ContentID: fmt.Sprint("item", len(m.items)), Service: new("jira")}
		if m.random.IntN(5) > 0 {
			item.Scope = &m.scopes[m.random.IntN(len(m.scopes))]
		}
		for range m.random.IntN(6) {
			tag := jsonl.Tagging{Name: m.randomTag()}
			if i := m.random.IntN(len(taggingAges) + 1); i < len(taggingAges) {
				tag.At = time.Now().Add(-taggingAges[i])
			}
			if !hasTagging(item, tag.Name) {
				item.Tags = append(item.Tags, tag)
			}
		}
		m.items[item.ContentID] = item
		must(0, out.Write(*item))
	}
	must(0, out.Flush())
	must(m.Import(m.t.Context(), anyone, &lines))
}

// editItem deletes an item, moves it to another scope, or takes a tag off and puts it on again.
func (m *countModel) editItem() {
	item := m.items[fmt.Sprint("item", m.random.IntN(len(m.items)))]
	write := &api.ItemWrite{ContentId: item.ContentID}
	switch m.random.IntN(5) {
	case 0:
		write.Delete, item.Tags, item.Scope = true, nil, nil
	case 1:
		item.Scope = &m.scopes[m.random.IntN(len(m.scopes))]
		write.Create, write.Scope = true, item.Scope
	default:
		name := m.randomTag()
		if len(item.Tags) > 0 && m.random.IntN(2) == 0 {
			name, item.Tags = item.Tags[0].Name, item.Tags[1:]
			must(m.WriteItem(m.t.Context(), anyone, &api.ItemWrite{ContentId: item.ContentID, Remove: []string{name}}))
		}
		if write.Add = []string{name}; !hasTagging(item, name) {
			item.Tags = append(item.Tags, jsonl.Tagging{Name: name, At: time.Now()})
		}
	}
	must(m.WriteItem(m.t.Context(), anyone, write))
}

// retireTag merges a tag into another, or deletes it, and does not wait for the sweep.
func (m *countModel) retireTag(merge bool) {
	i := m.random.IntN(8)
	name, into := m.names[i], ""
	if m.names = slices.Delete(m.names, i, i+1); merge {
		into = m.names[m.random.IntN(8)]
		must(m.MergeTag(m.t.Context(), anyone, &api.MergeTag{Id: tagID(m.t, m.Router, name), Into: tagID(m.t, m.Router, into)}))
	} else {
		must(m.DeleteTag(m.t.Context(), anyone, &api.DeleteTag{Id: tagID(m.t, m.Router, name)}))
	}
	for _, item := range m.items {
		tags := item.Tags
		item.Tags = nil
		for _, tag := range tags {
			if tag.Name == name {
				tag.Name = into
			}
			if tag.Name != "" && !hasTagging(item, tag.Name) {
				item.Tags = append(item.Tags, tag)
			}
		}
	}
}

// count counts the taggings of a period, on the items in scopes that have a tag, if one is given.
func (m *countModel) count(period time.Duration, scopes *api.Strings, with string) map[string]uint64 {
	counts := map[string]uint64{}
	for _, item := range m.items {
		if scopes != nil && (item.Scope == nil || !slices.Contains(scopes.Values, *item.Scope)) || with != "" && !hasTagging(item, with) {
			continue
		}
		for _, tag := range item.Tags {
			if age := time.Since(tag.At); period == 0 || 0 <= age && age < period {
				counts[tag.Name]++
			}
		}
	}
	return counts
}

// check compares every way of counting with the model. Tags were created in the order of m.names.
func (m *countModel) check() {
	ctx := m.t.Context()
	for _, scopes := range []*api.Strings{nil, {}, {Values: m.scopes[:3]}, {Values: m.scopes[5:]}} {
		limit := []int{1, 5, 20, limits.PageSize}[m.random.IntN(4)]
		compare := func(what string, tags []*api.TagCount, counts map[string]uint64) {
			ranked := slices.DeleteFunc(slices.Clone(m.names), func(name string) bool { return counts[name] == 0 })
			slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
			same := func(tag *api.TagCount, name string) bool { return tag.Name == name && tag.Count == counts[name] }
			if !slices.EqualFunc(tags, ranked[:min(limit, len(ranked))], same) {
				m.t.Fatalf("%s in scopes %v:\n got %v\nwant %d of %v, with %v", what, scopes, tags, limit, ranked, counts)
			}
		}
		for period, length := range periodLengths {
			popular := must(m.Popular(ctx, anyone, &api.Popular{Period: period, Limit: int64(limit), Scopes: scopes, Freshness: strong}))
			compare("popular in "+period, popular.Tags, m.count(length, scopes, ""))
		}
		for _, with := range []string{"", m.names[0], m.randomTag()} {
			result := search(m.t, m.Router, &api.Search{Q: with, Related: int64(limit), Scopes: scopes, Freshness: strong})
			compare("related to "+with, result.Related, m.count(0, scopes, with))
		}
		counts := m.count(0, scopes, "")
		for _, tag := range must(m.ListTags(ctx, anyone, &api.ListTags{Limit: int64(limit), Scopes: scopes, Freshness: strong})).Tags {
			if tag.Count != counts[tag.Name] {
				m.t.Fatalf("in scopes %v, %s is listed with %d items, want %d", scopes, tag.Name, tag.Count, counts[tag.Name])
			}
		}
	}
}
