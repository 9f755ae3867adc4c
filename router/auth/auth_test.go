package auth

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

const firstKey = "the-first-admin-key"

// fakeCatalog answers after a delay, with the keys that it had when asked.
type fakeCatalog struct {
	mu            sync.Mutex
	keys          []*wire.Key
	uninitialized bool
	downUntil     time.Time
	delay         time.Duration
	reads         int
}

func (c *fakeCatalog) change(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *fakeCatalog) CheckInitialized(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uninitialized {
		return problem.New(problem.NotInitialized, "not initialized")
	}
	return nil
}

func (c *fakeCatalog) ReadKeys(ctx context.Context) (keys []*wire.Key, err error) {
	var wait time.Duration
	c.change(func() {
		c.reads++
		keys, wait = slices.Clone(c.keys), max(c.delay, time.Until(c.downUntil))
	})
	if event.Sleep(ctx, wait) != nil {
		return nil, problem.New(problem.Unavailable, "no leader")
	}
	return keys, nil
}

func (c *fakeCatalog) AddKey(_ context.Context, key *wire.Key) (*wire.Key, error) {
	c.change(func() { c.keys = append(c.keys, key) })
	return key, nil
}

func (c *fakeCatalog) mint(role wire.Key_Role) string {
	secret, key := Mint(fmt.Append(nil, role))
	key.Role = role
	c.change(func() { c.keys = append(c.keys, key) })
	return secret
}

// onFakeClock runs a test whose sleeps take no time, and are exact.
func onFakeClock(t *testing.T, test func(t *testing.T, catalog *fakeCatalog, expect func(string, Operation, problem.Code))) {
	synctest.Test(t, func(t *testing.T) {
		catalog := &fakeCatalog{delay: time.Millisecond}
		guard := RequireKeys(catalog, firstKey)
		defer time.Sleep(2 * readTimeout) // for the last read to end
		test(t, catalog, func(secret string, op Operation, want problem.Code) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			_, err := guard.Check(ctx, ParseAuthorization("bearer "+secret), op, "")
			if want == "" && err != nil || want != "" && !problem.Is(err, want) {
				t.Errorf("%s: got %v, want %q", op.rule().doing, err, want)
			}
		})
	})
}

func TestLeaseRunsFromTheQuestionNotTheAnswer(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, catalog *fakeCatalog, expect func(string, Operation, problem.Code)) {
		catalog.delay = lease * 9 / 10
		secret := catalog.mint(wire.Key_READ)
		go expect(secret, Read, "")
		synctest.Wait()
		catalog.change(func() { catalog.keys = nil })
		time.Sleep(RevocationWait)
		expect(secret, Read, problem.Unauthenticated)
	})
}

func TestReadsAreSharedPacedAndStopWhenIdle(t *testing.T) {
	onFakeClock(t, func(t *testing.T, catalog *fakeCatalog, expect func(string, Operation, problem.Code)) {
		secret := catalog.mint(wire.Key_READ)
		readsDuring := func(traffic func()) (reads int) {
			catalog.change(func() { catalog.reads = 0 })
			var callers sync.WaitGroup
			for range 1000 {
				callers.Go(traffic)
				time.Sleep(3 * time.Millisecond)
			}
			callers.Wait()
			catalog.change(func() { reads = catalog.reads })
			return reads
		}
		if reads := readsDuring(func() { expect(secret, Read, "") }); reads > 10 {
			t.Errorf("3 s of a good key cost %d reads", reads)
		}
		if reads := readsDuring(func() { expect("wrong", Read, problem.Unauthenticated) }); reads > 61 {
			t.Errorf("3 s of a wrong key cost %d reads", reads)
		}
		expect(catalog.mint(wire.Key_WRITE), Write, "")
		if reads := readsDuring(func() {}); reads > 0 {
			t.Errorf("3 idle seconds cost %d reads", reads)
		}
	})
}

func TestFailoverIsAPauseAndAnOutageFailsClosed(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, catalog *fakeCatalog, expect func(string, Operation, problem.Code)) {
		admin := catalog.mint(wire.Key_ADMIN)
		catalog.change(func() { catalog.downUntil = time.Now().Add(3 * time.Second) })
		expect(admin, Write, "")

		catalog.change(func() { catalog.downUntil = time.Now().Add(time.Hour) })
		time.Sleep(lease)
		expect(admin, Read, problem.Unavailable)
		expect(admin, Status, problem.Unavailable)
		expect(firstKey, Read, problem.Unavailable)
		expect(firstKey, Init, problem.Unavailable)
		expect(firstKey, Connect, "")
		expect(firstKey, Status, "")
		expect("", Public, "")
	})
}

func TestFirstKeyFromBeforeInitUntilRevoked(t *testing.T) {
	onFakeClock(t, func(t *testing.T, catalog *fakeCatalog, expect func(string, Operation, problem.Code)) {
		catalog.uninitialized = true
		expect(firstKey, Init, "")
		expect(firstKey, Status, "")
		expect(firstKey, Write, problem.NotInitialized)
		expect("wrong", Init, problem.Unauthenticated)
		expect("wrong", Connect, problem.NotInitialized)

		catalog.change(func() { catalog.uninitialized = false })
		expect(firstKey, Write, "")
		catalog.change(func() {
			if len(catalog.keys) != 1 {
				t.Fatalf("after its first use, the catalog has %v", catalog.keys)
			}
			catalog.keys = []*wire.Key{{Hash: catalog.keys[0].Hash, FromEnvironment: true, Revoked: true}}
		})
		time.Sleep(RevocationWait)
		expect(firstKey, Write, problem.Unauthenticated)
		catalog.change(func() { catalog.downUntil = time.Now().Add(time.Hour) })
		expect(firstKey, Status, problem.Unauthenticated)
	})
}

func TestUnlistedOperationsNeedAnAdmin(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, catalog *fakeCatalog, expect func(string, Operation, problem.Code)) {
		manager := catalog.mint(wire.Key_MANAGE_TAGS)
		for _, op := range []Operation{Unlisted, Operation(len(rules))} {
			expect("", op, problem.Unauthenticated)
			expect(manager, op, problem.Forbidden)
		}
	})
}

func TestCheckChosenKey(t *testing.T) {
	for key, ok := range map[string]bool{"0123456789abcdef": true, "0123456789abcde": false, "0123456789abcdef\n": false, "clé-0123456789abcdef": false} {
		if err := CheckChosenKey(key); (err == nil) != ok {
			t.Errorf("%q: %v", key, err)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	guard, credential := RequireKeys(&fakeCatalog{}, firstKey), credentialOf(firstKey)
	for b.Loop() {
		if _, err := guard.Check(b.Context(), credential, Write, ""); err != nil {
			b.Fatal(err)
		}
	}
}
