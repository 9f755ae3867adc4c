package client

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

// Role is what an API key may do. Each includes the ones before it.
type Role string

// The roles.
const (
	RoleRead       Role = "read"
	RoleWrite      Role = "write"
	RoleManageTags Role = "manage-tags"
	RoleAdmin      Role = "admin"
)

// KeySpec describes a key to create.
type KeySpec struct {
	// Name says what the key is for. It need not be unique.
	Name string
	Role Role
	// Namespace is the only one that the key works in. Empty means wherever its creator's does.
	Namespace string
}

// Key describes an API key, without its secret.
type Key struct {
	ID string
	KeySpec
	CreatedAt time.Time
}

// CreateKey makes an API key, which works on every router at once. The cluster
// keeps only a hash of the secret, so it cannot be asked for again.
func (c *Client) CreateKey(ctx context.Context, spec KeySpec) (key Key, secret string, err error) {
	// The secret follows from the seed, so every retry is answered with the same one.
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // never fails
	create := &api.CreateKey{Name: spec.Name, Role: string(spec.Role), Namespace: spec.Namespace, Seed: seed[:]}
	result, err := c.do(ctx, repeatableWrite, &api.Call{Operation: &api.Call_CreateKey{CreateKey: create}})
	return keyFrom(result.GetCreatedKey().GetKey()), result.GetCreatedKey().GetSecret(), err
}

// Keys lists the live API keys, oldest first.
func (c *Client) Keys(ctx context.Context) ([]Key, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_ListKeys{ListKeys: &api.ListKeys{}}})
	return convert(result.GetKeys().GetKeys(), keyFrom), err
}

// RevokeKey returns once no router accepts the key with this id, which takes just over a second.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	_, err := c.do(ctx, repeatableWrite, &api.Call{Operation: &api.Call_RevokeKey{RevokeKey: &api.RevokeKey{Id: id}}})
	return err
}

func keyFrom(m *api.Key) Key {
	spec := KeySpec{Name: m.GetName(), Role: Role(m.GetRole()), Namespace: m.GetNamespace()}
	return Key{ID: m.GetId(), KeySpec: spec, CreatedAt: timeFrom(m.GetCreatedAtUnixMs())}
}
