package auth

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	// lease is how long keys may be trusted, from when the catalog was asked for them.
	lease = time.Second
	// RevocationWait outlasts every lease that began before it, with a margin for clocks that run at different rates.
	RevocationWait = lease + lease/10

	// renewAge is the age from which a request renews the lease, without waiting for that.
	renewAge = lease / 3
	// readPause follows every read, so that wrong keys cost the catalog at most 20 reads a second.
	readPause   = 50 * time.Millisecond
	readTimeout = 2 * time.Second
)

// keyCache holds all of the catalog's keys under a lease. One read at a time serves every caller.
//
// A revocation waits out the lease rather than call the routers: they are
// stateless, so nobody has a list of them, and one that is cut off could not answer.
type keyCache struct {
	catalog  Catalog
	adminKey Credential

	latest   atomic.Pointer[keyRead] // the last that succeeded
	failed   atomic.Pointer[keyRead] // the last that did not
	reading  atomic.Bool
	finished event.Signal
}

// keyRead is the outcome of asking the catalog once.
type keyRead struct {
	began time.Time
	live  map[[hashBytes]byte]*wire.Key
	err   error
}

func newKeyCache(catalog Catalog, adminKey Credential) *keyCache {
	c := &keyCache{catalog: catalog, adminKey: adminKey}
	c.latest.Store(&keyRead{live: map[[hashBytes]byte]*wire.Key{adminKey.hash: adminKey.asAdminKey()}})
	c.failed.Store(&keyRead{})
	return c
}

// lastKnownAdminKey returns the process's admin key, lease or not, unless it is known to be revoked.
func (c *keyCache) lastKnownAdminKey() (*wire.Key, error) {
	if key := c.latest.Load().live[c.adminKey.hash]; key != nil {
		return key, nil
	}
	return nil, errWrongKey
}

// find returns a live key. It calls one unknown only on the word of a read that
// began after it was asked, so a new key works everywhere at once.
func (c *keyCache) find(ctx context.Context, credential Credential) (*wire.Key, error) {
	latest := c.latest.Load()
	if key, age := latest.live[credential.hash], time.Since(latest.began); key != nil && age < lease {
		if age > renewAge {
			c.startRead()
		}
		return key, nil
	}
	for asked := time.Now(); ; {
		finished := c.finished.Next()
		latest, failed := c.latest.Load(), c.failed.Load()
		switch key := latest.live[credential.hash]; {
		case key != nil && asked.Sub(latest.began) < lease:
			return key, nil
		case latest.began.After(asked):
			return nil, errWrongKey
		case failed.began.After(asked) && problem.Is(failed.err, problem.NotInitialized):
			return nil, failed.err
		}
		c.startRead()
		select {
		case <-finished:
		case <-ctx.Done():
			if failed.began.After(latest.began) && !problem.Is(failed.err, problem.NotInitialized) {
				return nil, problem.New(problem.Unavailable, "the API key cannot be checked: %v", failed.err)
			}
			return nil, problem.New(problem.Unavailable, "the API key cannot be checked: the catalog did not answer in time. Nothing was written")
		}
	}
}

func (c *keyCache) startRead() {
	if c.reading.Load() || !c.reading.CompareAndSwap(false, true) {
		return
	}
	go func() {
		read := &keyRead{began: time.Now()}
		if read.live, read.err = c.read(); read.err == nil {
			c.latest.Store(read)
		} else {
			c.failed.Store(read)
		}
		c.finished.Notify()
		time.Sleep(readPause)
		c.reading.Store(false)
		c.finished.Notify() // whoever needs a later read starts it
	}()
}

// read also stores the process's admin key, if the catalog has never seen it.
func (c *keyCache) read() (map[[hashBytes]byte]*wire.Key, error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	if err := c.catalog.CheckInitialized(ctx); err != nil {
		return nil, err
	}
	keys, err := c.catalog.ReadKeys(ctx)
	if err != nil {
		return nil, err
	}
	if c.adminKey.given && !slices.ContainsFunc(keys, func(key *wire.Key) bool { return key.FromEnvironment && c.adminKey.matches(key) }) {
		stored, err := c.catalog.AddKey(ctx, c.adminKey.asAdminKey())
		if err == nil {
			keys = append(keys, stored)
		} else if !problem.Is(err, problem.LimitExceeded) { // a key that could never be revoked is not accepted
			return nil, err
		}
	}
	live := make(map[[hashBytes]byte]*wire.Key, len(keys))
	for _, key := range keys {
		if !key.Revoked && len(key.Hash) == hashBytes {
			live[[hashBytes]byte(key.Hash)] = key
		}
	}
	return live, nil
}
