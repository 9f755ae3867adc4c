// Package auth decides who may do what, for every face of a router.
//
// Invariants:
//   - One table gives each operation's rule. An operation that is not in it needs
//     an admin key for the whole cluster, so nothing is left open by omission.
//   - A request is judged by keys read from the catalog less than a lease before it
//     arrived. So once [RevocationWait] has passed, no router accepts a revoked key.
//   - If no such keys can be had, the request is refused as unavailable. The exceptions
//     are this process's own admin key, asking for the cluster's status, and its metrics key.
//   - Only hashes of secrets are kept, and no error repeats what a client sent as its key.
package auth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	// foundingWait is how long a request waits for news of an init. A node that has
	// just lost its data may hear of none but itself at first.
	foundingWait = 750 * time.Millisecond
	// statusWait is how long the process's admin key waits for the catalog before it sees the status anyway.
	statusWait = time.Second
)

var (
	errNoKey    = problem.New(problem.Unauthenticated, `this server needs an API key, sent as "Authorization: Bearer KEY"`)
	errWrongKey = problem.New(problem.Unauthenticated, "the API key is unknown, or has been revoked")
	errEarlyKey = problem.New(problem.Unauthenticated, "the cluster is not initialized, so only this server's TAGSHARD_ADMIN_KEY is accepted")
)

// Catalog is where keys are stored. Its errors are problems.
type Catalog interface {
	// CheckInitialized fails as problem.NotInitialized if nodes are up, and none belongs to a cluster.
	CheckInitialized(ctx context.Context) error
	// ReadKeys returns the live keys, and the revoked ones that came from an environment, as of a moment during the call.
	ReadKeys(ctx context.Context) ([]*wire.Key, error)
	// AddKey stores a key unless it has been stored before, and returns it as it now is.
	AddKey(ctx context.Context, key *wire.Key) (*wire.Key, error)
}

// Guard stands before one server's operations. It is safe for concurrent use,
// and does nothing between requests, so it needs no closing.
type Guard struct {
	catalog    Catalog
	keys       *keyCache // nil in open mode
	adminKey   Credential
	metricsKey Credential
	accounts   Accounts
}

// Open returns the guard of a server that ignores keys.
func Open(catalog Catalog) *Guard { return &Guard{catalog: catalog} }

// RequireKeys returns the guard of a server that needs them. The first admin key may be empty.
func RequireKeys(catalog Catalog, adminKey string) *Guard {
	g := &Guard{catalog: catalog, adminKey: credentialOf(adminKey)}
	g.keys = newKeyCache(catalog, g.adminKey)
	return g
}

// AllowMetrics lets a key read metrics, and do nothing else. The catalog is not asked, so
// monitoring works before init and without a majority. Call it before the first Check.
func (g *Guard) AllowMetrics(key string) { g.metricsKey = credentialOf(key) }

// IsOpen reports whether the guard ignores keys.
func (g *Guard) IsOpen() bool { return g.keys == nil }

// Grant is what a request that passed may reach.
type Grant struct {
	// Namespace is the one to work in: as asked for, or else the key's own.
	Namespace string
	// Bound is the namespace that the key is confined to, or empty.
	Bound string
	// User is the account whose token the request brought, or empty for an API key.
	User string
}

