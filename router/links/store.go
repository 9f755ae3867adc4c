package links

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/requestid"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router"
)

// store reads and changes the rows.
type store struct {
	router   *router.Router
	entries  router.Entries
	requests *requestid.Source
}

func newStore(r *router.Router) store {
	return store{router: r, entries: r.Entries(), requests: requestid.NewSource()}
}

type row interface {
	MarshalVT() ([]byte, error)
	UnmarshalVT([]byte) error
}

func encode(r row) []byte {
	encoded, _ := r.MarshalVT() // cannot fail: every field has generated code
	return encoded
}

func decode(value []byte, into row) error {
	if err := into.UnmarshalVT(value); err != nil {
		return problem.New(problem.Internal, "a stored %T is damaged: %v", into, err)
	}
	return nil
}

// get reads one row. An absent one leaves into empty.
func (s store) get(ctx context.Context, slot place.Slot, key []byte, into row) error {
	found, err := s.entries.Read(ctx, slot, nil, key)
	if err != nil {
		return err
	}
	return decode(found.Values[0], into)
}

// step is one transaction of a request, which applies once however often the request is retried.
type step struct {
	once *wire.Once
	// caller is pinned to its namespace, or empty for the server's own work.
	caller router.Caller
}

// steps numbers the transactions of one request.
type steps func(number uint32) step

// existing pins a caller whose request must not create its namespace. It returns absent if there is none.
func (s store) existing(ctx context.Context, caller router.Caller, absent error) (router.Caller, error) {
	caller, err := s.router.Pin(ctx, caller)
	if err == nil && caller.NamespaceID == 0 {
		err = absent
	}
	return caller, err
}

// outlived reports whether a row's namespace has been deleted, given the id that its name has now.
func outlived(row interface{ GetNamespaceId() uint32 }, current uint32) bool {
	return current == 0 || row.GetNamespaceId() != 0 && row.GetNamespaceId() < current
}

// write runs a caller's request.
func (s store) write(ctx context.Context, caller router.Caller, request row, do func(context.Context, steps) error) error {
	caller, claim, err := s.router.BeginWrite(ctx, caller, request)
	if err != nil {
		return err
	}
	return s.runAs(ctx, caller, claim, do)
}

// run runs a request of the server's own.
func (s store) run(ctx context.Context, do func(context.Context, steps) error) error {
	return s.runAs(ctx, router.Caller{}, nil, do)
}

// runAs runs a request for no longer than its receipts are kept. It gets a new id unless it has one.
func (s store) runAs(ctx context.Context, caller router.Caller, claim *wire.Claim, do func(context.Context, steps) error) error {
	ctx, cancel := context.WithTimeout(ctx, limits.RetryWindow)
	defer cancel()
	request := caller.Request
	if request == nil {
		request = s.requests.Begin()
		defer s.requests.End(request)
	}
	return do(ctx, func(number uint32) step {
		return step{&wire.Once{Request: request, Claim: claim, Step: number}, caller}
	})
}

// transaction is one try at a change, which holds only if the rows that it read are unchanged.
type transaction struct {
	commit *wire.Transact
	read   map[string][]byte
}

// get decodes one of the rows that were read.
func (t *transaction) get(key []byte, into row) error { return decode(t.read[string(key)], into) }

func (t *transaction) has(key []byte) bool { return len(t.read[string(key)]) > 0 }

// set deletes the entry if the value is empty. Of two for one key, the later holds.
func (t *transaction) set(key, value []byte) {
	t.commit.Set = append(t.commit.Set, &wire.Entry{Key: key, Value: value})
}

func (t *transaction) answer(answer []byte) { t.commit.Answer = answer }

// update reads some keys of a slot, lets decide change the slot, and starts over if another
// writer came between. If the step has been done before, it only returns that answer.
func (s store) update(ctx context.Context, slot place.Slot, at step, keys [][]byte, decide func(*transaction) error) (answer []byte, err error) {
	for conflicts := 0; ; conflicts++ {
		found, err := s.entries.Read(ctx, slot, at.once, keys...)
		if err != nil || found.Applied {
			return found.GetAnswer(), err
		}
		t := &transaction{commit: &wire.Transact{Slot: uint32(slot), Once: at.once}, read: make(map[string][]byte, len(keys))}
		for i, key := range keys {
			t.read[string(key)] = found.Values[i]
			t.commit.Expect = append(t.commit.Expect, &wire.Entry{Key: key, Value: found.Values[i]})
		}
		if err := decide(t); err != nil || len(t.commit.Set) == 0 {
			return t.commit.Answer, err
		}
		result, err := s.entries.Transact(ctx, at.caller, t.commit)
		if err != nil || result.Applied {
			return result.GetAnswer(), err
		}
		if event.Sleep(ctx, rand.N(time.Millisecond<<min(conflicts, 7))) != nil {
			return nil, problem.New(problem.Overloaded, "too many requests are changing the same link or account. Nothing was written")
		}
	}
}

// changeLink stores what change makes of a link that the transaction has read, and keeps its index entries in step.
// A link with no URL is absent, and one that is left with no claim is deleted.
func (t *transaction) changeLink(code string, change func(*LinkRow)) error {
	var link LinkRow
	if err := t.get(key(linkKind, code), &link); err != nil {
		return err
	}
	for _, old := range indexKeys(code, &link) {
		t.set(old, nil)
	}
	if change(&link); len(link.Holders) == 0 {
		link.Reset()
	}
	t.set(key(linkKind, code), encode(&link))
	for _, current := range indexKeys(code, &link) {
		t.set(current, present)
	}
	return nil
}

// partlyDone turns the failure of a later step into a doubt, since an earlier one has been applied.
func partlyDone(err error) error {
	if err == nil || problem.Is(err, problem.OutcomeUnknown) {
		return err
	}
	return problem.New(problem.OutcomeUnknown, "part of the request was applied, and repeating it finishes it. The next step failed: %v", err)
}

// increment adds one to a counter. That conflicts with no writer, so only a fence makes it try again.
func (s store) increment(ctx context.Context, slot place.Slot, at step, key []byte) error {
	commit := &wire.Transact{Slot: uint32(slot), Once: at.once, Add: []*wire.Transact_Addition{{Key: key, Amount: 1}}}
	for {
		if result, err := s.entries.Transact(ctx, at.caller, commit); err != nil || result.Applied {
			return err
		}
	}
}
