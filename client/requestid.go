package client

import (
	"sync"

	"github.com/tagshard/tagshard/internal/api"
)

// requestIDs numbers a client's writes, and knows the lowest one still awaited.
type requestIDs struct {
	sender uint64

	mu    sync.Mutex
	floor uint64
	// ended[i] is about sequence floor+i, and ended[0] is false. No write
	// outlasts the retry window, which bounds the length.
	ended []bool
}

func (r *requestIDs) begin() *api.RequestID {
	id := &api.RequestID{Sender: r.sender}
	r.mu.Lock()
	defer r.mu.Unlock()
	id.Floor, id.Sequence = r.floor, r.floor+uint64(len(r.ended))
	r.ended = append(r.ended, false)
	return id
}

// end records that a write will not be sent again.
func (r *requestIDs) end(sequence uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended[sequence-r.floor] = true
	for len(r.ended) > 0 && r.ended[0] {
		r.ended = r.ended[1:]
		r.floor++
	}
}
