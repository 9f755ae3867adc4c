// Package capacity shares a server's memory among the requests in progress, on both of its faces.
//
// A request that finds no room is refused, and none waits for a client. Each holder has a little
// that is not counted, so large requests cannot crowd out small ones, and small ones touch no shared state.
package capacity

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

// What things count as.
const (
	// TransferBytes is an import or export, which streams. BackupBytes is a backup or restore.
	TransferBytes = 2 * limits.ImportLineBytes
	BackupBytes   = 2 * backup.MaxPartBytes
	// ValueBytes is a decoded string or number, however short it was on the wire.
	ValueBytes = 64
)

const (
	defaultBytes = 256 << 20
	// leastBytes has room for the largest request.
	leastBytes = 2 * limits.RequestBodyBytes
	// A request is copied several times on its way to the log, and the caches need the rest.
	processParts = 8
	// itemBytes is an item with a full snippet, and the copies that it takes to answer with it.
	itemBytes = 4 * limits.SnippetBytes
	smallPage = 100
)

// DefaultStall is how long a client may take to send a request, or to take an answer.
const DefaultStall = time.Minute

// TransferStalls is how many times that an import, export, backup or restore may stand still,
// since another program is often at its far end.
const TransferStalls = 10

var (
	// ErrFull refuses a request for which there is no room now.
	ErrFull = problem.New(problem.Overloaded, "this server has too many large requests in progress. Nothing was written")
	// ErrLongList refuses a list of over LongestList entries, before it is decoded.
	ErrLongList = problem.New(problem.LimitExceeded,
		"a list in the request has over %d entries; the limits are %d tags on an item, %d items in a batch and %d terms in a query. Nothing was written",
		LongestList, limits.TagsPerItem, limits.ItemsPerBatch, limits.QueryTerms)
)

// LongestList is far more than any list of a request may have.
const LongestList = 10 * limits.QueryTerms

// Pool is the memory for requests. It is safe for concurrent use.
type Pool struct {
	size int64
	used atomic.Int64
	// building bounds the large answers that are being made, whose size is not yet known.
	building *semaphore.Weighted
}

// New returns a pool of so many bytes. Zero means 256 MiB.
func New(bytes int64) *Pool {
	size := cmp.Or(bytes, defaultBytes)
	return &Pool{size: size, building: semaphore.NewWeighted(size)}
}

// ForProcess returns the pool of a process with this memory budget, or with none if it is zero.
func ForProcess(budgetBytes int64) *Pool {
	if budgetBytes == 0 {
		return New(0)
	}
	return New(max(budgetBytes/processParts, leastBytes))
}

// Full reports whether there is no room left.
func (p *Pool) Full() bool { return p.used.Load() >= p.size }

// FitsAnswer reports whether there is room to keep an answer until its client has read it.
// One of any size fits a pool that is half empty, or the largest could never be sent.
func (p *Pool) FitsAnswer(bytes int) bool {
	return p.used.Load()+min(int64(bytes), p.size/2) <= p.size
}

// AwaitTurn waits until an answer of so many items may be made, and returns what ends the turn. It
// waits rather than refuses because a turn takes moments, and most items are far smaller than they could be.
func (p *Pool) AwaitTurn(ctx context.Context, items int64) (end func(), err error) {
	if items <= smallPage {
		return func() {}, nil
	}
	bytes := min(min(items, limits.PageSize)*itemBytes, p.size)
	if p.building.Acquire(ctx, bytes) != nil {
		return nil, ErrFull
	}
	return func() { p.building.Release(bytes) }, nil
}

// Share is what one request or stream holds. It is not safe for concurrent use.
type Share struct {
	pool       *Pool
	free, held int64
}

// Share returns an empty share, whose first freeBytes are not counted.
func (p *Pool) Share(freeBytes int64) Share { return Share{pool: p, free: freeBytes} }

// Grow adds to the share, unless that would overfill the pool.
func (s *Share) Grow(bytes int64) error {
	if s.Set(s.held + bytes); bytes > 0 && s.held > s.free && s.pool.used.Load() > s.pool.size {
		s.Set(s.held - bytes)
		return ErrFull
	}
	return nil
}

// GrowToDecode adds what a request will take once decoded. It tells one that could never fit from one that must wait.
func (s *Share) GrowToDecode(encodedBytes, decodedBytes int64) error {
	if total := encodedBytes + decodedBytes; total > s.pool.size {
		return problem.New(problem.TooLarge, "the request would take %d MiB once decoded; this server's limit is %d MiB. Send it in parts", total>>20, s.pool.size>>20)
	}
	return s.Grow(decodedBytes)
}

// Set records memory that is in use already, room or not. Set(0) ends a share.
func (s *Share) Set(bytes int64) {
	if change := max(bytes, s.free) - max(s.held, s.free); change != 0 {
		s.pool.used.Add(change)
	}
	s.held = bytes
}
