package catalog

import (
	"bytes"
	"slices"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// MaxKeys bounds each of three kinds of key, so that all fit one row, which routers
// read whole. Keys from the environment have room of their own: a full table must
// not block the recovery from losing every admin key.
const MaxKeys = 1000

type keyKind int

const (
	liveKey        keyKind = iota
	environmentKey         // live or revoked; a process would add a forgotten one again
	revokedKey             // the latest are kept, so that a late retry cannot bring one back
)

func kindOf(key *wire.Key) keyKind {
	switch {
	case key.FromEnvironment:
		return environmentKey
	case key.Revoked:
		return revokedKey
	default:
		return liveKey
	}
}

// keyTable is in order of creation, except that a key moves to the end when revoked.
type keyTable []*wire.Key

func (c *Catalog) keyTable(from reader) keyTable {
	var stored wire.Keys
	rows.Must(stored.UnmarshalVTUnsafe(from.Get(c.key(apiKeyRow))))
	return stored.Keys
}

func (c *Catalog) changeKeys(batch rows.Batch, change *wire.ChangeKeys) (*wire.Reply, error) {
	table := c.keyTable(batch)
	var changed *wire.Key
	switch op := change.Change.(type) {
	case *wire.ChangeKeys_Add:
		changed = table.add(op.Add)
	case *wire.ChangeKeys_Revoke_:
		changed = table.revoke(op.Revoke)
	default:
		return nil, wire.Refuse(wire.Refusal_REJECTED, "the catalog has no command %T", op)
	}
	if changed == nil {
		return &wire.Reply{}, nil
	}
	batch.Set(c.key(apiKeyRow), encode(&wire.Keys{Keys: table}))
	return &wire.Reply{Keys: &wire.Keys{Keys: []*wire.Key{changed}}}, nil
}

func (t *keyTable) add(key *wire.Key) *wire.Key {
	hasRoom := t.count(kindOf(key)) < MaxKeys
	for _, stored := range *t {
		if stored.Id == key.Id || bytes.Equal(stored.Hash, key.Hash) {
			stored.FromEnvironment = stored.FromEnvironment || key.FromEnvironment && hasRoom
			return stored
		}
	}
	if !hasRoom {
		return nil
	}
	*t = append(*t, key)
	return key
}

func (t *keyTable) revoke(revoke *wire.ChangeKeys_Revoke) *wire.Key {
	i := slices.IndexFunc(*t, func(key *wire.Key) bool {
		return key.Id == revoke.Id && (revoke.Namespace == "" || key.Namespace == revoke.Namespace)
	})
	if i < 0 {
		return nil
	}
	key := (*t)[i]
	key.Revoked = true
	*t = append(slices.Delete(*t, i, i+1), key)
	if t.count(revokedKey) > MaxKeys {
		oldest := slices.IndexFunc(*t, isRevokedKey)
		*t = slices.Delete(*t, oldest, oldest+1)
	}
	return key
}

func isRevokedKey(key *wire.Key) bool { return kindOf(key) == revokedKey }

func (t keyTable) count(kind keyKind) (n int) {
	for _, key := range t {
		if kindOf(key) == kind {
			n++
		}
	}
	return n
}

// Keys returns the live API keys, oldest first, and the revoked ones that came from an environment.
func (c *Catalog) Keys() *wire.Keys {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	return &wire.Keys{Keys: slices.DeleteFunc(c.keyTable(c.Space), isRevokedKey)}
}
