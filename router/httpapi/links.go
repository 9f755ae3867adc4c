package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router/auth"
)

// linkRoutes are those of short links, if the server has them.
func (s *server) linkRoutes() []route {
	if s.links == nil {
		return nil
	}
	create := jsonRoute(auth.WriteLink, "POST", "/createTinyUrl", "Create link action", s.createLinkAction)
	popular := jsonRoute(auth.Read, "GET", "/popularURLs", "List popular links", s.popularLinks)
	create.lenient, popular.lenient = true, true
	return []route{
		s.redirectRoute(), create, popular,
		jsonRoute(auth.WriteLink, "POST", "/v1/links", "Create link", s.createLink, http.StatusCreated),
		jsonRoute(auth.ReadLink, "GET", "/v1/links/{code}", "Get link", s.getLink),
		jsonRoute(auth.WriteLink, "DELETE", "/v1/links/{code}", "Delete link", s.deleteLink, http.StatusNoContent),
		jsonRoute(auth.Write, "POST", "/v1/accounts", "Create account", s.createAccount, http.StatusCreated),
		jsonRoute(auth.ManageAccounts, "GET", "/v1/accounts/{user}", "Get account", s.getAccount),
		jsonRoute(auth.ManageAccounts, "PATCH", "/v1/accounts/{user}", "Block or unblock account", s.blockAccount),
	}
}

type account struct {
	UserID    string `json:"user_id"`
	Email     string `json:"email" doc:"Empty for a user who has no account."`
	Blocked   bool   `json:"blocked"`
	LinksMade uint64 `json:"links_made"`
}

func accountOf(m *api.Account, err error) (account, error) {
	return account{UserID: m.GetUserId(), Email: m.GetEmail(), Blocked: m.GetBlocked(), LinksMade: m.GetLinksMade()}, err
}

type createAccountInput struct {
	Email     *string `json:"email"`
	AuthToken *string `json:"auth_token" doc:"Works as a key for the account's own links. Only its hash is kept."`
}

func (s *server) createAccount(ctx context.Context, c *call, in *createAccountInput) (account, error) {
	return accountOf(s.links.CreateAccount(ctx, c.caller, &api.CreateAccount{Email: *in.Email, AuthToken: *in.AuthToken}))
}

func (s *server) getAccount(ctx context.Context, c *call, _ *noInput) (account, error) {
	return accountOf(s.links.GetAccount(ctx, c.caller, &api.GetAccount{UserId: c.subject}))
}

type blockAccountInput struct {
	Blocked *bool `json:"blocked"`
}

func (s *server) blockAccount(ctx context.Context, c *call, in *blockAccountInput) (account, error) {
	return accountOf(s.links.BlockAccount(ctx, c.caller, &api.BlockAccount{UserId: c.subject, Blocked: *in.Blocked}))
}

type createdLink struct {
	Code      string    `json:"code"`
	ShortURL  string    `json:"short_url"`
	ContentID string    `json:"content_id" doc:"The link's item, for tagging."`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

func createdLinkOf(m *api.Link) createdLink {
	return createdLink{Code: m.GetCode(), ShortURL: m.GetShortUrl(), ContentID: m.GetContentId(), URL: m.GetUrl(), ExpiresAt: timeOf(m.GetExpiresAtUnixMs())}
}

type createLinkInput struct {
	UserID   identifier `json:"user_id,omitzero" doc:"An account's id; if absent, the Tagshard-User or the token's own."`
	URL      *string    `json:"url"`
	TagNames []string   `json:"tag_names,omitzero"`
}

func (s *server) createLink(ctx context.Context, c *call, in *createLinkInput) (createdLink, error) {
	m, err := s.links.Create(ctx, c.grant, c.caller, &api.CreateLink{UserId: string(in.UserID), Url: *in.URL, TagNames: in.TagNames})
	return createdLinkOf(m), err
}

type link struct {
	createdLink
	Clicks    uint64 `json:"clicks"`
	BotClicks uint64 `json:"bot_clicks" doc:"Fetches by known preview bots, which clicks leaves out."`
}

func (s *server) getLink(ctx context.Context, c *call, _ *noInput) (link, error) {
	m, err := s.links.Get(ctx, c.grant, &api.LinkCode{Code: c.subject})
	return link{createdLink: createdLinkOf(m), Clicks: m.GetClicks(), BotClicks: m.GetBotClicks()}, err
}

func (s *server) deleteLink(ctx context.Context, c *call, _ *noInput) (noContent, error) {
	return noContent{}, s.links.Delete(ctx, c.grant, c.caller, &api.LinkCode{Code: c.subject})
}

// createLinkRequest has no field for the timestamp that callers send, since expiry goes by the server's clock.
type createLinkRequest struct {
	UserID         identifier `json:"userId,omitzero" doc:"Any user who is not blocked."`
	BigURL         *string    `json:"bigURL"`
	IdempotencyKey string     `json:"idempotencyKey,omitzero"`
}

type createLinkResponse struct {
	Message string `json:"message" enum:"success"`
	Result  string `json:"result" doc:"The short URL."`
}

func (s *server) createLinkAction(ctx context.Context, c *call, in *createLinkRequest) (createLinkResponse, error) {
	m, err := s.links.Create(ctx, c.grant, c.actor(in.UserID, in.IdempotencyKey), &api.CreateLink{Url: *in.BigURL, AnyUser: true})
	return createLinkResponse{Message: "success", Result: m.GetShortUrl()}, err
}

type popularLinksInput struct {
	MinHitCount uint64 `json:"minHitCount,omitzero" doc:"Inclusive."`
	Limit       int64  `json:"limit,omitzero" doc:"1,000 by default, and at most."`
	Page        string `json:"page,omitzero" doc:"As in the Link header, which every page but the last has."`
}

type popularLink struct {
	URL  string `json:"url" doc:"The target."`
	Hits uint64 `json:"hits"`
	Code string `json:"code"`
}

func (s *server) popularLinks(ctx context.Context, c *call, in *popularLinksInput) ([]popularLink, error) {
	page, err := s.links.Popular(ctx, c.caller, &api.PopularLinks{MinClicks: in.MinHitCount, Limit: in.Limit, Page: in.Page})
	if page.GetNextPage() != "" {
		next := url.Values{"minHitCount": {strconv.FormatUint(in.MinHitCount, 10)}, "page": {page.NextPage}}
		if in.Limit != 0 {
			next.Set("limit", strconv.FormatInt(in.Limit, 10))
		}
		c.w.Header().Set("Link", "</popularURLs?"+next.Encode()+`>; rel="next"`)
	}
	return convert(page.GetLinks(), func(m *api.Link) popularLink { return popularLink{URL: m.Url, Hits: m.Clicks, Code: m.Code} }), err
}
