package router_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
)

// tagModel follows what becomes of each of the first tags, which items name by id.
type tagModel struct {
	ids   []string
	into  []int // the tag that each stands for, or -1 once deleted
	names []string
}

// Writers attach and detach while tags are renamed, merged and deleted, and sweeps run.
// A writer owns its items, and each tag of a family is only ever merged within it, so
// detaching the whole family has one outcome wherever the merges fall.
func TestRenameMergeAndDeleteRacingWithWrites(t *testing.T) {
	t.Parallel()
	const families, members, writers, itemsEach = 4, 6, 6, 25
	for seed := range uint64(3) {
		n := openNode(t, vfs.NewMem())
		second, _ := remoteRouter(t, n)
		routers := []*router.Router{localRouter(t, n), second}
		tags := &tagModel{names: numbered("tag", families*members)}
		for i, name := range tags.names {
			tags.ids, tags.into = append(tags.ids, tagID(t, second, name)), append(tags.into, i)
		}
		attached := make([][]int, writers*itemsEach)
		var stopped atomic.Bool
		var writing sync.WaitGroup
		var writes atomic.Int64
		for writer := range writers {
			random, r := rand.New(rand.NewPCG(seed, uint64(writer))), routers[writer%2]
			writing.Go(func() {
				for ; !stopped.Load(); writes.Add(1) {
					item, tag := writer*itemsEach+random.IntN(itemsEach), random.IntN(len(tags.ids))
					if random.IntN(6) > 0 {
						if editByID(t, r, &api.ItemWrite{ContentId: fmt.Sprint(item), AddTagIds: tags.ids[tag : tag+1]}) {
							attached[item] = append(attached[item], tag)
						}
						continue
					}
					for _, id := range tags.ids[tag/members*members:][:members] {
						editByID(t, r, &api.ItemWrite{ContentId: fmt.Sprint(item), RemoveTagId: &id})
					}
					attached[item] = slices.DeleteFunc(attached[item], func(other int) bool { return other/members == tag/members })
				}
			})
		}
		random := rand.New(rand.NewPCG(seed, 99))
		for step := range 40 {
			for goal := writes.Load() + 20; writes.Load() < goal; {
				search(t, routers[step%2], &api.Search{Q: "*", Freshness: strong})
			}
			tags.change(t, routers[step%2], random, members, step)
		}
		stopped.Store(true)
		writing.Wait()
		for range 2 { // while sweeps may still be running, and after
			for _, r := range routers {
				tags.compare(t, r, attached)
			}
			awaitJobs(t, second)
		}
		if result := must(second.Verify(t.Context())); !result.Ok {
			t.Errorf("verify: %v", result)
		}
	}
}

// editByID reports false if the tag is deleted.
func editByID(t *testing.T, r *router.Router, write *api.ItemWrite) bool {
	_, err := r.WriteItem(t.Context(), anyone, write)
	if err != nil && problem.From(err).Code != problem.NotFound {
		t.Error(err)
	}
	return err == nil
}

func (m *tagModel) change(t *testing.T, r *router.Router, random *rand.Rand, members, step int) {
	picked := random.IntN(len(m.ids))
	tag, other := m.into[picked], m.into[picked/members*members+random.IntN(members)]
	switch action := random.IntN(8); {
	case tag < 0:
		return
	case action == 0:
		must(r.DeleteTag(t.Context(), anyone, &api.DeleteTag{Id: m.ids[picked]}))
		other = -1
	case action < 5 && other >= 0 && other != tag:
		must(r.MergeTag(t.Context(), anyone, &api.MergeTag{Id: m.ids[picked], Into: m.ids[other]}))
	default:
		m.names[tag] = fmt.Sprint("renamed", step)
		must(r.RenameTag(t.Context(), anyone, &api.RenameTag{Id: m.ids[picked], Name: m.names[tag]}))
		return
	}
	for i := range m.into {
		if m.into[i] == tag {
			m.into[i] = other
		}
	}
}

func (m *tagModel) compare(t *testing.T, r *router.Router, attached [][]int) {
	t.Helper()
	itemsOf, tagged := map[string][]string{}, 0
	for item, tags := range attached {
		var want []string
		for _, tag := range tags {
			if m.into[tag] >= 0 && !slices.Contains(want, m.names[m.into[tag]]) {
				name := m.names[m.into[tag]]
				want, itemsOf[name] = append(want, name), append(itemsOf[name], fmt.Sprint(item))
			}
		}
		if got := namesOn(t, r, fmt.Sprint(item)); got != strings.Join(want, " ") {
			t.Fatalf("item %d has %q, want %q", item, got, want)
		}
		tagged += min(len(want), 1)
	}
	if got := search(t, r, &api.Search{Q: "*", Count: true, Freshness: strong}).Count; got != uint64(tagged) {
		t.Errorf("%d items have a tag, want %d", got, tagged)
	}
	for _, tag := range must(r.ListTags(t.Context(), anyone, &api.ListTags{Limit: 100})).Tags {
		found := search(t, r, &api.Search{All: []string{tag.Name}, Count: true, Limit: new(int64(1000))})
		want := slices.Sorted(slices.Values(itemsOf[tag.Name]))
		if got := slices.Sorted(slices.Values(hitIDs(found))); !slices.Equal(got, want) || found.Count != uint64(len(want)) || tag.Count != found.Count {
			t.Errorf("%v is on %d items %v, want %v", tag, found.Count, got, want)
		}
	}
}
