package watermark

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
)

const (
	tokenVersion = 1
	// maxTokenBytes is more than a token with every slot takes.
	maxTokenBytes = 4 << 10
)

// Token names writes by the marks that they left: for each item slot written, a
// sequence. Sequences move with their slot, so a token outlives any rebalancing.
type Token struct {
	writes []write
}

type write struct {
	slot     place.Slot
	sequence uint64
}

// Add makes the token include a slot's marks up to sequence.
func (t *Token) Add(slot place.Slot, sequence uint64) {
	i, found := slices.BinarySearchFunc(t.writes, slot, func(w write, slot place.Slot) int { return int(w.slot) - int(slot) })
	if !found {
		t.writes = slices.Insert(t.writes, i, write{slot: slot})
	}
	t.writes[i].sequence = max(t.writes[i].sequence, sequence)
}

// Encode returns the token as users see it.
func (t *Token) Encode(cluster uint64) string {
	data := binary.AppendUvarint(append(make([]byte, 0, 32), tokenVersion), cluster)
	for _, w := range t.writes {
		data = binary.AppendUvarint(append(data, byte(w.slot)), w.sequence)
	}
	return base64.RawURLEncoding.EncodeToString(data)
}

// ParseToken reverses Encode. Its error is a *problem.Error.
func ParseToken(text string, cluster uint64) (*Token, error) {
	if len(text) > maxTokenBytes {
		return nil, problem.New(problem.InvalidToken, "the token has %d bytes; no write returns one that long", len(text))
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	in, token := codec.NewReader(data), &Token{}
	version, issuer := in.Byte(), in.Uvarint()
	for in.More() {
		token.Add(place.Slot(in.Byte()), in.Uvarint())
	}
	switch {
	case err != nil || in.Err() != nil || version != tokenVersion:
		return nil, problem.New(problem.InvalidToken, "the token is not one that a write returned")
	case issuer != cluster:
		return nil, problem.New(problem.InvalidToken, "the token is from another cluster, or from before a restore; its write may not be here")
	default:
		return token, nil
	}
}

// Include adds the writes of another token.
func (t *Token) Include(other *Token) {
	for _, write := range other.writes {
		t.Add(write.slot, write.sequence)
	}
}
