package place

import (
	"strconv"

	"github.com/buraksezer/consistent"
	"github.com/cespare/xxhash/v2"
)

// MaxGroups leaves each group a few slots.
const MaxGroups = 64

// Assign proposes an owner for every slot among groups, which must be distinct
// and number from 1 to MaxGroups. Adding or removing a group moves few slots.
func Assign(groups []uint32) []uint32 {
	members := make([]consistent.Member, len(groups))
	for i, group := range groups {
		members[i] = member(group)
	}
	ring := consistent.New(members, consistent.Config{
		Hasher:            hasher{},
		PartitionCount:    Slots,
		ReplicationFactor: 256,
		// No group takes more than its even share, rounded up.
		Load: 1,
	})
	owners := make([]uint32, Slots)
	for slot := range owners {
		owners[slot] = uint32(ring.GetPartitionOwner(slot).(member))
	}
	return owners
}

type member uint32

// String ends in a separator, since the ring appends digits to name virtual nodes.
func (m member) String() string { return "group-" + strconv.Itoa(int(m)) + "-" }

type hasher struct{}

func (hasher) Sum64(data []byte) uint64 { return xxhash.Sum64(data) }
