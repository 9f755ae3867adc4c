package shard

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
)

const namespace, stripeBits = 1, 2

var everySlot = place.Set{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func openGroup(t testing.TB, slots place.Set) *Group { return openStriped(t, slots, stripeBits) }

func openStriped(t testing.TB, slots place.Set, stripeBits uint32) *Group {
	g := Open(openDB(t), 1, stripeBits)
	must(apply(g, wire.Propose(1, &wire.Command_Adopt{Adopt: &wire.Adopt{Slots: slots.Bytes(), Epoch: 1}})))
	return g
}

func apply(g *Group, request *wire.Request) (*wire.Reply, error) {
	return wire.Unpack(g.Apply(g.Applied()+1, [][]byte{must(request.GetCommand().MarshalVT())})[0])
}

func write(write *wire.WriteItems) *wire.Request {
	write.Namespace = namespace
	return wire.Propose(1, &wire.Command_WriteItems{WriteItems: write})
}

func deliver(delivery *wire.Deliver) *wire.Request {
	return wire.Propose(1, &wire.Command_Deliver{Deliver: delivery})
}

func exportOf(g machine) []byte {
	var state bytes.Buffer
	must(0, g.BeginCheckpoint()())
	must(0, g.Export(&state))
	return state.Bytes()
}

// Senders here behave as badly as leaders that come and go can: deliveries are cut
// anywhere, lost, repeated and long delayed, and so are acknowledgements.
func TestIndexEqualsItemsWhateverTheDeliveries(t *testing.T) {
	for seed := range uint64(20) {
		random, g := rand.New(rand.NewPCG(seed, 0)), openGroup(t, everySlot)
		var late []*wire.Request
		var delivered [mark.Hops]mark.Sequences
		send := func(arrives bool, maxBytes int) {
			next, first := delivered, place.Slot(random.IntN(place.Slots))
			request := deliver(&wire.Deliver{
				Cards:   g.CollectMarks(mark.Cards, everySlot, &next[mark.Cards], first, maxBytes),
				Changes: g.CollectMarks(mark.Changes, everySlot, &next[mark.Changes], first, maxBytes),
			})
			if late = append(late, request); arrives {
				must(apply(g, request))
				delivered = next
				late = append(late, wire.Propose(1, &wire.Command_Acknowledge{Acknowledge: &wire.Acknowledge{
					Slots: everySlot.Bytes(), CardsThrough: next[mark.Cards][:], ChangesThrough: next[mark.Changes][:],
				}}))
			}
		}
		tags := map[uint32][]uint32{}
		for range 400 {
			switch step := random.IntN(10); {
			case step < 4:
				ordinal := 1 + random.Uint32N(12)
				tags[ordinal] = []uint32{10 + random.Uint32N(3), 10 + random.Uint32N(3)}
				must(apply(g, write(&wire.WriteItems{Edits: []*wire.Edit{{Id: fmt.Sprint(ordinal), Ordinal: ordinal, Replace: true, Add: tags[ordinal]}}})))
			case step < 7:
				send(random.IntN(3) > 0, 1+random.IntN(60))
			case step < 8:
				delivered = [mark.Hops]mark.Sequences{} // a new leader
			case len(late) > 0:
				must(apply(g, late[random.IntN(len(late))]))
			}
		}
		send(true, math.MaxInt)
		send(true, math.MaxInt)
		for _, i := range random.Perm(len(late)) {
			must(apply(g, late[i]))
		}
		if left := g.BacklogBytes(mark.Cards) + g.BacklogBytes(mark.Changes); left != 0 {
			t.Errorf("seed %d: %d bytes of marks are left", seed, left)
		}
		checkIndex(t, g, tags)
	}
}

func checkIndex(t *testing.T, g *Group, tags map[uint32][]uint32) {
	t.Helper()
	for term := uint32(10); term < 13; term++ {
		var want, onStripes []uint32
		for ordinal := range uint32(13) {
			if slices.Contains(tags[ordinal], term) {
				want = append(want, ordinal)
			}
		}
		search := &wire.SearchStripes{Namespace: namespace, Expr: match.Term(term), Stripes: []uint32{3, 2, 1, 0}, Newest: 99, Limit: 99}
		for _, card := range slices.Backward(must(find(g.SearchStripes, search)).Rows) {
			onStripes = append(onStripes, record.OrdinalOf(card))
		}
		home := must(find(g.ReadHomes, &wire.ReadHomes{Terms: []uint32{term}})).Homes[0]
		if !slices.Equal(onStripes, want) || !slices.Equal(home.Items().ToArray(), want) || home.Count != uint64(len(want)) {
			t.Fatalf("term %d: stripes have %v and the home %v, want %v", term, onStripes, home, want)
		}
	}
}

func TestGroupRefusesSlotsThatItDoesNotOwn(t *testing.T) {
	var owned place.Set
	owned.Add(place.Item(namespace, "mine"))
	g := openGroup(t, owned)
	mine, foreign := &wire.Edit{Id: "mine", Ordinal: 1, Create: true}, &wire.Edit{Id: "foreign", Ordinal: 2, Create: true}
	refused := func(_ any, err error) {
		t.Helper()
		if err == nil || wire.RefusalOf(err).Reason != wire.Refusal_WRONG_GROUP {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	refused(apply(g, write(&wire.WriteItems{Edits: []*wire.Edit{mine, foreign}})))
	if stored := must(find(g.ReadItems, &wire.ReadItems{Namespace: namespace, Ids: []string{"mine"}})).Rows[0]; len(stored) > 0 {
		t.Error("a refused write was applied in part")
	}
	must(apply(g, write(&wire.WriteItems{Edits: []*wire.Edit{mine}})))
	refused(apply(g, deliver(&wire.Deliver{Cards: g.CollectMarks(mark.Cards, everySlot, new(mark.Sequences), 0, 999)})))
	refused(find(g.ReadItems, &wire.ReadItems{Namespace: namespace, Ids: []string{"foreign"}}))
	refused(find(g.ReadHomes, &wire.ReadHomes{Terms: []uint32{10}}))
	refused(find(g.SearchStripes, &wire.SearchStripes{Namespace: namespace, Expr: match.Term(10), Stripes: []uint32{0}, Count: true}))
	refused(g.LastMarks(mark.Cards, everySlot))
}

func TestReceiptsAndClaimsExpire(t *testing.T) {
	g, start := openGroup(t, everySlot), time.Date(2030, 1, 1, 23, 0, 0, 0, time.UTC)
	claim := func(request string, after time.Duration) string {
		claim := &wire.Claim{KeyDigest: []byte("key"), RequestDigest: []byte(request), AtUnixNs: start.Add(after).UnixNano()}
		return string(must(apply(g, wire.Propose(1, &wire.Command_Claim{Claim: claim}))).Claim.RequestDigest)
	}
	if got := claim("first", 0) + claim("second", 23*time.Hour) + claim("third", 25*time.Hour); got != "firstfirstthird" {
		t.Errorf("the key was held by %s", got)
	}
	exportOf(g)
	claim("fourth", 5*24*time.Hour)
	if state := exportOf(g); bytes.Contains(state, []byte("first")) || !bytes.Contains(state, []byte("fourth")) {
		t.Error("an expired claim is still stored, or a live one is not")
	}

	var sizes []int
	for minute := range uint64(40) {
		must(apply(g, write(&wire.WriteItems{
			Request: &api.RequestID{Sender: 1 + minute, Sequence: 1}, NowUnixMs: start.Add(time.Duration(minute) * time.Minute).UnixMilli(),
			Edits: []*wire.Edit{{Id: "a", Ordinal: 1, Create: true}},
		})))
		sizes = append(sizes, len(exportOf(g)))
	}
	if sizes[39] != sizes[5] {
		t.Errorf("the receipts of departed senders pile up: %v", sizes)
	}
}

func find[R any](read func(R, *wire.Found) error, request R) (*wire.Found, error) {
	found := new(wire.Found)
	return found, read(request, found)
}
