package raftlog

// offer sends value unless that would block.
func offer[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
