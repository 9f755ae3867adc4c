package wire

// Found is the answer to ReadItems, ReadHomes or SearchStripes, which are most of all requests.
// It is not a message: a local replica appends to the caller's own lists, and shares the homes' items.
type Found struct {
	Homes []Home
	// Rows are records or cards, which nobody may modify.
	Rows    [][]byte
	Numbers []uint64
	// Ordinals is scratch space for the replica.
	Ordinals []uint32
}

// Reset empties the lists, and keeps their memory.
func (f *Found) Reset() {
	clear(f.Homes)
	clear(f.Rows)
	f.Homes, f.Rows, f.Numbers = f.Homes[:0], f.Rows[:0], f.Numbers[:0]
}

// Finds reports whether the request is one that a Found answers.
func (r *Request) Finds() bool {
	return r.GetReadItems() != nil || r.GetReadHomes() != nil || r.GetSearchStripes() != nil
}
