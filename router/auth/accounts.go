package auth

import (
	"cmp"
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
)

// explainWait is how long a refusal waits to learn whether the key was an account's token.
const explainWait = time.Second

// Accounts is where the tokens of short links' owners are stored.
type Accounts interface {
	// FindToken returns the account whose token has a SHA-256 hash. The user is empty if there is none.
	FindToken(ctx context.Context, hash []byte) (namespace, user string, err error)
}

// AllowAccounts lets an account's token work on its own links. Call it before the first Check.
func (g *Guard) AllowAccounts(accounts Accounts) { g.accounts = accounts }

// findAccount returns the grant of an account's token, or else one with no user. Tokens are
// not cached, so an erased account's stops at once. A key that the cache knows costs no read.
func (g *Guard) findAccount(ctx context.Context, credential Credential) (Grant, error) {
	if g.accounts == nil || !credential.given || credential == g.adminKey || g.keys.latest.Load().live[credential.hash] != nil {
		return Grant{}, nil
	}
	namespace, user, err := g.accounts.FindToken(ctx, credential.hash[:])
	return Grant{Namespace: namespace, Bound: namespace, User: user}, err
}

// checkUnknownKey decides a request whose credential is no API key, for an operation that is not about a link.
func (g *Guard) checkUnknownKey(ctx context.Context, credential Credential, op Operation) (Grant, error) {
	ctx, cancel := context.WithTimeout(ctx, explainWait)
	defer cancel()
	switch grant, err := g.findAccount(ctx, credential); {
	case op == Connect && (err != nil || grant.User != ""): // each call on the stream is checked again
		return grant, err
	case grant.User != "":
		return Grant{}, problem.New(problem.Forbidden, "an account's token works only on its own links; %s needs an API key", op.rule().doing)
	default:
		return Grant{}, errWrongKey
	}
}

// ActAs returns the user that naming this one comes to, or refuses any but a token's own.
func (g Grant) ActAs(user string) (string, error) {
	if g.User != "" && user != "" && user != g.User {
		return "", problem.New(problem.Forbidden, "the token is not that of the user %s", excerpt.Quote(user))
	}
	return cmp.Or(user, g.User), nil
}
