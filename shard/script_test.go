package shard

import (
	"bytes"
	"math"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// script is commands that a machine accepts in order, from its empty state. Fuzzers start from it.
type script [][]byte

// recorder applies commands, and notes them.
type recorder struct {
	t       testing.TB
	machine machine
	script  script
}

func (r *recorder) do(command *wire.Command) *wire.Reply {
	r.t.Helper()
	encoded := must(command.MarshalVT())
	reply, err := wire.Unpack(applyEncoded(r.machine, encoded))
	if err != nil || reply.Problem != nil {
		r.t.Fatalf("%v was refused: %v, %v", command, err, reply)
	}
	r.script = append(r.script, encoded)
	return reply
}

const scriptMs = 1_900_000_000_000

func shardScript(t testing.TB) script {
	g := openShard(openDB(t)).(*Group)
	r, all := &recorder{t: t, machine: g}, everySlot.Bytes()
	do := func(request *wire.Request) { t.Helper(); r.do(request.GetCommand()) }
	var sent [mark.Hops]mark.Sequences
	relay := func() {
		do(deliver(&wire.Deliver{Cards: g.CollectMarks(mark.Cards, everySlot, &sent[mark.Cards], 0, math.MaxInt)}))
		do(deliver(&wire.Deliver{Changes: g.CollectMarks(mark.Changes, everySlot, &sent[mark.Changes], 0, math.MaxInt)}))
	}
	reshape := func(reshape *wire.Reshape) {
		reshape.Namespace, reshape.Attempt = namespace, 7
		do(wire.Propose(1, &wire.Command_Reshape{Reshape: reshape}))
	}
	step := func(slots place.Set, epoch uint64, state wire.Step_State) {
		do(wire.Propose(1, &wire.Command_Step{Step: &wire.Step{Slots: slots.Bytes(), Epoch: epoch, State: state}}))
	}
	claim := &wire.Claim{KeyDigest: bytes.Repeat([]byte("k"), 16), RequestDigest: []byte("request"), AtUnixNs: scriptMs * 1e6}
	keyedWrite := write(&wire.WriteItems{Claim: claim, WantRecords: true, Edits: []*wire.Edit{{Id: "a", Remove: []uint32{11}, Add: []uint32{12}}}})
	slotOfA := place.Item(namespace, "a")

	do(wire.Propose(1, &wire.Command_Adopt{Adopt: &wire.Adopt{Slots: all, Epoch: 1}}))
	do(write(&wire.WriteItems{Request: &api.RequestID{Sender: 1, Sequence: 1}, User: "ann", NowUnixMs: scriptMs, Edits: []*wire.Edit{
		{Id: "a", Ordinal: 1, Add: []uint32{10, 11}, Snippet: new("text"), Service: new(uint32(20)), Scope: new(uint32(21))},
		{Id: "b", Ordinal: 2, Position: 1, Add: []uint32{10}, Imported: true, Stamps: []*wire.Edit_Stamp{{User: "bob", AtUnixMs: 5}}},
		{Id: "c", Ordinal: 9, Position: 2, Create: true, SourceVersion: new(uint64(3))},
	}}))
	relay()
	do(wire.Propose(1, &wire.Command_Claim{Claim: claim}))
	do(keyedWrite)
	do(wire.Propose(1, &wire.Command_Transact{Transact: &wire.Transact{
		Slot: uint32(slotOfA), Once: request(1), Expect: []*wire.Entry{entryOf("k", "")}, Set: []*wire.Entry{entryOf("k", "v")},
		Add: []*wire.Transact_Addition{{Key: []byte("n"), Amount: 2}}, Answer: []byte("done"), NowUnixMs: scriptMs,
	}}))
	reshape(&wire.Reshape{Term: 10, Action: wire.Reshape_SPLIT, Pin: wire.Reshape_KEEP_SPLIT.Enum()})
	reshape(&wire.Reshape{Term: 10, Action: wire.Reshape_JOIN})
	reshape(&wire.Reshape{Term: 10, Action: wire.Reshape_FILL, Ordinals: must(roaring.BitmapOf(1, 2).ToBytes())})
	relay()
	reshape(&wire.Reshape{Term: 10, Action: wire.Reshape_FINISH})
	large := roaring.New()
	large.AddRange(1, 2*wire.ManyItems)
	reshape(&wire.Reshape{Term: 13, Action: wire.Reshape_REBUILD, Newest: 9})
	reshape(&wire.Reshape{Term: 13, Action: wire.Reshape_FILL, Ordinals: must(large.ToBytes())})
	reshape(&wire.Reshape{Term: 13, Action: wire.Reshape_FINISH})
	reshape(&wire.Reshape{Term: 11, Action: wire.Reshape_REBUILD, Newest: 9})
	do(wire.Propose(1, &wire.Command_Acknowledge{Acknowledge: &wire.Acknowledge{Slots: all, CardsThrough: sent[mark.Cards][:], ChangesThrough: sent[mark.Changes][:]}}))

	// The slots of an item, its stripe and a home leave, and come back.
	moved := place.Only(slotOfA)
	moved.Add(place.Stripe(namespace, 0))
	moved.Add(place.Home(10))
	backedUp, _, err := g.ReadBackup(&wire.ReadBackup{Slot: uint32(slotOfA)})
	must(0, err)
	step(moved, 2, wire.Step_FROZEN)
	var copied, leftovers []*wire.Row
	for read := (&wire.ReadSlots{Slots: moved.Bytes(), Epoch: 2, Copy: 1}); ; {
		read.Sequence++
		page := must(g.ReadSlots(read, 1))
		if copied = append(copied, page.Rows...); page.Left == wire.SlotRows_NOTHING {
			break
		}
	}
	step(moved, 2, wire.Step_FOREIGN)
	for slot := range moved.All() {
		leftovers = append(leftovers, g.ListLeftovers(&wire.ListLeftovers{Slot: uint32(slot)}).Rows...)
	}
	do(wire.Propose(1, &wire.Command_Install{Install: &wire.Install{Epoch: 2, Rows: leftovers}}))
	step(moved, 3, wire.Step_RECEIVING)
	for i, row := range copied { // one at a time, so that each kind is a seed
		if len(row.Value) > 0 || rows.Kind(row.Key[1]) == rows.Ownership {
			do(wire.Propose(1, &wire.Command_Install{Install: &wire.Install{Epoch: 3, Sequence: uint64(i + 1), Rows: []*wire.Row{row}}}))
		}
	}
	step(moved, 3, wire.Step_OWNED)

	do(keyedWrite)
	do(write(&wire.WriteItems{Request: &api.RequestID{Sender: 1, Sequence: 2, Floor: 2}, NowUnixMs: scriptMs, Edits: []*wire.Edit{
		{Id: "a", Rewrites: []*wire.Edit_Rewrite{{From: 12, To: 13}}, EraseUser: "ann", IfVersion: new(uint64(2))},
		{Id: "b", Position: 1, Replace: true, Add: []uint32{11}},
		{Id: "c", Position: 2, Delete: true},
	}}))
	do(write(&wire.WriteItems{Edits: []*wire.Edit{{Id: "a", Purge: true}}}))
	do(wire.Propose(1, &wire.Command_RestoreSlot{RestoreSlot: &wire.RestoreSlot{Rows: backedUp.Slot}}))
	do(wire.Propose(1, &wire.Command_Resend{Resend: &wire.Resend{Items: []*wire.Summary{{Namespace: namespace, Id: "b"}}}}))
	relay()
	do(wire.Propose(1, &wire.Command_Mend{Mend: &wire.Mend{Namespace: namespace, Stripe: 2, Strays: []*wire.Summary{{Ordinal: 9}}}}))
	do(wire.Propose(1, &wire.Command_Freeze{Freeze: &wire.Freeze{Ticket: scriptTicket, LastSlot: place.Slots - 1}}))
	do(wire.Propose(1, &wire.Command_Fence{Fence: &wire.Fence{Slots: place.Only(slotOfA).Bytes(), DictionaryVersion: 1}}))
	return r.script
}

func catalogScript(t testing.TB) script {
	r := &recorder{t: t, machine: openCatalog(openDB(t))}
	do := func(request *wire.Request) *wire.Reply { t.Helper(); return r.do(request.GetCommand()) }
	restore := func(step *wire.RestoreCatalog) {
		step.Attempt = 1
		do(wire.Propose(0, &wire.Command_RestoreCatalog{RestoreCatalog: step}))
	}
	manage := func(m *wire.Manage) {
		m.Namespace, m.NowUnixMs, m.Request = namespace, scriptMs, []byte{byte(len(r.script))}
		for _, job := range do(wire.Propose(0, &wire.Command_Manage{Manage: m})).Jobs {
			do(wire.Propose(0, &wire.Command_CleanTerms{CleanTerms: &wire.CleanTerms{Job: job.Id}}))
			if m.Action != wire.Manage_DELETE_NAMESPACE {
				do(wire.Propose(0, &wire.Command_UpdateJob{UpdateJob: &wire.UpdateJob{Id: job.Id, State: wire.Job_DONE, Progress: 1}}))
			}
		}
	}
	const seed = 5
	spelling := func(name string) *wire.Spelling { return &wire.Spelling{Name: name, Key: name} }
	key := &wire.Key{Id: "k", Hash: bytes.Repeat([]byte("h"), 32), Role: wire.Key_ADMIN}

	do(wire.Propose(0, &wire.Command_Init{Init: &wire.Init{Layout: &wire.Layout{Cluster: 1, Epoch: 1}}}))
	do(wire.Propose(0, &wire.Command_ChangeLayout{ChangeLayout: &wire.Layout{Cluster: 1, Epoch: 2, Groups: []*wire.Layout_Group{{Id: 1}}}}))
	restore(&wire.RestoreCatalog{Step: &wire.RestoreCatalog_Begin{Begin: &wire.BackupHeader{Id: 1}}})
	restore(&wire.RestoreCatalog{Step: &wire.RestoreCatalog_Rows{Rows: &wire.BackupCatalog{
		Counters: []*wire.BackupCatalog_Counter{{Namespace: namespace, LastOrdinal: 9}},
		Receipts: []*wire.BackupCatalog_Receipt{{Day: 1, Request: []byte("r"), Reply: must((&wire.Reply{Number: 1}).MarshalVT())}},
		Terms: []*wire.Term{
			{Number: namespace, Kind: wire.Term_NAMESPACE, Key: "shop"},
			{Number: 3, Namespace: namespace, Key: "red", Id: term.ID(seed, 3), Merged: []uint32{4}, Synonyms: []*wire.Spelling{spelling("ruby")}},
		},
	}}})
	restore(&wire.RestoreCatalog{Step: &wire.RestoreCatalog_Finish{Finish: &wire.BackupEnd{
		IdSeed: seed, LastTerm: 4, LastJob: 1, Keys: []*wire.Key{key}, Jobs: []*wire.Job{{Id: 1, Namespace: namespace, Term: 4}},
	}}})
	do(wire.Propose(0, &wire.Command_CreateTerms{CreateTerms: &wire.CreateTerms{LimitedUser: "ann", NowUnixMs: scriptMs, Terms: []*wire.Term{
		{Namespace: namespace, Key: "blue", CreatedBy: "ann"}, {Namespace: namespace, Kind: wire.Term_SCOPE, Key: "staff"},
	}}}))
	do(wire.Propose(0, &wire.Command_TakeOrdinals{TakeOrdinals: &wire.TakeOrdinals{Namespace: namespace, Count: 2}}))
	do(wire.Propose(0, &wire.Command_ChangeKeys{ChangeKeys: &wire.ChangeKeys{Change: &wire.ChangeKeys_Add{Add: &wire.Key{Id: "l", Hash: []byte("l")}}}}))
	do(wire.Propose(0, &wire.Command_ChangeKeys{ChangeKeys: &wire.ChangeKeys{Change: &wire.ChangeKeys_Revoke_{Revoke: &wire.ChangeKeys_Revoke{Id: "k"}}}}))
	do(wire.Propose(0, &wire.Command_StartRebalance{StartRebalance: &wire.StartRebalance{Goal: &wire.Goal{Groups: 2}}}))
	red, blue := term.ID(seed, 3), term.ID(seed, 5)
	manage(&wire.Manage{Action: wire.Manage_CREATE, Name: spelling("green"), User: "ann"})
	manage(&wire.Manage{Action: wire.Manage_RENAME, TagId: red, Name: spelling("crimson")})
	manage(&wire.Manage{Action: wire.Manage_ADD_SYNONYM, TagId: blue, Name: spelling("navy")})
	manage(&wire.Manage{Action: wire.Manage_REMOVE_SYNONYM, TagId: red, Name: spelling("ruby")})
	manage(&wire.Manage{Action: wire.Manage_ERASE_USER, User: "ann"})
	manage(&wire.Manage{Action: wire.Manage_MERGE, TagId: blue, IntoId: red})
	manage(&wire.Manage{Action: wire.Manage_EXPIRE_LINKS, CutoffUnixMs: 1})
	manage(&wire.Manage{Action: wire.Manage_DELETE, TagId: red})
	do(wire.Propose(0, &wire.Command_Freeze{Freeze: &wire.Freeze{Ticket: scriptTicket, LastSlot: place.Slots - 1}}))
	manage(&wire.Manage{Action: wire.Manage_DELETE_NAMESPACE})
	return r.script
}

func TestScriptsHoldEveryCommand(t *testing.T) {
	held := map[string]bool{}
	for _, encoded := range append(shardScript(t), catalogScript(t)...) {
		command := new(wire.Decoder).Decode(encoded).ProtoReflect()
		held[string(command.WhichOneof(command.Descriptor().Oneofs().Get(0)).Name())] = true
	}
	for fields, i := new(wire.Command).ProtoReflect().Descriptor().Fields(), 0; i < fields.Len(); i++ {
		if name := string(fields.Get(i).Name()); !held[name] {
			t.Errorf("no script has the command %s, so no fuzzer starts from it", name)
		}
	}
}
