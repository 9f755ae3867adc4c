package router_test

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/shard"
	"github.com/tagshard/tagshard/shard/rows"
)

// A fixture is an archive of a data directory as a crash left it, a backup of that, and the answers that it gave.
const (
	fixtureBackup  = "backup"
	fixtureAnswers = "answers.txt"
	fixtureToken   = "the-token-of-an-account-in-a-fixture"
	onlyInTheLog   = "only-in-the-log"
)

var bulk = router.Caller{Namespace: "bulk"}

// fixtureLinks stops the clock, so that no link expires.
func fixtureLinks(r *router.Router) *links.Service {
	return links.New(r, links.Options{Now: func() time.Time { return time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC) }})
}

// answersOf returns, as text, what a fixture holds that has ids or times of its own.
func answersOf(t *testing.T, r *router.Router) string {
	ctx, service := t.Context(), fixtureLinks(r)
	defer service.Close()
	var out strings.Builder
	out.WriteString(export(t, r))
	for _, tag := range must(r.ListTags(ctx, anyone, &api.ListTags{})).Tags {
		fmt.Fprintln(&out, "tag", tag.Id, tag.Name, tag.Count, tag.Synonyms, tag.CreatedBy, tag.CreatedAtUnixMs)
	}
	for _, link := range must(service.Popular(ctx, anyone, &api.PopularLinks{Limit: 10})).Links {
		_, location, err := service.Follow(ctx, link.Code)
		fmt.Fprintln(&out, "link", link.Code, link.Clicks, link.ExpiresAtUnixMs, must(location, err))
	}
	// No answer shows a key's hash, and a receipt replays only for a day. So these come from a backup.
	eachPart(takeBackup(t, r, nil), func(part *wire.BackupPart) {
		for _, key := range part.GetEnd().GetKeys() {
			fmt.Fprintf(&out, "key %s %s %s %q %t %x\n", key.Id, key.Name, key.Role, key.Namespace, key.Revoked, key.Hash)
		}
		for _, claim := range part.GetSlot().GetClaims() {
			fmt.Fprintf(&out, "claim %x %x %d\n", claim.KeyDigest, claim.RequestDigest, claim.AtUnixNs)
		}
		for _, receipt := range part.GetSlot().GetReceipts() {
			fmt.Fprintf(&out, "receipt %x %s %x\n", receipt.Claim.KeyDigest, receipt.Result.Outcome, receipt.Result.Record)
		}
		for _, receipt := range part.GetCatalog().GetReceipts() {
			fmt.Fprintf(&out, "change %d %x\n", receipt.Day, receipt.Request)
		}
	})
	return out.String()
}

func TestFixturesStillOpenAndRestore(t *testing.T) {
	t.Parallel()
	paths := must(filepath.Glob("testdata/*.zip"))
	if len(paths) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, path := range paths {
		archive := must(zip.OpenReader(path))
		t.Cleanup(func() { _ = archive.Close() })
		answers := string(must(fs.ReadFile(archive, fixtureAnswers)))
		t.Run(filepath.Base(path)+" directory", func(t *testing.T) {
			checkEveryKindIsStored(t, unpack(archive))
			r, _ := routertest.Open(t, node.Config{FS: unpack(archive)}, 0)
			checkFixture(t, r, answers)
			if !must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: tagID(t, r, "hot")})).Split {
				t.Error("the split tag is whole")
			}
			if jobs := must(r.ListJobs(t.Context())).Jobs; len(jobs) != 2 {
				t.Errorf("the jobs are %v", jobs)
			}
		})
		t.Run(filepath.Base(path)+" backup", func(t *testing.T) {
			r := routertest.New(t)
			must(tryRestore(t, r, must(fs.ReadFile(archive, fixtureBackup))))
			checkFixture(t, r, answers)
		})
	}
}

func unpack(archive *zip.ReadCloser) vfs.FS {
	files := vfs.NewMem()
	for _, file := range archive.File {
		must(0, disk.MakeDir(files, path.Dir(file.Name)))
		must(0, disk.WriteFile(files, file.Name, must(fs.ReadFile(archive, file.Name))))
	}
	return files
}

func checkFixture(t *testing.T, r *router.Router, answers string) {
	ctx := t.Context()
	for query, want := range map[string]string{
		"defect AND NOT late AND größe": "PROJ-1", "ui": "PROJ-0 PROJ-2", "design": "PROJ-0 PROJ-2",
		"hot": "PROJ-1 PROJ-2 PROJ-3", "late": onlyInTheLog, "doomed": "",
	} {
		if got := slices.Sorted(slices.Values(hitIDs(search(t, r, &api.Search{Q: query, Freshness: strong})))); strings.Join(got, " ") != want {
			t.Errorf("%s finds %v, want %s", query, got, want)
		}
	}
	if got := answersOf(t, r); got != answers {
		t.Errorf("it answers:\n%s\nwant:\n%s", got, answers)
	}
	if got := must(r.Search(ctx, bulk, &api.Search{Q: "common", Count: true})).Count; got != bulkItems-1 {
		t.Errorf("the large tag has %d items", got)
	}
	service := fixtureLinks(r)
	defer service.Close()
	hash := sha256.Sum256([]byte(fixtureToken))
	if _, user, err := service.FindToken(ctx, hash[:]); err != nil || must(service.GetAccount(ctx, anyone, &api.GetAccount{UserId: user})).Email != "ann@example.org" {
		t.Errorf("the token is that of %q: %v", user, err)
	}
	// The deletion's source version still holds, and the counters go on from where they were.
	must(r.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "PROJ-4", Add: []string{"late"}, SourceVersion: new(uint64(8))}))
	attach(t, r, "new", "late", "unseen")
	if got := hitIDs(search(t, r, &api.Search{Q: "late", Freshness: strong})); !slices.Equal(got, []string{"new", onlyInTheLog}) {
		t.Errorf("after more writes, late finds %v", got)
	}
	checkExact(t, r)
}

// checkEveryKindIsStored checks that a fixture tests what it is meant to.
func checkEveryKindIsStored(t *testing.T, files vfs.FS) {
	options := &pebble.Options{FS: files, Merger: shard.Merges.Merger(), ReadOnly: true}
	db := must(disk.Open("data/state", options, disk.NewAlarm(), slog.New(slog.DiscardHandler)))
	defer func() { must(0, db.Close()) }()
	kinds, catalogKinds, all := map[byte]bool{}, map[byte]bool{}, must(db.NewIter(nil))
	for valid := all.First(); valid; valid = all.Next() {
		switch group, key := binary.BigEndian.Uint32(all.Key()), all.Key()[4:]; {
		case strings.Contains(string(key), onlyInTheLog):
			t.Error("the last write is in a checkpoint")
		case len(key) == 0:
		case group == place.Catalog:
			catalogKinds[key[0]] = true
		default:
			kinds[key[1]] = true
		}
	}
	must(0, all.Close())
	var operands uint64
	for _, table := range slices.Concat(must(db.SSTables(pebble.WithProperties()))...) {
		operands += table.Properties.NumMergeOperands
	}
	// The catalog's thirteenth kind is the record of a restore.
	if len(kinds) != int(rows.WatchedHomes) || len(catalogKinds) != 12 || operands == 0 {
		t.Errorf("it has the kinds of row %v, those of the catalog %v, and %d merge operands", kinds, catalogKinds, operands)
	}
}
