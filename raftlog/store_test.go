package raftlog

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"pgregory.net/rapid"
)

func openTestStore(t testing.TB, disk vfs.FS) *Store {
	store, err := OpenStore(disk, "/raft", nil)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func openTestLog(t testing.TB, store *Store, group uint32, keep *retention) *groupLog {
	log, err := loadLog(store, group, func() retention { return *keep })
	must(t, err)
	return log
}

func appendEntries(t testing.TB, log *groupLog, count, dataBytes int) {
	for range count {
		must(t, log.StoreLog(&raft.Log{Index: log.next, Term: 2, Data: make([]byte, dataBytes)}))
	}
}

func afterPowerLoss(t testing.TB, disk *vfs.MemFS) *Store {
	return openTestStore(t, disk.CrashClone(vfs.CrashCloneCfg{}))
}

func TestLogMatchesASlice(t *testing.T) {
	t.Parallel()
	store, keep := openTestStore(t, vfs.NewMem()), &retention{neededIndex: math.MaxUint64}
	var group uint32
	rapid.Check(t, func(rt *rapid.T) {
		group++
		log := openTestLog(t, store, group, keep)
		var model []raft.Log
		snapshot, next, term := uint64(0), uint64(1), uint64(1)
		rt.Repeat(map[string]func(*rapid.T){
			"append": func(rt *rapid.T) {
				entry := raft.Log{Index: next, Term: term, Data: rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(rt, "data")}
				must(t, log.StoreLog(&entry))
				model, next = append(model, entry), next+1
			},
			"cut": func(rt *rapid.T) {
				if next-1 > snapshot {
					from := rapid.Uint64Range(snapshot+1, next-1).Draw(rt, "from")
					must(t, log.DeleteRange(from, next-1))
					model, next, term = model[:len(model)-int(next-from)], from, term+1
				}
			},
			"compact": func(rt *rapid.T) {
				through := rapid.Uint64Range(snapshot, next-1).Draw(rt, "through")
				must(t, errors.Join(log.saveSnapshot(snapshotRecord{Index: through}), log.DeleteRange(0, through)))
				model, snapshot = slices.DeleteFunc(model, func(entry raft.Log) bool { return entry.Index < through }), through
			},
			"receive": func(rt *rapid.T) {
				snapshot = rapid.Uint64Range(snapshot+1, next+3).Draw(rt, "index")
				must(t, log.saveSnapshot(snapshotRecord{Index: snapshot, Spool: "file"}))
				model, next = nil, snapshot+1
			},
			"reload": func(*rapid.T) { log = openTestLog(t, store, group, keep) },
			"": func(rt *rapid.T) {
				var got []raft.Log
				for index := range next + 2 {
					var entry raft.Log
					if err := log.GetLog(index, &entry); err == nil {
						got = append(got, entry)
					} else if err != raft.ErrLogNotFound { //nolint:errorlint // Raft compares with ==
						rt.Fatal(err)
					}
				}
				if !slices.EqualFunc(got, model, func(a, b raft.Log) bool {
					return a.Index == b.Index && a.Term == b.Term && bytes.Equal(a.Data, b.Data)
				}) {
					rt.Fatalf("log holds %v, want %v", got, model)
				}
				if log.StoreLog(&raft.Log{Index: next + 1}) == nil {
					rt.Fatal("the log accepted a gap")
				}
			},
		})
	})
}

func TestTrailingLogIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	const entryBytes = 1000
	store := openTestStore(t, vfs.NewMem())
	for group, test := range []struct {
		keep      retention
		wantFirst uint64
	}{
		{retention{0, 0, math.MaxUint64}, 90},
		{retention{10 * entryBytes, 50 * entryBytes, math.MaxUint64}, 80},
		{retention{10 * entryBytes, 50 * entryBytes, 85}, 80},
		{retention{10 * entryBytes, 50 * entryBytes, 60}, 60},
		{retention{10 * entryBytes, 50 * entryBytes, 0}, 40},
	} {
		log := openTestLog(t, store, uint32(group), &test.keep)
		appendEntries(t, log, 100, entryBytes-entryOverheadBytes)
		must(t, errors.Join(log.saveSnapshot(snapshotRecord{Index: 90}), log.DeleteRange(1, 90)))
		if first, last := log.bounds(); first != test.wantFirst || last != 100 {
			t.Errorf("%+v kept entries %d to %d", test, first, last)
		}
	}
}

