package rows

import (
	"slices"
	"unsafe"
)

// Reach reads a number from each cache line of a list, up to a few of them.
func Reach[T ~byte | ~uint32 | ~uint64](list []T) (sum uint64) {
	const lineBytes, lines = 64, 24
	step := lineBytes / int(unsafe.Sizeof(*new(T)))
	for i := 0; i < min(len(list), lines*step); i += step {
		sum += uint64(list[i])
	}
	return sum
}

// Roomy returns a list with room for one more. It grows by a quarter, where append
// would double a short list: rows are many, and their slack adds up.
func Roomy[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return append(slices.Grow([]T(nil), len(list)+len(list)/4+4), list...)
}

// Doubled returns a list with room for so many more. It doubles, where append would grow
// a long list by a quarter and copy it five times over. It suits a list that is soon dropped.
func Doubled[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(make([]T, 0, 2*len(list)+max(more, 16)), list...)
}
