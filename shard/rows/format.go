package rows

// Format says how the rows of a table are stored. The zero V is an absent row.
type Format[K comparable, V any] struct {
	// AppendKey appends the row's key, starting with its slot and kind.
	AppendKey func(dst []byte, key K) []byte
	// ParseKey reverses AppendKey. It may return anything for a key that AppendKey cannot make.
	ParseKey func(key []byte) K
	// Hash is for tables that hold long runs of consecutive keys, which do best with consecutive hashes. Others do better without.
	Hash func(key K) uint64
	// Append appends the encoded row. Appending nothing deletes it. An Amended table needs none.
	Append func(dst []byte, row *V) []byte
	// Decode owns data, which is never empty.
	Decode func(data []byte) (V, error)
	// Bytes estimates the row's memory. It is called after every change.
	Bytes func(row *V) int
	// Transient rows leave memory at their checkpoint. It suits those that are seldom read again.
	Transient bool
}

func (f *Format[K, V]) kind() Kind { return Kind(f.AppendKey(nil, *new(K))[1]) }

// RawFormat is the format of transient rows that are kept as they are stored.
func RawFormat[K comparable](appendKey func(dst []byte, key K) []byte, parseKey func(key []byte) K) Format[K, []byte] {
	return Format[K, []byte]{
		AppendKey: appendKey,
		ParseKey:  parseKey,
		Append:    func(dst []byte, row *[]byte) []byte { return append(dst, *row...) },
		Decode:    func(data []byte) ([]byte, error) { return data, nil },
		Bytes:     func(row *[]byte) int { return cap(*row) },
		Transient: true,
	}
}