func TestRecentEntriesAreBoundedInBytes(t *testing.T) {
	t.Parallel()
	log := openTestLog(t, openTestStore(t, vfs.NewMem()), 1, nil)
	appendEntries(t, log, 10, recentLogBytes/8-entryOverheadBytes)
	var oldest, newest raft.Log
	must(t, errors.Join(log.GetLog(1, &oldest), log.GetLog(10, &newest)))
	if len(log.recent) != 8 || &newest.Data[0] != &log.recent[7].Data[0] || len(oldest.Data) != len(newest.Data) {
		t.Fatalf("%d entries are in memory", len(log.recent))
	}
}

func TestCompactedLogLeavesTheDisk(t *testing.T) {
	t.Parallel()
	store, keep := openTestStore(t, vfs.NewMem()), &retention{neededIndex: math.MaxUint64}
	logs := []*groupLog{openTestLog(t, store, 1, keep), openTestLog(t, store, 2, keep)}
	for range 8 {
		for _, log := range logs {
			appendEntries(t, log, 4, 64<<10)
		}
		must(t, store.db.Flush())
	}
	for _, log := range logs {
		must(t, errors.Join(log.saveSnapshot(snapshotRecord{Index: 32}), log.DeleteRange(1, 32)))
	}
	must(t, store.db.Flush())
	eventually(t, "the tables are gone", func() bool { return store.db.Metrics().Total().TablesSize < 3*64<<10 })
}

func TestVoteIsOneWrite(t *testing.T) {
	t.Parallel()
	disk := vfs.NewCrashableMem()
	votes, err := loadVotes(openTestStore(t, disk), 1, false)
	must(t, err)
	wantDurable := func(term uint64, candidate string) {
		t.Helper()
		loaded, err := loadVotes(afterPowerLoss(t, disk), 1, false)
		must(t, err)
		gotTerm, _ := loaded.GetUint64([]byte(stableVoteTerm))
		gotCandidate, err := loaded.Get([]byte(stableCandidate))
		if err != nil || gotTerm != term || string(gotCandidate) != candidate || (gotCandidate == nil) != (candidate == "") {
			t.Fatalf("voted for %q in term %d, error %v", gotCandidate, gotTerm, err)
		}
	}
	wantDurable(0, "")
	must(t, errors.Join(votes.SetUint64([]byte(stableVoteTerm), 2), votes.Set([]byte(stableCandidate), []byte("a"))))
	must(t, errors.Join(votes.SetUint64([]byte(stableVoteTerm), 3), votes.SetUint64([]byte(stableTerm), 3)))
	wantDurable(2, "a")
	must(t, votes.Set([]byte(stableCandidate), []byte("b")))
	wantDurable(3, "b")
}

func TestInterruptedBootstrapLeavesNothing(t *testing.T) {
	t.Parallel()
	disk := vfs.NewCrashableMem()
	votes, err := loadVotes(openTestStore(t, disk), 1, false)
	must(t, errors.Join(err, votes.SetUint64([]byte(stableTerm), bootstrapTerm)))
	if groups, err := afterPowerLoss(t, disk).Groups(); err != nil || len(groups) > 0 {
		t.Fatalf("groups %v, error %v", groups, err)
	}
}

func TestGroupsAndDrop(t *testing.T) {
	t.Parallel()
	disk := vfs.NewCrashableMem()
	store := openTestStore(t, disk)
	for _, group := range []uint32{math.MaxUint32, 0, 5, 6} {
		cfg := Config{Group: group, ID: "a", Store: store, Machine: new(nullMachine)}
		r, err := Open(cfg)
		must(t, err)
		must(t, r.Bootstrap([]string{"a"}))
		must(t, r.AwaitLeading(t.Context()))
		if _, err := Open(cfg); err == nil || store.Drop(group) == nil || store.Close() == nil {
			t.Fatal("an open replica was opened again, dropped or closed under")
		}
		must(t, r.Close())
	}
	must(t, store.Drop(5))
	if groups, err := afterPowerLoss(t, disk).Groups(); err != nil || !slices.Equal(groups, []uint32{0, 6, math.MaxUint32}) {
		t.Fatalf("groups %v, error %v", groups, err)
	}
}