// Check decides whether a request may go ahead. It waits, within ctx, only if
// the lease has run out, the key is not in the cache, or the cluster is not initialized.
func (g *Guard) Check(ctx context.Context, credential Credential, op Operation, namespace string) (Grant, error) {
	rule := op.rule()
	if rule.public || op == Metrics && credential.given && credential == g.metricsKey {
		return Grant{}, nil
	}
	if g.IsOpen() {
		if rule.beforeInit {
			return Grant{Namespace: namespace}, nil
		}
		return Grant{Namespace: namespace}, g.awaitInit(ctx)
	}
	if rule.ownLinks { // first, since only a fresh read of the catalog can rule a key out
		if grant, err := g.findAccount(ctx, credential); err != nil {
			return Grant{}, err
		} else if grant.User != "" {
			_, err = grant.Confine(namespace)
			return grant, err
		}
	}
	key, err := g.authenticate(ctx, credential, op)
	switch {
	case errors.Is(err, errWrongKey) && !rule.ownLinks:
		return g.checkUnknownKey(ctx, credential, op)
	case err != nil:
		return Grant{}, err
	case key.Role < rule.role:
		return Grant{}, problem.New(problem.Forbidden, "key %s has the role %s; %s needs %s", key.Id, RoleName(key.Role), rule.doing, RoleName(rule.role))
	case key.Namespace == "":
		return Grant{Namespace: namespace}, nil
	case rule.clusterWide:
		return Grant{}, problem.New(problem.Forbidden, "key %s is bound to the namespace %q; %s needs a key for the whole cluster", key.Id, key.Namespace, rule.doing)
	}
	grant := Grant{Namespace: key.Namespace, Bound: key.Namespace}
	_, err = grant.Confine(namespace)
	return grant, err
}

// Confine returns the namespace that naming this one comes to, or refuses one out of reach.
func (g Grant) Confine(namespace string) (string, error) {
	if g.Bound != "" && namespace != "" && namespace != g.Bound {
		return "", problem.New(problem.Forbidden, "the key is bound to the namespace %q, not %s", g.Bound, excerpt.Quote(namespace))
	}
	return cmp.Or(namespace, g.Bound), nil
}

func (g *Guard) authenticate(ctx context.Context, credential Credential, op Operation) (*wire.Key, error) {
	if !credential.given {
		return nil, errNoKey
	}
	if credential == g.adminKey && op.rule().beforeInit {
		return g.authenticateOperator(ctx, op)
	}
	key, err := g.keys.find(ctx, credential)
	if !problem.Is(err, problem.NotInitialized) {
		return key, err
	}
	switch err := g.awaitInit(ctx); {
	case err == nil:
		return g.keys.find(ctx, credential)
	case credential == g.adminKey:
		return nil, err
	case op == Init || op == Status:
		return nil, errEarlyKey
	default:
		return nil, problem.New(problem.NotInitialized, "%v. Until then only this server's TAGSHARD_ADMIN_KEY is accepted", err)
	}
}

// authenticateOperator lets the process's admin key through when there is no catalog to ask.
func (g *Guard) authenticateOperator(ctx context.Context, op Operation) (*wire.Key, error) {
	switch op {
	case Connect: // each call on the stream is checked again
		return g.keys.lastKnownAdminKey()
	case Status:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, statusWait)
		defer cancel()
	}
	key, err := g.keys.find(ctx, g.adminKey)
	if problem.Is(err, problem.NotInitialized) || op == Status && problem.Is(err, problem.Unavailable) {
		return g.keys.lastKnownAdminKey()
	}
	return key, err
}

// awaitInit fails only as problem.NotInitialized. With any other trouble, the operation will wait for itself.
func (g *Guard) awaitInit(ctx context.Context) error {
	const tries = 10
	for try := 0; ; try++ {
		err := g.catalog.CheckInitialized(ctx)
		if !problem.Is(err, problem.NotInitialized) {
			return nil
		}
		if try == tries || event.Sleep(ctx, foundingWait/tries) != nil {
			return err
		}
	}
}

// StoreAdminKey makes the process's admin key work on every router. Call it after an init.
func (g *Guard) StoreAdminKey(ctx context.Context) error {
	if !g.adminKey.given {
		return nil
	}
	if _, err := g.catalog.AddKey(ctx, g.adminKey.asAdminKey()); err != nil {
		return problem.New(problem.OutcomeUnknown, "the cluster is initialized, but the admin key will be stored only when it is next used here: %v", err)
	}
	return nil
}
