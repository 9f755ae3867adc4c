package verify_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/verify"
	"github.com/tagshard/tagshard/shard"
	"github.com/tagshard/tagshard/shard/rows"
)

// state is the rows in a node's state database, by key.
type state map[string][]byte

const (
	groupBytes = 4
	// catalogRows stands for every row that is not in a slot.
	catalogRows rows.Kind = 0
)

func kindOf(key string) rows.Kind {
	if len(key) < groupBytes+rows.KindBytes || binary.BigEndian.Uint32([]byte(key)) == place.Catalog {
		return catalogRows
	}
	return rows.Kind(key[groupBytes+1])
}

// editState stores what edit makes of the state of a stopped node.
func editState(config node.Config, edit func(state)) {
	options := &pebble.Options{Merger: shard.Merges.Merger(), FS: config.FS, DisableWAL: true}
	db := must(disk.Open(config.FS.PathJoin(config.Dir, "state"), options, disk.NewAlarm(), slog.New(slog.DiscardHandler)))
	stored, all := state{}, must(db.NewIter(nil))
	for valid := all.First(); valid; valid = all.Next() {
		if len(all.Value()) > 0 { // amendments may have emptied it
			stored[string(all.Key())] = bytes.Clone(all.Value())
		}
		must(0, db.Delete(all.Key(), pebble.NoSync))
	}
	must(0, all.Close())
	edit(stored)
	for key, value := range stored {
		must(0, db.Set([]byte(key), value, pebble.NoSync))
	}
	must(0, db.Flush())
	must(0, db.Close())
}

// revert makes some kinds of rows what they were in old.
func (s state) revert(old state, kinds ...rows.Kind) {
	for key := range s {
		if slices.Contains(kinds, kindOf(key)) {
			delete(s, key)
		}
	}
	for key, value := range old {
		if slices.Contains(kinds, kindOf(key)) {
			s[key] = value
		}
	}
}

// replace changes the text in the rows of a kind.
func (s state) replace(kind rows.Kind, old, text string) {
	for key, value := range s {
		if kindOf(key) == kind {
			s[key] = bytes.ReplaceAll(value, []byte(old), []byte(text))
		}
	}
}

// garble makes the rows of some kinds unreadable.
func (s state) garble(kinds ...rows.Kind) {
	for key := range s {
		if slices.Contains(kinds, kindOf(key)) {
			s[key] = []byte{0xff}
		}
	}
}

// setHome stores a home in the only shard group.
func (s state) setHome(term uint32, value ...byte) {
	s[string(rows.AppendKey([]byte{0, 0, 0, 1}, place.Home(term), rows.Home, term))] = value
}

// session starts the node, makes the writes in the namespace "shop", and stops it once they are indexed.
func session(t *testing.T, config node.Config, writes ...*api.ItemWrite) {
	r, stop := routertest.Open(t, config, 1)
	defer stop()
	shop := router.Caller{Namespace: "shop"}
	for _, write := range writes {
		must(r.WriteItem(t.Context(), shop, write))
	}
	must(r.Search(t.Context(), shop, &api.Search{Freshness: &api.Freshness{Strong: true}}))
}

