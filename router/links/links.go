// Package links is the URL shortener. It keeps all its state in entries, so the
// tag index knows nothing of it, and links fail over, move and are backed up with their slots.
//
// A link, its claims and its index entries share the slot of its code, and change in one
// transaction. Codes are cluster-wide; accounts, claims and items belong to a namespace.
// Keys name a namespace by its text, and rows add its id, so a deletion spares what is made under
// the name afterwards. A request stays in the namespace in which it began. Errors are *problem.Error.
package links

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/links/blocklist"
)

const (
	cacheBytes         = 64 << 20
	blocklistEvery     = time.Second
	defaultExpiryEvery = 10 * time.Minute
)

// Options configures a Service. Only PublicURL is required.
type Options struct {
	// PublicURL is what short URLs start with, before /s/.
	PublicURL string
	// Blocklist is reloaded when its files change. Nil blocks nothing.
	Blocklist *blocklist.Files
	// TokensAreKeys says that the server asks for keys, so an account's token must be fit to be one.
	TokensAreKeys bool
	// Now is the clock by which links expire. Nil means time.Now.
	Now func() time.Time
	// ExpiryEvery is how often to ask whether the day's job is due. Zero means 10 minutes.
	ExpiryEvery time.Duration
	// Logger gets the failures of background work. Nil means slog.Default.
	Logger *slog.Logger
}

// Service serves short links on one router. It is safe for concurrent use.
type Service struct {
	store
	options Options
	cache   *cache
	lookups *semaphore.Weighted
	clicks  *clicks

	stop       context.CancelFunc
	background sync.WaitGroup
}

// New starts a service. The router must have been made with RunJob as an extension, and must outlive it.
func New(r *router.Router, options Options) *Service {
	options.PublicURL = strings.TrimRight(options.PublicURL, "/")
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Now == nil {
		options.Now = time.Now
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{
		store: newStore(r), options: options, stop: stop, lookups: semaphore.NewWeighted(maxLookups),
		cache: newCache(cacheBytes), clicks: newClicks(r, options.Logger),
	}
	// Polls overlap, so that a group that is down delays no news from the others.
	s.every(ctx, pollEvery, func() { s.background.Go(func() { s.pollDeletions(ctx) }) })
	s.every(ctx, flushEvery, s.clicks.flush)
	s.every(ctx, cmp.Or(options.ExpiryEvery, defaultExpiryEvery), func() { s.startExpiry(ctx) })
	if options.Blocklist != nil {
		s.every(ctx, blocklistEvery, options.Blocklist.Refresh)
	}
	return s
}

func (s *Service) every(ctx context.Context, pause time.Duration, do func()) {
	s.background.Go(func() {
		for event.Sleep(ctx, pause) == nil {
			do()
		}
	})
}

// Close stops the background work, and stores the clicks that are waiting.
func (s *Service) Close() {
	s.stop()
	s.background.Wait()
	s.clicks.close()
}
