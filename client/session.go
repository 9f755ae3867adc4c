package client

import (
	"sync"

	"github.com/tagshard/tagshard/internal/callstream"
)

// session is the client's half of read-your-writes.
//
// The server remembers the writes of each stream, and makes that stream's index
// reads wait for them, so ordinarily no token travels. What remains for the
// client is to notice strays: writes that the current stream did not carry. It
// flags its index reads until one, begun after the last stray, is answered.
type session struct {
	mu      sync.Mutex
	conn    *callstream.Conn // the stream last used
	wrote   bool
	strays  uint64 // counts the occasions on which writes became strays
	covered uint64 // how many of those the server has been told of
}

// follow moves to conn, which makes every earlier write a stray. The caller holds mu.
func (s *session) follow(conn *callstream.Conn) {
	if conn != s.conn && s.wrote {
		s.strays++
	}
	s.conn = conn
}

// noteWrite is called when a write on conn has ended, whatever its outcome.
func (s *session) noteWrite(conn *callstream.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.follow(conn)
	s.wrote = true
}

// noteImport is called when an import, which has a stream of its own, has ended.
func (s *session) noteImport() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wrote = true
	s.strays++
}

// beginRead reports whether an index read on conn must be flagged. If so, pass
// strays to cover once it is answered.
func (s *session) beginRead(conn *callstream.Conn) (strays uint64, flag bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.follow(conn)
	return s.strays, s.strays > s.covered
}

func (s *session) cover(strays uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.covered = max(s.covered, strays)
}