func TestFindsNamesAndRepairsDamage(t *testing.T) {
	// The namespace takes terms 1 and 2. A short home is the byte 1, then the steps between its ordinals.
	const untagged, red, blue, unknown = 2, 3, 4, 999
	for name, c := range map[string]struct {
		damage      func(now, old state)
		differences int64
		details     []string
	}{
		"old index": {func(now, old state) { now.revert(old, rows.CardPage, rows.Postings, rows.Home) }, 3, []string{
			`Namespace "shop": item "hat" (ordinal 1) is at version 2, and its card is stale, at version 1.`,
			`item "cap" (ordinal 2) is at version 2, and its card is stale`,
			`item "bag" (ordinal 3) has no card.`,
		}},
		"old records": {func(now, old state) { now.revert(old, rows.Item) }, 3, []string{
			`item "hat" (ordinal 1) is at version 1, and differs from its card, at version 2.`,
			`Namespace "shop": the card of item "bag" (ordinal 3) has no item record.`,
		}},
		"altered card": {func(now, _ state) { now.replace(rows.CardPage, "felt", "wool") }, 1, []string{
			`item "hat" (ordinal 1) is at version 2, and differs from its card, at version 2.`,
		}},
		"card of another id": {func(now, _ state) { now.replace(rows.CardPage, "bag", "box") }, 2, []string{
			`item "bag" (ordinal 3) has no card: that of "box" is in its place.`,
			`the card of item "box" (ordinal 3) has no item record.`,
		}},
		"old postings": {func(now, old state) { now.revert(old, rows.Postings, rows.Home) }, 7, []string{
			`Namespace "shop": the postings of tag "Blue" lack item "hat" (ordinal 1), whose card has it.`,
			`the postings of tag "red" list item "hat" (ordinal 1), whose card does not have it.`,
			`the postings of all items list item "cap" (ordinal 2)`,
			`the postings of scope "staff" lack item "bag" (ordinal 3)`,
		}},
		"old homes": {func(now, old state) { now.revert(old, rows.Home) }, 7, []string{
			`Namespace "shop": the home of tag "Blue" lacks item "hat" (ordinal 1), which its stripe lists.`,
			`the home of tag "red" lists item "cap" (ordinal 2), which its stripe does not.`,
			`the home of untagged items lacks item "bag" (ordinal 3)`,
		}},
		"home beyond every stripe": {func(now, _ state) { now.setHome(red, 1, 100) }, 1, []string{
			`the home of tag "red" lists ordinal 100, which its stripe does not.`,
		}},
		"home of no term": {func(now, _ state) { now.setHome(unknown, 1, 1) }, 1, []string{
			"the home of term 999 lists ordinal 1, and the catalog has no such term.",
		}},
		"home in another slot": {func(now, _ state) {
			key := rows.AppendKey([]byte{0, 0, 0, 1}, place.Home(blue), rows.Home, blue)
			now[string(rows.AppendKey([]byte{0, 0, 0, 1}, place.Home(blue)+1, rows.Home, blue))] = now[string(key)]
			delete(now, string(key))
		}, 1, []string{`the home of tag "Blue" lacks item "hat" (ordinal 1), which its stripe lists.`}},
		"home that counts an item twice": {func(now, _ state) { now.setHome(untagged, 1, 3, 0) }, 1, []string{
			"the count of untagged items is not the number of items listed.",
		}},
		// A split home is the byte 3, then its namespace, newest item, count and changes.
		"split home that miscounts": {func(now, _ state) { now.setHome(blue, 3, 1, 1, 7, 0) }, 1, []string{
			`the split home of tag "Blue" counts 7 items, and its stripes list 1.`,
		}},
		"unreadable index": {func(now, _ state) { now.garble(rows.CardPage, rows.Postings, rows.Home) }, 14, []string{
			"Among the cards of", "Among the postings of", "Among the homes of", "cannot be decoded.",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && !slices.Contains([]string{"old index", "old postings", "old homes", "unreadable index"}, name) {
				t.Skip("the race detector makes a verify slow, and other cases repair the same rows")
			}
			config := node.Config{FS: vfs.NewMem(), Dir: "data", StripeBits: 1}
			session(t, config,
				&api.ItemWrite{ContentId: "hat", Add: []string{"red"}, Snippet: new("felt")},
				&api.ItemWrite{ContentId: "cap", Add: []string{"red"}})
			var old state
			editState(config, func(now state) { old = now })
			session(t, config,
				&api.ItemWrite{ContentId: "hat", Add: []string{"Blue"}, Remove: []string{"red"}},
				&api.ItemWrite{ContentId: "cap", Delete: true},
				&api.ItemWrite{ContentId: "bag", Create: true, Scope: new("staff")})
			editState(config, func(now state) { c.damage(now, old) })
			r, _ := routertest.Open(t, config, 1)
			expectDetails(t, r, c.differences, c.details...)
			expectRepair(t, r, c.differences)
			if name == "old records" {
				return // the index now follows them
			}
			for query, want := range map[string]uint64{"blue": 1, "red": 0, "NOT blue": 1, "*": 1} {
				if found := must(r.Search(t.Context(), router.Caller{Namespace: "shop"}, &api.Search{Q: query, Count: true})); found.Count != want {
					t.Errorf("after the repair, %s counts %d items, want %d", query, found.Count, want)
				}
			}
		})
	}
}

