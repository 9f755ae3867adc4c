package rows

import (
	"encoding/binary"
	"fmt"

	"github.com/tagshard/tagshard/internal/place"
)

// Kind tells the tables of a slot apart. A shard group's keys are
//
//	group (4 bytes) | slot | kind | the table's own key
//
// so one range holds everything that moves with a slot.
type Kind byte

// The kinds are part of the stored format.
const (
	Ownership Kind = iota + 1
	Item
	RecentReceipts
	KeyedReceipt
	OldestKeyedDay
	CardOutbox
	CardInbox
	CardPage
	Postings
	ChangeOutbox
	ChangeInbox
	Home
	Entry
	WatchedHomes
)

var kindNames = map[Kind]string{
	Ownership: "ownership", Item: "item records", RecentReceipts: "recent receipts", KeyedReceipt: "idempotency keys",
	OldestKeyedDay: "expiry of idempotency keys", CardOutbox: "outbox of cards", CardInbox: "inbox of cards", CardPage: "cards",
	Postings: "postings", ChangeOutbox: "outbox of changes", ChangeInbox: "inbox of changes", Home: "homes", Entry: "entries",
	WatchedHomes: "list of split tags",
}

// NameKey says in words which slot and kind a key starts with.
func NameKey(key []byte) string {
	if len(key) < KindBytes || kindNames[Kind(key[1])] == "" {
		return fmt.Sprintf("the stray rows of slot %d", key[0])
	}
	return fmt.Sprintf("the %s of slot %d", kindNames[Kind(key[1])], key[0])
}

// KindBytes is the length of a key's slot and kind.
const KindBytes = 2

// KeyNumber returns the i-th number that AppendKey put in a key, or zero if the key is too short.
func KeyNumber(key []byte, i int) uint32 {
	if at := KindBytes + 4*i; at+4 <= len(key) {
		return binary.BigEndian.Uint32(key[at:])
	}
	return 0
}

// KeyText returns what follows so many numbers in a key.
func KeyText(key []byte, numbers int) string { return string(key[min(len(key), KindBytes+4*numbers):]) }

// AppendKey appends a slot, a kind and numbers that sort in numeric order.
func AppendKey(dst []byte, slot place.Slot, kind Kind, numbers ...uint32) []byte {
	dst = append(dst, byte(slot), byte(kind))
	for _, number := range numbers {
		dst = binary.BigEndian.AppendUint32(dst, number)
	}
	return dst
}
