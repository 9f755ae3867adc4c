package router

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/auth"
)

const keySeedBytes = 32

// CreateKey makes an API key, no wider than the grant, and returns its secret.
//
// A retry never makes a second key. One that brings the same seed gets the same
// answer. One that brings the same idempotency key is told which key it made, but
// not the secret, which nobody has kept.
func (r *Router) CreateKey(ctx context.Context, grant auth.Grant, idempotencyKey string, create *api.CreateKey) (*api.CreatedKey, error) {
	namespace, reachErr := grant.Confine(create.Namespace)
	role, roleErr := auth.ParseRole(create.Role)
	if err := cmp.Or(reachErr, roleErr, checkText("the key's name", create.Name, limits.LabelBytes),
		checkWriter(Caller{Namespace: namespace, IdempotencyKey: idempotencyKey})); err != nil {
		return nil, err
	}
	seed := create.Seed
	if len(seed) == 0 {
		seed = make([]byte, keySeedBytes)
		_, _ = rand.Read(seed) // never fails
	} else if len(seed) != keySeedBytes {
		return nil, problem.New(problem.InvalidRequest, "the seed has %d bytes; it must have %d", len(seed), keySeedBytes)
	}
	secret, key := auth.Mint(seed)
	key.Name, key.Role, key.Namespace = create.Name, role, namespace
	if idempotencyKey != "" {
		key.Id = auth.KeyID([]byte(grant.Bound + "\x00" + idempotencyKey))
	}
	stored, err := r.KeyCatalog().AddKey(ctx, key)
	switch {
	case problem.Is(err, problem.OutcomeUnknown):
		return nil, problem.New(problem.OutcomeUnknown, "%v. If key %s is listed, revoke it: nobody has its secret", err, key.Id)
	case err != nil:
		return nil, err
	case stored.Name != key.Name || stored.Role != key.Role || stored.Namespace != key.Namespace:
		return nil, problem.New(problem.IdempotencyKeyReused, "the idempotency key or seed was used before, for another key")
	case stored.Revoked:
		return nil, problem.New(problem.KeyExists, "this request already made key %s, which has since been revoked", stored.Id)
	case !bytes.Equal(stored.Hash, key.Hash):
		return nil, problem.New(problem.KeyExists, "this request already made key %s, and a secret is shown only once. If it was lost, revoke that key and make another", stored.Id)
	}
	return &api.CreatedKey{Key: describeKey(stored), Secret: secret}, nil
}

// ListKeys returns the live keys within the grant's reach, oldest first.
func (r *Router) ListKeys(ctx context.Context, grant auth.Grant) (*api.KeyList, error) {
	keys, err := r.KeyCatalog().ReadKeys(ctx)
	if err != nil {
		return nil, err
	}
	list := &api.KeyList{}
	for _, key := range keys {
		if !key.Revoked && (grant.Bound == "" || key.Namespace == grant.Bound) {
			list.Keys = append(list.Keys, describeKey(key))
		}
	}
	return list, nil
}

// RevokeKey returns once no router accepts the key. Repeating it is safe, and waits again.
func (r *Router) RevokeKey(ctx context.Context, grant auth.Grant, revoke *api.RevokeKey) error {
	// No error here repeats the id: it may be a secret, given by mistake.
	if err := checkText("the key's id", revoke.Id, limits.LabelBytes); err != nil {
		return err
	}
	change := &wire.ChangeKeys_Revoke{Id: revoke.Id, Namespace: grant.Bound}
	key, err := r.changeKeys(ctx, &wire.ChangeKeys{Change: &wire.ChangeKeys_Revoke_{Revoke: change}})
	switch {
	case err != nil:
		return err
	case key == nil:
		return problem.New(problem.NotFound, "no key has that id; the list of keys shows their ids")
	case event.Sleep(ctx, auth.RevocationWait) != nil:
		return problem.New(problem.OutcomeUnknown, "key %s is revoked, but routers may accept it for another %v", key.Id, auth.RevocationWait)
	}
	return nil
}

func describeKey(key *wire.Key) *api.Key {
	return &api.Key{Id: key.Id, Name: key.Name, Role: auth.RoleName(key.Role), Namespace: key.Namespace, CreatedAtUnixMs: key.CreatedAtUnixMs}
}
