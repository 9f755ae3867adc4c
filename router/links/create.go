package links

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/links/target"
)

// itemService is the service of every link's item.
const itemService = "link"

// The steps of a creation.
const (
	stepClaim = iota
	stepCount
	stepBlock
)

var errCollision = errors.New("the code holds another URL")

// Create gives a user a claim on a URL's link, which it makes if need be, and renews the link for a year.
func (s *Service) Create(ctx context.Context, grant auth.Grant, caller router.Caller, create *api.CreateLink) (*api.Link, error) {
	user, err := actor(grant, caller, create.UserId)
	if err != nil {
		return nil, err
	}
	destination, err := target.Check(create.Url)
	if err != nil {
		return nil, err
	}
	caller.User, caller.KeyOwner = user.User, grant.User
	if !create.AnyUser || grant.User != "" {
		if caller, err = s.existing(ctx, caller, noAccount(user)); err != nil {
			return nil, err
		}
	}
	var made ClaimReceipt
	err = s.write(ctx, caller, create, func(ctx context.Context, step steps) error {
		admit := func() error { return s.admit(ctx, step(stepBlock), user, create, destination) }
		err := errCollision
		for collisions := 0; errors.Is(err, errCollision); collisions++ {
			err = s.claim(ctx, step(stepClaim), create, codeFor(create.Url, user.User, collisions), admit, &made)
		}
		if err != nil || made.Renewed {
			return err
		}
		return partlyDone(s.increment(ctx, user.slot(), step(stepCount), user.key(linksMadeKind)))
	})
	if err != nil {
		return nil, err
	}
	return s.describe(made.Code, &LinkRow{Url: create.Url, ExpiresAtUnixMs: made.ExpiresAtUnixMs}), nil
}

// actor returns the user that a request acts as: the one that it names, or else the caller's, or the token's.
func actor(grant auth.Grant, caller router.Caller, named string) (*UserRow, error) {
	user, err := grant.ActAs(cmp.Or(named, caller.User))
	if err != nil {
		return nil, err
	}
	return userIn(caller, user)
}

// admit refuses a user who is unknown or blocked, and blocks one whose URL is listed.
func (s *Service) admit(ctx context.Context, block step, user *UserRow, create *api.CreateLink, destination target.Place) error {
	var account AccountRow
	err := s.get(ctx, user.slot(), user.key(accountKind), &account)
	if outlived(&account, block.caller.NamespaceID) {
		account.Reset()
	}
	switch {
	case err != nil:
		return err
	case account.Email == "" && !create.AnyUser:
		return noAccount(user)
	case account.Blocked:
		return problem.New(problem.UserBlocked, "the user %s is blocked from making links, until an admin clears that", excerpt.Quote(user.User))
	case s.options.Blocklist.Current().Blocks(destination):
		return cmp.Or(s.setBlocked(ctx, block, user, true),
			error(problem.New(problem.URLBlocked, "the URL is on a blocklist, and the user %s is now blocked", excerpt.Quote(user.User))))
	}
	return nil
}

// claim commits a claim on one code. All that may refuse it, the item's write included, comes
// before the commit and inside the transaction: a replay then skips it, and a conflict with a
// withdrawal, which may have deleted the item, repeats it.
func (s *Service) claim(ctx context.Context, at step, create *api.CreateLink, code string, admit func() error, made *ClaimReceipt) error {
	caller := at.caller
	user, wroteItem := &UserRow{Namespace: namespaceOf(caller), User: caller.User}, false
	answer, err := s.update(ctx, slotOf(code), at, [][]byte{key(linkKind, code), user.claimKey(code)}, func(t *transaction) error {
		var link LinkRow
		if err := t.get(key(linkKind, code), &link); err != nil {
			return err
		}
		if link.Url != "" && link.Url != create.Url {
			return errCollision
		}
		if err := admit(); err != nil {
			return err
		}
		if err := s.putItem(ctx, caller, code, create.Url, create.TagNames); err != nil {
			return err
		}
		wroteItem = true
		receipt := &ClaimReceipt{
			Code: code, Renewed: t.has(user.claimKey(code)),
			ExpiresAtUnixMs: max(link.ExpiresAtUnixMs, s.options.Now().UTC().AddDate(1, 0, 0).UnixMilli()),
		}
		t.answer(encode(receipt))
		t.set(user.claimKey(code), encode(&ClaimRow{NamespaceId: caller.NamespaceID}))
		t.set(user.claimantKey(code), present)
		return t.changeLink(code, func(link *LinkRow) {
			if link.Url, link.ExpiresAtUnixMs = create.Url, receipt.ExpiresAtUnixMs; !receipt.Renewed {
				link.countClaims(user.Namespace, +1)
			}
		})
	})
	switch {
	case err == nil:
		return decode(answer, made)
	case wroteItem && !errors.Is(err, errCollision):
		return partlyDone(err)
	default:
		return err
	}
}

// itemCaller leaves out the request's id and key, which belong to the link's own steps.
func itemCaller(caller router.Caller) router.Caller {
	return router.Caller{Namespace: caller.Namespace, NamespaceID: caller.NamespaceID, User: caller.User, Session: caller.Session}
}

func (s store) putItem(ctx context.Context, caller router.Caller, code, url string, tagNames []string) error {
	_, err := s.router.WriteItem(ctx, itemCaller(caller), &api.ItemWrite{
		ContentId: contentID(code), Create: true, Service: new(itemService), Snippet: &url, Add: tagNames,
	})
	return err
}

func (l *LinkRow) holder(namespace string) int {
	return slices.IndexFunc(l.Holders, func(h *LinkRow_Holder) bool { return h.Namespace == namespace })
}

// claimsIn returns how many users of a namespace hold a claim.
func (l *LinkRow) claimsIn(namespace string) uint64 {
	if i := l.holder(namespace); i >= 0 {
		return l.Holders[i].Claims
	}
	return 0
}

func (l *LinkRow) countClaims(namespace string, change int64) {
	claims := int64(l.claimsIn(namespace)) + change
	if i := l.holder(namespace); i >= 0 {
		l.Holders = slices.Delete(l.Holders, i, i+1)
	}
	if claims > 0 {
		l.Holders = append(l.Holders, &LinkRow_Holder{Namespace: namespace, Claims: uint64(claims)})
	}
}
