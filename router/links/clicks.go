package links

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
)

const (
	// flushEvery is also how many seconds of clicks a router's crash loses, while the cluster is well.
	flushEvery = time.Second
	// maxWaitingLinks bounds the links of one slot whose clicks wait. Clicks on any more are not counted.
	maxWaitingLinks = 4096
	linksPerFlush   = 128
	closeTimeout    = 2 * time.Second
)

// previewBots are parts of the User-Agent, in lower case, of programs that fetch a link to show or index
// it. A bare "bot" is not among them, since it is also in the names of phones.
var previewBots = []string{
	"facebookexternalhit", "facebot", "meta-externalagent", "twitterbot", "slackbot", "slack-imgproxy", "discordbot", "telegrambot",
	"whatsapp/", "linkedinbot", "pinterestbot", "redditbot", "mastodon/", "cardyb", "vkshare", "mattermost-bot", "embedly", "iframely",
	"googlebot", "bingbot", "applebot", "duckduckbot", "yandexbot", "preview", "crawler", "spider",
}

func isPreviewBot(userAgent string) bool {
	userAgent = strings.ToLower(userAgent)
	return slices.ContainsFunc(previewBots, func(bot string) bool { return strings.Contains(userAgent, bot) })
}

// CountClick notes a visit that was redirected. It only touches memory.
func (s *Service) CountClick(code, userAgent string) {
	click := tally{people: 1}
	if isPreviewBot(userAgent) {
		click = tally{bots: 1}
	}
	s.clicks.slots[slotOf(code)].add(code, click)
}

type tally struct{ people, bots uint64 }

// clicks gathers a router's clicks, and stores each slot's on their own, so that a group
// that is down delays no other's. A click is stored once or, if that is in doubt, not again.
type clicks struct {
	store
	logger  *slog.Logger
	slots   [place.Slots]waitingClicks
	ctx     context.Context
	cancel  context.CancelFunc
	flushes sync.WaitGroup
}

type waitingClicks struct {
	mu       sync.Mutex
	byCode   map[string]*tally
	flushing bool
}

func newClicks(r *router.Router, logger *slog.Logger) *clicks {
	ctx, cancel := context.WithCancel(context.Background())
	return &clicks{store: newStore(r), logger: logger, ctx: ctx, cancel: cancel}
}

func (w *waitingClicks) add(code string, more tally) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if waiting := w.byCode[code]; waiting != nil {
		waiting.people, waiting.bots = waiting.people+more.people, waiting.bots+more.bots
	} else if len(w.byCode) < maxWaitingLinks {
		if w.byCode == nil {
			w.byCode = map[string]*tally{}
		}
		w.byCode[strings.Clone(code)] = new(more)
	}
}

// take returns what waits, unless the last batch is still on its way. The caller must release a batch that is not empty.
func (w *waitingClicks) take() (batch map[string]*tally) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.flushing {
		batch, w.byCode, w.flushing = w.byCode, nil, len(w.byCode) > 0
	}
	return batch
}

func (w *waitingClicks) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushing = false
}

// flush starts storing the clicks that wait.
func (c *clicks) flush() {
	for slot := range allSlots.All() {
		if batch := c.slots[slot].take(); len(batch) > 0 {
			c.flushes.Go(func() {
				defer c.slots[slot].release()
				c.flushSlot(slot, batch)
			})
		}
	}
}

func (c *clicks) flushSlot(slot place.Slot, batch map[string]*tally) {
	var err error
	for codes := range slices.Chunk(slices.Collect(maps.Keys(batch)), linksPerFlush) {
		if err == nil {
			if err = c.commit(slot, codes, batch); err == nil {
				continue
			}
			if problem.Is(err, problem.OutcomeUnknown) {
				c.logger.Warn("some clicks may not have been counted", "links", len(codes), "error", err)
				continue
			}
		}
		for _, code := range codes {
			c.slots[slot].add(code, *batch[code])
		}
	}
}

func (c *clicks) commit(slot place.Slot, codes []string, batch map[string]*tally) error {
	keys := make([][]byte, len(codes))
	for i, code := range codes {
		keys[i] = key(linkKind, code)
	}
	return c.run(c.ctx, func(ctx context.Context, step steps) error {
		_, err := c.update(ctx, slot, step(0), keys, func(t *transaction) error {
			for _, code := range codes {
				// A link that has been deleted has no claims, and so stays deleted.
				if err := t.changeLink(code, func(link *LinkRow) {
					link.Clicks, link.BotClicks = link.Clicks+batch[code].people, link.BotClicks+batch[code].bots
				}); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	})
}

// close stores what waits, if the cluster takes it soon.
func (c *clicks) close() {
	defer c.cancel()
	defer time.AfterFunc(closeTimeout, c.cancel).Stop()
	c.flushes.Wait()
	c.flush()
	c.flushes.Wait()
}
