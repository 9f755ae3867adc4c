package shard

import (
	"bytes"
	"hash/crc32"
	"log/slog"
	"math"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/protobuf/proto"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard/catalog"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// machine is a shard group or the catalog.
type machine interface {
	raftlog.StateMachine
	Expect(ticket uint64)
}

const scriptTicket = 1

func openDB(t testing.TB) *rows.DB {
	db := must(rows.Open(vfs.NewMem(), "", 1<<20, Merges, slog.Default()))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func openShard(db *rows.DB) machine   { return Open(db, 1, stripeBits) }
func openCatalog(db *rows.DB) machine { return catalog.Open(db) }

func applyEncoded(m machine, command []byte) any {
	return m.Apply(m.Applied()+1, [][]byte{bytes.Clone(command)})[0]
}

func (s script) run(m machine) {
	m.Expect(scriptTicket)
	for _, command := range s {
		applyEncoded(m, command)
	}
}

// relayAll passes on whatever marks a shard group holds, so that what a command stored meets the next hop.
func relayAll(m machine) {
	if g, ok := m.(*Group); ok {
		_, _ = apply(g, deliver(&wire.Deliver{Cards: g.CollectMarks(mark.Cards, everySlot, new(mark.Sequences), 0, math.MaxInt)}))
		_, _ = apply(g, deliver(&wire.Deliver{Changes: g.CollectMarks(mark.Changes, everySlot, new(mark.Sequences), 0, math.MaxInt)}))
	}
}

func FuzzApply(f *testing.F)        { fuzzCommands(f, openShard, shardScript(f)) }
func FuzzApplyCatalog(f *testing.F) { fuzzCommands(f, openCatalog, catalogScript(f)) }

// fuzzCommands puts any command in the place of one of a script's. Every replica replays it, so neither
// it nor a later one may panic. And a replica that is restored from a snapshot just after it must end alike.
func fuzzCommands(f *testing.F, open func(*rows.DB) machine, s script) {
	for i, command := range s {
		f.Add(uint8(i), command)
	}
	f.Fuzz(func(t *testing.T, step uint8, command []byte) {
		if new(wire.Decoder).Decode(command).GetOp() == nil {
			return // it is refused unread
		}
		at, m := int(step)%len(s), open(openDB(t))
		finish := func(replica machine) {
			applyEncoded(replica, command)
			s[at+1:].run(replica)
			relayAll(replica)
		}
		s[:at].run(m)
		applyEncoded(m, command)
		if crc32.ChecksumIEEE(command)%4 != 0 { // snapshots take most of the time
			finish(m)
			return
		}
		restored := open(openDB(t))
		must(0, restored.Restore(bytes.NewReader(exportOf(m))))
		finish(m)
		finish(restored)
		want, got := storedRows(m), storedRows(restored)
		for i := range max(len(want), len(got)) {
			if i >= min(len(want), len(got)) || !proto.Equal(want[i], got[i]) {
				t.Fatalf("a replica restored from a snapshot diverged: it has %v, not %v", got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
			}
		}
	})
}

// storedRows leaves out the rows that amendments have emptied, which are as good as absent.
func storedRows(m machine) (stored []*wire.Row) {
	for in := codec.NewReader(exportOf(m)); in.More(); {
		if row := (&wire.Row{Key: in.Bytes(), Value: in.Bytes()}); len(row.Value) > 0 {
			stored = append(stored, row)
		}
	}
	return stored
}

// Whatever an install accepts, a later write must be able to read.
func TestMalformedRowsOfAMovePanicNoLaterCommand(t *testing.T) {
	s := shardScript(t)
	for i, encoded := range s {
		command := new(wire.Decoder).Decode(bytes.Clone(encoded))
		if command.GetInstall().GetSequence() == 0 {
			continue
		}
		row := command.GetInstall().Rows[0]
		row.Value = append(row.Value[:len(row.Value)/2], 0xff)
		m := openShard(openDB(t))
		if err := disk.Catch(func() error {
			slices.Concat(s[:i], script{must(command.MarshalVT())}, s[i+1:]).run(m)
			return nil
		}); err != nil {
			t.Errorf("after a bad row among %s: %v", rows.NameKey(row.Key), err)
		}
	}
}

func FuzzStoredRows(f *testing.F) {
	kinds := fuzzRows(f, openShard, shardScript(f), func(key []byte) byte { return key[1] }, readShard)
	if len(kinds) != int(rows.WatchedHomes) {
		f.Errorf("the script leaves only the kinds of row %v", kinds)
	}
}

func FuzzStoredCatalogRows(f *testing.F) {
	s := catalogScript(f)
	fuzzRows(f, openCatalog, s[:len(s)-2], func(key []byte) byte { return key[0] }, readCatalog) // the last two delete most rows
}

// fuzzRows puts any value in the place of one that a script leaves, then reads, and runs the script again.
// The machine may find the row unreadable, but must not panic otherwise. It returns the kinds that it starts from.
func fuzzRows(f *testing.F, open func(*rows.DB) machine, s script, kindOf func(key []byte) byte, read func(machine)) map[byte]int {
	m := open(openDB(f))
	s.run(m)
	stored, kinds := storedRows(m), map[byte]int{}
	for i, row := range stored {
		if len(row.Key) > 0 {
			if kinds[kindOf(row.Key)]++; kinds[kindOf(row.Key)] <= 6 {
				f.Add(uint16(i), row.Value)
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint16, value []byte) {
		var state []byte
		for i, row := range stored {
			if state = codec.AppendBytes(state, row.Key); i == int(which)%len(stored) {
				state = codec.AppendBytes(state, value)
			} else {
				state = codec.AppendBytes(state, row.Value)
			}
		}
		m := open(openDB(t))
		if disk.Catch(func() error { return m.Restore(bytes.NewReader(state)) }) != nil {
			return
		}
		_ = disk.Catch(func() error { read(m); return nil })
		_ = disk.Catch(func() error { s.run(m); relayAll(m); exportOf(m); return nil })
	})
	return kinds
}

func readShard(m machine) {
	g, slots := m.(*Group), place.Only(place.Item(namespace, "a"))
	slots.Add(place.Stripe(namespace, 0))
	for term := uint32(10); term <= 13; term++ {
		slots.Add(place.Home(term))
		if found, err := find(g.ReadHomes, &wire.ReadHomes{Terms: []uint32{term}}); err == nil && !found.Homes[0].Omitted {
			found.Homes[0].Items().ToArray()
		}
		for _, count := range []bool{false, true} {
			_, _ = find(g.SearchStripes, &wire.SearchStripes{Namespace: namespace, Expr: match.Term(term), Stripes: []uint32{2, 0}, Count: count, Newest: 99, Limit: 99})
		}
	}
	for slot := range slots.All() {
		_, _, _ = g.ReadBackup(&wire.ReadBackup{Slot: uint32(slot)})
		for subject := range wire.Survey_Subject_name {
			_, _ = g.Inspect(&wire.Inspect{Op: &wire.Inspect_Survey{Survey: &wire.Survey{Subject: wire.Survey_Subject(subject), Slot: uint32(slot)}}})
		}
	}
}

func readCatalog(m machine) {
	c := m.(*catalog.Catalog)
	c.Layout()
	c.Keys()
	c.Jobs(0)
	c.ChangesSince(c.Version() - 3)
	c.ListTags(&wire.ListTags{Namespace: namespace, Limit: 99, Synonyms: true})
	backup := c.OpenBackup()
	defer backup.Close()
	backup.Page(nil)
}