func expectRepair(t *testing.T, r *router.Router, differences int64) {
	t.Helper()
	if result := must(r.Repair(t.Context())); !result.Ok || result.Repaired != differences || len(result.Details) == 0 {
		t.Errorf("the repair of %d differences: %v", differences, result)
	}
	expectClean(t, r)
}

// The index is the last trace of an item whose only record is unreadable.
func TestRepairKeepsTheCardOfAnUnreadableRecord(t *testing.T) {
	config := node.Config{FS: vfs.NewMem(), Dir: "data"}
	session(t, config, &api.ItemWrite{ContentId: "hat", Add: []string{"red"}})
	editState(config, func(now state) { now.garble(rows.Item) })
	r, _ := routertest.Open(t, config, 1)
	expectDetails(t, r, 2, "Among the item records of slot", "cannot be decoded.")
	if result := must(r.Repair(t.Context())); result.Ok || result.Differences != 2 || result.Repaired != 0 {
		t.Errorf("the repair: %v", result)
	}
}

// There are enough items for the cards, and single rows of postings and homes, to span pages.
func TestCountsEveryDifferenceAndListsTheFirst(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads more than a stripe of items")
	}
	const items = 66_000
	config := node.Config{FS: vfs.NewMem(), Dir: "data"}
	r, stop := routertest.Open(t, config, 1)
	load(t, r, "shop", items, 0)
	must(r.Search(t.Context(), router.Caller{Namespace: "shop"}, &api.Search{Freshness: &api.Freshness{Strong: true}}))
	stop()
	editState(config, func(now state) {
		const common = 3
		now.setHome(common, 1, 1)
	})
	r, _ = routertest.Open(t, config, 1)
	if result := must(r.Verify(t.Context())); result.Items != items || result.Differences != items-1 || len(result.Details) != verify.MaxDetails {
		t.Errorf("%d items, %d differences and %d details", result.Items, result.Differences, len(result.Details))
	}
	expectRepair(t, r, items-1)
}

// Such a row passes its file's checksum, so it may be on every replica: only a write, which cannot be skipped, stops a node.
func TestUnreadableHomeRefusesASearchAndStopsAWrite(t *testing.T) {
	config, shop := node.Config{FS: vfs.NewMem(), Dir: "data", Logger: slog.New(slog.DiscardHandler)}, router.Caller{Namespace: "shop"}
	session(t, config, &api.ItemWrite{ContentId: "hat", Add: []string{"red"}})
	editState(config, func(now state) { now.garble(rows.Home) })
	n := must(node.OpenAlone(t.Context(), config, 1))
	defer func() { must(0, n.Close()) }()
	r := router.New(n.Cluster())
	defer r.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := r.Search(ctx, shop, &api.Search{Q: "red", Count: true}); err == nil || !strings.Contains(err.Error(), "verify --repair") || len(n.Failed()) > 0 {
		t.Fatalf("the search gave %v", err)
	}
	must(r.WriteItem(t.Context(), shop, &api.ItemWrite{ContentId: "cap", Add: []string{"red"}}))
	if err := <-n.Failed(); !strings.Contains(err.Error(), "in data, a stored row is unreadable") {
		t.Errorf("the node stopped with %v", err)
	}
}
