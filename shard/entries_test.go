package shard

import (
	"bytes"
	"testing"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

func transact(g *Group, t *wire.Transact) (*wire.Entries, error) {
	reply, err := apply(g, wire.Propose(1, &wire.Command_Transact{Transact: t}))
	return reply.GetEntries(), err
}

func request(sequence uint64) *wire.Once {
	return &wire.Once{Request: &api.RequestID{Sender: 1, Sequence: sequence, Floor: 1}}
}

func entryOf(key, value string) *wire.Entry {
	return &wire.Entry{Key: []byte(key), Value: []byte(value)}
}

func TestTransactionAppliesWhollyAndOnce(t *testing.T) {
	for _, once := range []*wire.Once{request(1), {Claim: &wire.Claim{KeyDigest: []byte("key"), AtUnixNs: 1e18}}} {
		g := openGroup(t, everySlot)
		change := &wire.Transact{
			Slot: 7, Once: once, Expect: []*wire.Entry{entryOf("a", "other")}, Set: []*wire.Entry{entryOf("a", "set")},
			Add: []*wire.Transact_Addition{{Key: []byte("n"), Amount: 300}}, Answer: []byte("first"),
		}
		if must(transact(g, change)).Applied {
			t.Fatal("applied, though its expectation failed")
		}
		change.Expect = []*wire.Entry{entryOf("a", "")}
		must(transact(g, change))

		// The retry reaches a replica that was built from a snapshot.
		replica := openGroup(t, place.Set{})
		must(0, replica.Restore(bytes.NewReader(exportOf(g))))
		change.Expect, change.Answer = nil, []byte("second")
		if retried := must(transact(replica, change)); !retried.Applied || string(retried.Answer) != "first" {
			t.Errorf("the retry got %v, want the first answer", retried)
		}
		values := must(replica.ReadEntries(&wire.ReadEntries{Slots: []byte{7, 8}, Keys: [][]byte{[]byte("a"), []byte("n")}})).Entries.Values
		if string(values[0]) != "set" || wire.Counter(values[1]) != 300 || len(values[2]) > 0 {
			t.Errorf("the values are %q", values)
		}
	}
}

func TestListMergesSlotsAndMemoryWithDisk(t *testing.T) {
	g := openGroup(t, everySlot)
	must(transact(g, &wire.Transact{Slot: 0, Once: request(1), Set: []*wire.Entry{entryOf("a", "1"), entryOf("c", "1"), entryOf("e", "1"), entryOf("f", "1"), entryOf("g", "1")}}))
	exportOf(g)
	must(transact(g, &wire.Transact{Slot: 0, Once: request(2), Set: []*wire.Entry{entryOf("c", "")}}))
	must(transact(g, &wire.Transact{Slot: 255, Once: request(3), Set: []*wire.Entry{entryOf("b", "1"), entryOf("d", "1"), entryOf("z", "1")}}))
	for limit, want := range map[uint32]string{1: "b", 3: "bde", 9: "bdefg"} {
		got := ""
		for _, entry := range must(g.ListEntries(&wire.ListEntries{Slots: everySlot.Bytes(), Start: []byte("b"), End: []byte("z"), Limit: limit})).Entries.Listed {
			got += string(entry.Key)
		}
		if got != want {
			t.Errorf("the first %d keys are %q, want %q", limit, got, want)
		}
	}
}

func TestEntriesOfAnotherGroupAreRefused(t *testing.T) {
	g := openGroup(t, place.SetOf([]byte{1}))
	_, written := transact(g, &wire.Transact{Slot: 2, Once: request(1)})
	_, read := g.ReadEntries(&wire.ReadEntries{Slots: []byte{1, 2}})
	_, listed := g.ListEntries(&wire.ListEntries{Slots: []byte{1, 2}, End: []byte("z"), Limit: 1})
	for _, err := range []error{written, read, listed} {
		if err == nil || wire.RefusalOf(err).Reason != wire.Refusal_WRONG_GROUP {
			t.Errorf("got %v, want a refusal as the wrong group", err)
		}
	}
}
