// Package requestid numbers one sender's writes, so that a retried write applies
// once and its receipt can be forgotten soon after it is answered.
package requestid

import (
	"math/rand/v2"
	"sync"

	"github.com/tagshard/tagshard/internal/api"
)

// Source gives out request ids, and knows the lowest one still awaited.
type Source struct {
	sender uint64

	mu    sync.Mutex
	floor uint64
	// ended[i] is about sequence floor+i, and ended[0] is false. No write
	// outlasts the retry window, which bounds the length.
	ended []bool
}

// NewSource returns the source of a new sender.
func NewSource() *Source { return &Source{sender: rand.Uint64() | 1, floor: 1} }

// Begin returns the id of a new write. The caller must End it.
func (s *Source) Begin() *api.RequestID {
	id := &api.RequestID{Sender: s.sender}
	s.mu.Lock()
	defer s.mu.Unlock()
	id.Floor, id.Sequence = s.floor, s.floor+uint64(len(s.ended))
	s.ended = append(s.ended, false)
	return id
}

// End records that a write will not be sent again.
func (s *Source) End(id *api.RequestID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended[id.Sequence-s.floor] = true
	for len(s.ended) > 0 && s.ended[0] {
		s.ended = s.ended[1:]
		s.floor++
	}
}
