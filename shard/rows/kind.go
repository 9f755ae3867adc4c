package rows

import (
	"encoding/binary"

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
)

// AppendKey appends a slot, a kind and numbers that sort in numeric order.
func AppendKey(dst []byte, slot place.Slot, kind Kind, numbers ...uint32) []byte {
	dst = append(dst, byte(slot), byte(kind))
	for _, number := range numbers {
		dst = binary.BigEndian.AppendUint32(dst, number)
	}
	return dst
}
