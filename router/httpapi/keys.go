package httpapi

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

type apiKey struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      string    `json:"role" enum:"read,write,manage-tags,admin"`
	Namespace string    `json:"namespace" doc:"The only one that the key works in, or empty for all."`
	CreatedAt time.Time `json:"created_at"`
	Secret    string    `json:"key,omitzero" doc:"The secret. Only the answer to the key's creation has it."`
}

func keyOf(m *api.Key) apiKey {
	return apiKey{ID: m.GetId(), Name: m.GetName(), Role: m.GetRole(), Namespace: m.GetNamespace(), CreatedAt: timeOf(m.GetCreatedAtUnixMs())}
}

type createKeyInput struct {
	Role      *string `json:"role" enum:"read,write,manage-tags,admin"`
	Name      string  `json:"name,omitzero" doc:"What the key is for."`
	Namespace string  `json:"namespace,omitzero" doc:"Binds the key to this namespace."`
}

func (s *server) createKey(ctx context.Context, c *call, in *createKeyInput) (apiKey, error) {
	c.w.Header().Set("Cache-Control", "no-store")
	created, err := s.router.CreateKey(ctx, c.grant, c.caller.IdempotencyKey, &api.CreateKey{Name: in.Name, Role: *in.Role, Namespace: in.Namespace})
	key := keyOf(created.GetKey())
	key.Secret = created.GetSecret()
	return key, err
}

type keyList struct {
	Keys []apiKey `json:"keys" doc:"The live keys, oldest first."`
}

func (s *server) listKeys(ctx context.Context, c *call, _ *noInput) (keyList, error) {
	list, err := s.router.ListKeys(ctx, c.grant)
	return keyList{Keys: convert(list.GetKeys(), keyOf)}, err
}

func (s *server) revokeKey(ctx context.Context, c *call, _ *noInput) (noContent, error) {
	return noContent{}, s.router.RevokeKey(ctx, c.grant, &api.RevokeKey{Id: c.subject})
}
