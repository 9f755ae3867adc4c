package place

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/buraksezer/consistent"
	"github.com/cespare/xxhash/v2"
)

// MaxGroups leaves each group a few slots.
const MaxGroups = 64

// Assign returns the first owner of every slot among groups, which must be distinct and number from 1 to MaxGroups.
func Assign(groups []uint32) []uint32 { return Reassign(propose(groups), groups) }

// Reassign gives the groups shares that differ by at most one slot, and moves no more slots than
// that takes. Where it can, it moves a slot to the group that consistent hashing proposes for it.
// Following the ring alone would leave a group short, or move slots between groups that both stay.
func Reassign(owners, groups []uint32) []uint32 {
	surplus := map[uint32]int{}
	for _, owner := range owners {
		surplus[owner]++
	}
	// The odd slots stay with the groups that have the most.
	byHolding := slices.SortedStableFunc(slices.Values(groups), func(a, b uint32) int { return surplus[b] - surplus[a] })
	for i, group := range byHolding {
		surplus[group] -= (Slots + len(groups) - 1 - i) / len(groups)
	}
	owners = slices.Clone(owners)
	give := func(slot int, to uint32) {
		if surplus[owners[slot]] > 0 && surplus[to] < 0 {
			surplus[owners[slot]]--
			surplus[to]++
			owners[slot] = to
		}
	}
	for slot, proposed := range propose(groups) {
		give(slot, proposed)
	}
	for slot := range owners {
		give(slot, slices.MinFunc(groups, func(a, b uint32) int { return surplus[a] - surplus[b] }))
	}
	return owners
}

// propose returns each slot's group on a consistent-hashing ring. A group is one point there, and
// so gets a run of slots. Consecutive stripes then go to the groups in turn, as they do to the slots.
func propose(groups []uint32) []uint32 {
	members := make([]consistent.Member, len(groups))
	for i, group := range groups {
		members[i] = member(group)
	}
	ring := consistent.New(members, consistent.Config{
		Hasher:            hasher{},
		PartitionCount:    Slots,
		ReplicationFactor: 1,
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

// Sum64 places a group by its name, which is longer than a number. A slot is a hash already, and keeps its order.
func (hasher) Sum64(data []byte) uint64 {
	if len(data) == 8 {
		return binary.LittleEndian.Uint64(data) << 56
	}
	return xxhash.Sum64(data)
}
