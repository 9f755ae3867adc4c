package links

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
)

// deletionsKept is how many deletions in one slot a router may miss before it must doubt all that it cached there.
const deletionsKept = 64

func noLink(code string) error {
	return problem.New(problem.NotFound, "no link has the code %s", excerpt.Quote(code))
}

// Delete withdraws the caller's claim. The link goes with its last claim.
func (s *Service) Delete(ctx context.Context, grant auth.Grant, caller router.Caller, request *api.LinkCode) error {
	user, err := actor(grant, caller, "")
	if err != nil {
		return err
	}
	code := request.Code
	if caller.User, caller.KeyOwner = user.User, grant.User; !isCode(code) {
		return noLink(code)
	}
	if caller, err = s.existing(ctx, caller, noLink(code)); err != nil {
		return err
	}
	err = s.write(ctx, caller, request, func(ctx context.Context, step steps) error {
		return s.withdraw(ctx, step(0), caller, code, func(link *LinkRow, claim *ClaimRow) (bool, error) {
			switch {
			case link.claimsIn(user.Namespace) == 0:
				return false, noLink(code)
			case claim == nil:
				return false, problem.New(problem.Forbidden, "the user %s holds no claim on the link %s", excerpt.Quote(user.User), code)
			}
			return true, nil
		})
	})
	if _, cached := s.cache.get(code); cached && err == nil {
		_ = s.learnDeletions(ctx, slotOf(code)) // failing that, the next poll does it
	}
	return err
}

// withdraw removes the claim of the pinned caller's user if wanted says so, which is given nil for no claim.
//
// The namespace's item goes before its last claim does, so that a failure between the two leaves
// the claim by which a retry finds its way. If another claim arrives meanwhile, the item is put back.
func (s store) withdraw(ctx context.Context, at step, caller router.Caller, code string, wanted func(*LinkRow, *ClaimRow) (bool, error)) error {
	user := &UserRow{Namespace: namespaceOf(caller), User: caller.User}
	caller.User = "" // the tags of an item that is put back are not this user's
	var removed *api.Item
	_, err := s.update(ctx, slotOf(code), at, [][]byte{key(linkKind, code), user.claimKey(code), key(deletionsKind)}, func(t *transaction) error {
		link, claim, err := t.getClaim(user, code)
		if err != nil {
			return err
		}
		proceed, refusal := wanted(link, claim)
		claims := link.claimsIn(user.Namespace)
		switch last := proceed && claims == 1; {
		case last && removed == nil:
			removed, err = s.removeItem(ctx, caller, code)
		case !last && claims > 0 && removed != nil:
			err = s.putItem(ctx, caller, code, link.Url, tagNames(removed))
			removed = nil
		}
		if err != nil || !proceed {
			return cmp.Or(err, refusal)
		}
		t.set(user.claimKey(code), nil)
		t.set(user.claimantKey(code), nil)
		if claims == 1 && len(link.Holders) == 1 {
			if err := t.noteDeletion(code); err != nil {
				return err
			}
		}
		return t.changeLink(code, func(link *LinkRow) { link.countClaims(user.Namespace, -1) })
	})
	if removed != nil && !problem.Is(err, problem.NotFound) {
		return partlyDone(err)
	}
	return err
}

func (t *transaction) getClaim(user *UserRow, code string) (link *LinkRow, claim *ClaimRow, err error) {
	link = &LinkRow{}
	if err = t.get(key(linkKind, code), link); err == nil && t.has(user.claimKey(code)) {
		claim = &ClaimRow{}
		err = t.get(user.claimKey(code), claim)
	}
	return link, claim, err
}

// removeItem returns the item as it was, or nil if there was none.
func (s store) removeItem(ctx context.Context, caller router.Caller, code string) (*api.Item, error) {
	if caller.NamespaceID == 0 {
		return nil, nil
	}
	for {
		item, err := s.router.GetItem(ctx, caller, &api.GetItem{ContentId: contentID(code)})
		if !item.GetExists() {
			return nil, err
		}
		_, err = s.router.WriteItem(ctx, itemCaller(caller), &api.ItemWrite{ContentId: item.ContentId, Delete: true, IfVersion: &item.Version})
		if err == nil {
			return item, nil
		} else if !problem.Is(err, problem.VersionConflict) {
			return nil, err
		}
	}
}

func tagNames(item *api.Item) (names []string) {
	for _, tag := range item.Tags() {
		names = append(names, tag.Name)
	}
	return names
}

func (t *transaction) noteDeletion(code string) error {
	var deletions DeletionsRow
	err := t.get(key(deletionsKind), &deletions)
	deletions.Count++
	deletions.Codes = append(deletions.Codes[max(0, len(deletions.Codes)+1-deletionsKept):], code)
	t.set(key(deletionsKind), encode(&deletions))
	t.set(key(deletionCountKind), binary.AppendUvarint(nil, deletions.Count))
	return err
}
