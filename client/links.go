package client

import (
	"context"
	"iter"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

// Account is a user of short links.
type Account struct {
	UserID string
	// Email is empty for a user who has made links without an account.
	Email     string
	Blocked   bool
	LinksMade int64
}

// LinkSpec describes a link to create.
type LinkSpec struct {
	// UserID is an account's id. Empty means the client's user, or the owner of its token.
	UserID string
	URL    string
	// Tags are attached to the link's item.
	Tags []string
	// AnyUser takes a user who has no account, unless they are blocked.
	AnyUser bool
}

// Link is a short link.
type Link struct {
	Code     string
	ShortURL string
	// ContentID is the id of the link's item, whose service is "link".
	ContentID string
	URL       string
	ExpiresAt time.Time
	// Clicks leaves out the fetches of known preview bots, which are BotClicks. [Client.CreateLink] sets neither.
	Clicks, BotClicks int64
}

// CreateAccount makes an account. Its token, given to [WithKey], works on its own links and nothing else.
func (c *Client) CreateAccount(ctx context.Context, email, token string, opts ...WriteOption) (Account, error) {
	create := &api.CreateAccount{Email: email, AuthToken: token}
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_CreateAccount{CreateAccount: create}}, opts)
	return accountFrom(result.GetAccount()), err
}

// Account describes a user of short links.
func (c *Client) Account(ctx context.Context, userID string) (Account, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_GetAccount{GetAccount: &api.GetAccount{UserId: userID}}})
	return accountFrom(result.GetAccount()), err
}

// SetBlocked stops a user from making links, or lets them again.
func (c *Client) SetBlocked(ctx context.Context, userID string, blocked bool) (Account, error) {
	block := &api.BlockAccount{UserId: userID, Blocked: blocked}
	result, err := c.do(ctx, write, &api.Call{Operation: &api.Call_BlockAccount{BlockAccount: block}})
	return accountFrom(result.GetAccount()), err
}

// CreateLink gives a user a claim on a URL's link, which it makes if need be, and renews the link for a year.
func (c *Client) CreateLink(ctx context.Context, spec LinkSpec, opts ...WriteOption) (Link, error) {
	create := &api.CreateLink{UserId: spec.UserID, Url: spec.URL, TagNames: spec.Tags, AnyUser: spec.AnyUser}
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_CreateLink{CreateLink: create}}, opts)
	return linkFrom(result.GetLink()), err
}

// Link describes a link, expired or not. It counts no click.
func (c *Client) Link(ctx context.Context, code string) (Link, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_GetLink{GetLink: &api.LinkCode{Code: code}}})
	return linkFrom(result.GetLink()), err
}

// DeleteLink withdraws the claim of the client's user. The link goes with its last claim.
func (c *Client) DeleteLink(ctx context.Context, code string, opts ...WriteOption) error {
	_, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_DeleteLink{DeleteLink: &api.LinkCode{Code: code}}}, opts)
	return err
}

// PopularLinks yields the namespace's links that have at least minClicks, most clicked first. An error ends it.
func (c *Client) PopularLinks(ctx context.Context, minClicks int64) iter.Seq2[Link, error] {
	return func(yield func(Link, error) bool) {
		for popular := (&api.PopularLinks{MinClicks: uint64(max(minClicks, 0))}); ; {
			result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_PopularLinks{PopularLinks: popular}})
			if err != nil {
				yield(Link{}, err)
				return
			}
			for _, link := range result.GetLinks().GetLinks() {
				if !yield(linkFrom(link), nil) {
					return
				}
			}
			if popular.Page = result.GetLinks().GetNextPage(); popular.Page == "" {
				return
			}
		}
	}
}

func accountFrom(m *api.Account) Account {
	return Account{UserID: m.GetUserId(), Email: m.GetEmail(), Blocked: m.GetBlocked(), LinksMade: int64(m.GetLinksMade())}
}

func linkFrom(m *api.Link) Link {
	return Link{
		Code: m.GetCode(), ShortURL: m.GetShortUrl(), ContentID: m.GetContentId(), URL: m.GetUrl(),
		ExpiresAt: timeFrom(m.GetExpiresAtUnixMs()), Clicks: int64(m.GetClicks()), BotClicks: int64(m.GetBotClicks()),
	}
}
