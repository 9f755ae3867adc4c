package rows

// Generation changes when a snapshot replaces the store's state, so that what was
// derived from the old state can be told apart. It needs the lock, at least shared.
func (s *Store) Generation() uint32 { return s.flat.generation }
