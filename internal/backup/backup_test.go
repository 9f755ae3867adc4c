package backup

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

func itemPart(id string, ordinal, service uint32, tags ...uint32) *wire.BackupPart {
	item := record.Record{Ordinal: ordinal, Version: 1, Exists: true, Service: service}
	for _, tag := range tags {
		item.Tags = append(item.Tags, record.Tagging{Term: tag})
	}
	return &wire.BackupPart{Part: &wire.BackupPart_Slot{Slot: &wire.BackupSlot{
		Slot: uint32(place.Item(1, id)), Items: []*wire.BackupSlot_Item{{Namespace: 1, Id: id, Record: item.Append(nil)}},
	}}}
}

// sample has the tag 3, into which 4 was merged, and the service 6. The tag 5 was deleted.
func sample() []*wire.BackupPart {
	return []*wire.BackupPart{
		{Part: &wire.BackupPart_Header{Header: &wire.BackupHeader{Id: 1}}},
		itemPart("a", 1, 6, 3),
		itemPart("b", 2, 0, 4, 5),
		{Part: &wire.BackupPart_Catalog{Catalog: &wire.BackupCatalog{
			Counters: []*wire.BackupCatalog_Counter{{Namespace: 1, LastOrdinal: 2}},
			Terms: []*wire.Term{
				{Number: 1, Kind: wire.Term_NAMESPACE, Key: "default"},
				{Number: 3, Namespace: 1, Key: "bug", Merged: []uint32{4}},
				{Number: 6, Namespace: 1, Kind: wire.Term_SERVICE, Key: "jira"},
			},
		}}},
		{Part: &wire.BackupPart_End{End: &wire.BackupEnd{IdSeed: 1, LastTerm: 6}}},
	}
}

// frames gives each part a true checksum, whatever it holds.
func frames(t testing.TB, parts []*wire.BackupPart) (all [][]byte) {
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, part := range parts {
		if err := w.writeFrame(part); err != nil {
			t.Fatal(err)
		}
		all = append(all, bytes.Clone(file.Next(file.Len())))
	}
	return all
}

func wantRefused(t *testing.T, file []byte, mention string) {
	t.Helper()
	if _, err := Check(bytes.NewReader(file)); !problem.Is(err, problem.InvalidBackup) || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want a refusal that mentions %q", err, mention)
	}
}

func TestAnyDamageIsRefused(t *testing.T) {
	parts := frames(t, sample())
	file := slices.Concat(parts...)
	if contents, err := Check(bytes.NewReader(file)); err != nil || contents.Items != 2 || contents.Tags != 1 {
		t.Fatalf("the sound file: %+v, %v", contents, err)
	}
	for i := range file {
		wantRefused(t, file[:i], "truncated")
		for bit := range 8 {
			flipped := bytes.Clone(file)
			flipped[i] ^= 1 << bit
			wantRefused(t, flipped, "backup")
		}
	}
	wantRefused(t, slices.Concat(file, []byte{0}), "more data follows")
	wantRefused(t, slices.Concat(parts[0], parts[2], parts[3], parts[4]), "checksum")
	wantRefused(t, slices.Concat(parts[0], parts[2], parts[1], parts[3], parts[4]), "checksum")
	wantRefused(t, []byte("tagshard backup 2\n"), "newer")
	wantRefused(t, []byte(`{"content_id": "an export"}`), "not a tagshard backup")
}

func TestPartsMustAgree(t *testing.T) {
	for mention, change := range map[string]func([]*wire.BackupPart){
		"out of order":            func(p []*wire.BackupPart) { p[2], p[3] = p[3], p[2] },
		"has its ordinal":         func(p []*wire.BackupPart) { p[2] = itemPart("b", 1, 0) },
		"ordinal that was never":  func(p []*wire.BackupPart) { p[2] = itemPart("b", 3, 0) },
		"lacks an ordinal":        func(p []*wire.BackupPart) { p[2] = itemPart("b", 0, 0) },
		"a term twice":            func(p []*wire.BackupPart) { p[2] = itemPart("b", 2, 0, 3, 3) },
		"the dictionary lacks":    func(p []*wire.BackupPart) { p[2] = itemPart("b", 2, 5) },
		"belong in its slot":      func(p []*wire.BackupPart) { p[2].GetSlot().Slot ^= 1 },
		"number that was never":   func(p []*wire.BackupPart) { p[4].GetEnd().LastTerm = 5 },
		"term 3 is malformed":     func(p []*wire.BackupPart) { p[3].GetCatalog().Terms[1].Key = "" },
		"job 1 is malformed":      func(p []*wire.BackupPart) { p[4].GetEnd().Jobs = []*wire.Job{{Id: 1, Namespace: 1}} },
		"idempotency key is malf": func(p []*wire.BackupPart) { p[1].GetSlot().Claims = []*wire.Claim{{}} },
	} {
		parts := sample()
		change(parts)
		wantRefused(t, slices.Concat(frames(t, parts)...), mention)
	}
}

// FuzzReader takes its input both as a file and, behind true checksums, as one part of the sample.
func FuzzReader(f *testing.F) {
	f.Add(slices.Concat(frames(f, sample())...), uint8(0))
	for i, part := range sample() {
		encoded, _ := part.MarshalVT()
		f.Add(encoded, uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, at uint8) {
		files, parts, part := [][]byte{data}, sample(), &wire.BackupPart{}
		if part.UnmarshalVT(data) == nil {
			parts[int(at)%len(parts)] = part
			files = append(files, slices.Concat(frames(t, parts)...))
		}
		for _, file := range files {
			if contents, err := Check(bytes.NewReader(file)); err != nil && !problem.Is(err, problem.InvalidBackup) || err == nil && contents.End == nil {
				t.Errorf("got %+v, %v", contents, err)
			}
		}
	})
}
