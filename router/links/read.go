package links

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
)

// cursorBytes is the end of an entry by clicks: the clicks, then the code.
const cursorBytes = 8 + codeLength

func (s *Service) describe(code string, link *LinkRow) *api.Link {
	return &api.Link{
		Code: code, ShortUrl: s.options.PublicURL + "/s/" + code, ContentId: contentID(code),
		Url: link.Url, ExpiresAtUnixMs: link.ExpiresAtUnixMs, Clicks: link.Clicks, BotClicks: link.BotClicks,
	}
}

// Get describes a link, expired or not. A key that is bound to a namespace sees
// only the links claimed there, and an account's token only that user's.
func (s *Service) Get(ctx context.Context, grant auth.Grant, request *api.LinkCode) (*api.Link, error) {
	code, user := request.Code, &UserRow{Namespace: grant.Bound, User: grant.User}
	if !isCode(code) {
		return nil, noLink(code)
	}
	found, err := s.entries.Read(ctx, slotOf(code), nil, key(linkKind, code), user.claimKey(code))
	if err != nil {
		return nil, err
	}
	var link LinkRow
	if err := decode(found.Values[0], &link); err != nil {
		return nil, err
	}
	if link.Url == "" || grant.Bound != "" && link.claimsIn(grant.Bound) == 0 || grant.User != "" && len(found.Values[1]) == 0 {
		return nil, noLink(code)
	}
	return s.describe(code, &link), nil
}

// Popular returns a page of the links claimed in the caller's namespace, most clicked first.
// It leaves out those that do not redirect, so a page may be short and yet not the last.
func (s *Service) Popular(ctx context.Context, caller router.Caller, popular *api.PopularLinks) (*api.Links, error) {
	limit := int(popular.Limit)
	switch {
	case popular.Limit < 0 || popular.Limit > limits.PageSize:
		return nil, problem.New(problem.LimitExceeded, "limit is %d; a page holds from 1 to %d", popular.Limit, limits.PageSize)
	case limit == 0:
		limit = limits.PageSize
	}
	cursors, err := s.router.Cursors(ctx, "popular links", namespaceOf(caller))
	if err != nil {
		return nil, err
	}
	cursor, err := cursors.Parse(popular.Page, cursorBytes)
	if err != nil {
		return nil, err
	}
	prefix := key(byClicksKind, namespaceOf(caller))
	listed, err := s.entries.List(ctx, allSlots, slices.Concat(prefix, cursor), after(byClicksKey(namespaceOf(caller), popular.MinClicks, "")), limit+1)
	if err != nil {
		return nil, err
	}
	page := &api.Links{}
	if len(listed) > limit {
		listed, page.NextPage = listed[:limit], cursors.Encode(listed[limit].Key[len(prefix):])
	}
	slots, keys := make([]byte, len(listed)), make([][]byte, len(listed))
	for i, entry := range listed {
		code := indexedCode(entry.Key)
		slots[i], keys[i] = byte(slotOf(code)), key(linkKind, code)
	}
	values, err := s.entries.ReadPairs(ctx, slots, keys)
	if err != nil {
		return nil, err
	}
	for i, entry := range listed {
		var link LinkRow
		if err := decode(values[i], &link); err != nil {
			return nil, err
		}
		if link.Url != "" && !s.expired(link.ExpiresAtUnixMs) && !blocks(s.options.Blocklist.Current(), link.Url) {
			link.Clicks = ^binary.BigEndian.Uint64(entry.Key[len(prefix):]) // as it was ranked
			page.Links = append(page.Links, s.describe(indexedCode(entry.Key), &link))
		}
	}
	return page, nil
}
