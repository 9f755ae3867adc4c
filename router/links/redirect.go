package links

import (
	"context"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/links/blocklist"
	"github.com/tagshard/tagshard/router/links/target"
)

const (
	// pollEvery leaves most of the second within which a deletion must reach every router.
	pollEvery   = 250 * time.Millisecond
	pollTimeout = 2 * time.Second
	// recheckTimeout is how long a visitor waits for a cached link to be confirmed, before it is used as it is.
	recheckTimeout = 500 * time.Millisecond
	// maxLookups bounds the reads that visitors, who need no key, can have in progress.
	maxLookups = 1024
)

var errTooManyLookups = problem.New(problem.Overloaded, "this server is looking up too many links")

// Verdict is what becomes of a visit.
type Verdict int

// The verdicts.
const (
	Unknown Verdict = iota
	Redirect
	Expired
	Blocked
)

// Follow decides a visit to a code, and for a Redirect returns the Location. A cached
// link costs no call to the cluster, and so keeps working when there is none to be had.
func (s *Service) Follow(ctx context.Context, code string) (verdict Verdict, location string, err error) {
	if !isCode(code) {
		return Unknown, "", nil
	}
	link, confirmed := s.cache.get(code)
	// Routers are not told of renewals, so a link that looks expired is read again.
	if !confirmed || s.expired(link.expiresAtUnixMs) {
		timeout := limits.DefaultDeadline
		if link != nil {
			timeout = recheckTimeout
		}
		if current, err := s.lookUp(ctx, strings.Clone(code), timeout); err == nil {
			link = current
		} else if link == nil {
			return Unknown, "", err
		}
	}
	switch {
	case link == nil:
		return Unknown, "", nil
	case !link.allowedBy(s.options.Blocklist.Current()):
		return Blocked, "", nil
	case s.expired(link.expiresAtUnixMs):
		return Expired, "", nil
	default:
		return Redirect, link.location, nil
	}
}

func (s *Service) expired(expiresAtUnixMs int64) bool {
	return s.options.Now().UnixMilli() >= expiresAtUnixMs
}

func blocks(list *blocklist.List, url string) bool {
	if list == nil {
		return false
	}
	destination, _ := target.Locate(url) // it was checked when the link was made
	return list.Blocks(destination)
}

// allowedBy consults each version of the list once for a link that it allows.
func (l *cachedLink) allowedBy(list *blocklist.List) bool {
	if l.allowedByList.Load() == list.Version() {
		return true
	}
	if blocks(list, l.location) {
		return false
	}
	l.allowedByList.Store(list.Version())
	return true
}

// lookUp reads a link into the cache. It returns nil if there is none.
func (s *Service) lookUp(ctx context.Context, code string, timeout time.Duration) (*cachedLink, error) {
	if !s.lookups.TryAcquire(1) {
		return nil, errTooManyLookups
	}
	defer s.lookups.Release(1)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	found, err := s.entries.Read(ctx, slotOf(code), nil, key(linkKind, code), key(deletionCountKind))
	if err != nil {
		return nil, err
	}
	var row LinkRow
	if err := decode(found.Values[0], &row); err != nil {
		return nil, err
	}
	if row.Url == "" {
		s.cache.remove(code)
		return nil, nil
	}
	link := &cachedLink{location: target.Location(row.Url), expiresAtUnixMs: row.ExpiresAtUnixMs, deletions: wire.Counter(found.Values[1])}
	s.cache.add(code, link)
	return link, nil
}

// pollDeletions drops from the cache the links that were deleted through other routers.
// A group that does not answer is asked again by the next poll.
func (s *Service) pollDeletions(ctx context.Context) {
	slots := s.cache.slotsInUse()
	if slots == (place.Set{}) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	_ = s.entries.ReadEach(ctx, slots, key(deletionCountKind), func(slot place.Slot, count []byte) {
		if s.cache.isBehind(slot, wire.Counter(count)) {
			s.background.Go(func() {
				// This outlives the poll, and so has a deadline of its own.
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollTimeout)
				defer cancel()
				_ = s.learnDeletions(ctx, slot)
			})
		}
	})
}

func (s *Service) learnDeletions(ctx context.Context, slot place.Slot) error {
	var deletions DeletionsRow
	err := s.get(ctx, slot, key(deletionsKind), &deletions)
	if err == nil {
		s.cache.learn(slot, &deletions)
	}
	return err
}
