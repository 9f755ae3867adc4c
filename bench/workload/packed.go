package workload

import (
	"slices"
	"strconv"
	"strings"
)

// names holds the strings prefix+first, prefix+(first+1) and so on, end to end.
type names struct {
	prefix string
	first  int
	text   string
	starts []uint32 // one more than there are names
}

func newNames(prefix string, first, count int) names {
	starts := make([]uint32, 1, count+1)
	var text strings.Builder
	text.Grow(count * len(prefix+strconv.Itoa(first+count))) // growing and copying would triple the peak
	name := []byte(prefix)
	for i := range count {
		name = strconv.AppendInt(name[:len(prefix)], int64(first+i), 10)
		text.Write(name)
		starts = append(starts, uint32(text.Len()))
	}
	return names{prefix: prefix, first: first, text: text.String(), starts: starts}
}

func (n *names) at(i int32) string { return n.text[n.starts[i]:n.starts[i+1]] }

// find reverses at.
func (n *names) find(name string) (int32, bool) {
	number, err := strconv.Atoi(strings.TrimPrefix(name, n.prefix))
	i := number - n.first
	if err != nil || i < 0 || i >= len(n.starts)-1 {
		return 0, false
	}
	return int32(i), n.at(int32(i)) == name
}

// lists holds ascending lists of numbers, end to end.
type lists struct {
	values []int32
	starts []uint32 // one more than there are lists
}

func newLists(count, values int) lists {
	return lists{values: make([]int32, 0, values), starts: make([]uint32, 1, count+1)}
}

func (l *lists) count() int32 { return int32(len(l.starts) - 1) }

func (l *lists) at(i int32) []int32 { return l.values[l.starts[i]:l.starts[i+1]] }

func (l *lists) has(i, value int32) bool {
	_, found := slices.BinarySearch(l.at(i), value)
	return found
}

// appendSorted sorts list and adds a copy of it.
func (l *lists) appendSorted(list []int32) {
	slices.Sort(list)
	l.values = append(l.values, list...)
	l.starts = append(l.starts, uint32(len(l.values)))
}

// invert returns, for each value below limit, the lists that hold it.
func (l *lists) invert(limit int) lists {
	inverse := lists{values: make([]int32, len(l.values)), starts: make([]uint32, limit+1)}
	for _, value := range l.values {
		inverse.starts[value+1]++
	}
	for value := range limit {
		inverse.starts[value+1] += inverse.starts[value]
	}
	next := slices.Clone(inverse.starts)
	for i := range l.count() {
		for _, value := range l.at(i) {
			inverse.values[next[value]] = i
			next[value]++
		}
	}
	return inverse
}
