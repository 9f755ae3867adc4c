package links

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router"
)

const (
	entriesPerList = 256
	// everything is no lower than the id of any namespace.
	everything = math.MaxUint32
)

// startExpiry starts the day's job, if some link has been expired for a year.
func (s *Service) startExpiry(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, limits.DefaultDeadline)
	defer cancel()
	cutoff := s.options.Now().UTC().AddDate(-1, 0, 0)
	due, err := s.entries.List(bounded, allSlots, key(byExpiryKind), byExpiryKey(cutoff.UnixMilli(), ""), 1)
	if err == nil && len(due) > 0 {
		err = s.router.StartDailyJob(bounded, wire.Manage_EXPIRE_LINKS, cutoff)
	}
	if err != nil && ctx.Err() == nil {
		s.options.Logger.Warn("could not check for expired links", "error", err)
	}
}

// RunJob is the router.JobExtension that deletes expired links, and the
// accounts and claims of an erased user or a deleted namespace.
func RunJob(ctx context.Context, r *router.Router, job *wire.Job, carryOn func() error) error {
	j := jobRun{store: newStore(r), carryOn: carryOn}
	switch job.Kind {
	case wire.Job_EXPIRE_LINKS:
		return j.expire(ctx, job.CutoffUnixMs)
	case wire.Job_ERASE_USER:
		user := &UserRow{Namespace: job.NamespaceName, User: job.User}
		if err := j.removeAccount(ctx, user, everything); err != nil {
			return err
		}
		return j.withdrawClaims(ctx, user.key(claimKind), everything)
	case wire.Job_DELETE_NAMESPACE:
		// The name may be in use again by now, by a namespace with a higher id.
		return j.emptyNamespace(ctx, job.NamespaceName, job.Namespace)
	default:
		return nil
	}
}

// jobRun is one attempt at a job. It keeps no cursor, since what it has done is gone.
type jobRun struct {
	store
	carryOn func() error
}

// each visits the entries of some slots from start up to end.
func (j jobRun) each(ctx context.Context, slots place.Set, start, end []byte, visit func(*wire.Entry) error) error {
	for {
		bounded, cancel := context.WithTimeout(ctx, limits.RetryWindow)
		listed, err := j.entries.List(bounded, slots, start, end, entriesPerList)
		if cancel(); err != nil {
			return err
		}
		for _, entry := range listed {
			if err := cmp.Or(visit(entry), j.carryOn()); err != nil {
				return err
			}
		}
		if len(listed) < entriesPerList {
			return nil
		}
		start = slices.Concat(listed[len(listed)-1].Key, []byte{0})
	}
}

func (j jobRun) expire(ctx context.Context, cutoffUnixMs int64) error {
	return j.each(ctx, allSlots, key(byExpiryKind), byExpiryKey(cutoffUnixMs, ""), func(due *wire.Entry) error {
		code := indexedCode(due.Key)
		claimants := key(claimantKind, code)
		return j.each(ctx, place.SetOf([]byte{byte(slotOf(code))}), claimants, after(claimants), func(claimant *wire.Entry) error {
			parts := keyParts(claimant.Key)
			return j.withdrawIf(ctx, parts[1], parts[2], code, func(link *LinkRow, _ *ClaimRow) bool { return link.ExpiresAtUnixMs < cutoffUnixMs })
		})
	})
}

func (j jobRun) emptyNamespace(ctx context.Context, namespace string, upToID uint32) error {
	for _, prefix := range [][]byte{key(accountKind, namespace), key(linksMadeKind, namespace)} {
		err := j.each(ctx, allSlots, prefix, after(prefix), func(entry *wire.Entry) error {
			return j.removeAccount(ctx, &UserRow{Namespace: namespace, User: keyParts(entry.Key)[1]}, upToID)
		})
		if err != nil {
			return err
		}
	}
	return j.withdrawClaims(ctx, key(claimKind, namespace), upToID)
}

func (j jobRun) withdrawClaims(ctx context.Context, prefix []byte, upToID uint32) error {
	return j.each(ctx, allSlots, prefix, after(prefix), func(entry *wire.Entry) error {
		parts := keyParts(entry.Key)
		return j.withdrawIf(ctx, parts[0], parts[1], parts[2], func(_ *LinkRow, claim *ClaimRow) bool { return claim.NamespaceId <= upToID })
	})
}

func (j jobRun) withdrawIf(ctx context.Context, namespace, user, code string, wanted func(*LinkRow, *ClaimRow) bool) error {
	return j.run(ctx, func(ctx context.Context, step steps) error {
		caller, err := j.router.Pin(ctx, router.Caller{Namespace: namespace, User: user})
		if err != nil {
			return err
		}
		return j.withdraw(ctx, step(0), caller, code, func(link *LinkRow, claim *ClaimRow) (bool, error) {
			return claim != nil && wanted(link, claim), nil
		})
	})
}

// removeAccount deletes a user's account and count, unless the account is of a later namespace.
// The token goes first, since only the account leads to it.
func (s store) removeAccount(ctx context.Context, user *UserRow, upToID uint32) error {
	return s.run(ctx, func(ctx context.Context, step steps) error {
		_, err := s.update(ctx, user.slot(), step(0), [][]byte{user.key(accountKind), user.key(linksMadeKind)}, func(t *transaction) error {
			var account AccountRow
			if err := t.get(user.key(accountKind), &account); err != nil || account.NamespaceId > upToID {
				return err
			}
			for _, key := range [][]byte{user.key(accountKind), user.key(linksMadeKind)} {
				if t.has(key) {
					t.set(key, nil)
				}
			}
			if account.Email == "" {
				return nil
			}
			t.set(key(emailKind, user.Namespace, strings.ToLower(account.Email)), nil)
			return s.unbindToken(ctx, step(1), user, account.TokenHash)
		})
		return err
	})
}

func (s store) unbindToken(ctx context.Context, at step, user *UserRow, hash []byte) error {
	_, err := s.update(ctx, place.Key(hash), at, [][]byte{tokenKey(hash)}, func(t *transaction) error {
		var owner UserRow
		err := t.get(tokenKey(hash), &owner)
		if owner.is(user) {
			t.set(tokenKey(hash), nil)
		}
		return err
	})
	return err
}
