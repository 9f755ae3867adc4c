package catalog

import (
	"fmt"
	"testing"

	"github.com/tagshard/tagshard/internal/wire"
)

func testKey(id any) *wire.Key { return &wire.Key{Id: fmt.Sprint(id), Hash: fmt.Append(nil, id)} }

func TestKeyTableIsBoundedAndRemembersRevocations(t *testing.T) {
	var table keyTable
	for i := range MaxKeys {
		table.add(testKey(i))
	}
	if table.add(testKey("one too many")) != nil || table.add(testKey(7)) != table[7] {
		t.Error("a full table must refuse a new key, and answer a retry")
	}
	recovery := testKey("recovery")
	recovery.FromEnvironment = true
	if table.add(recovery) == nil {
		t.Fatal("a full table refused a key from the environment")
	}
	if table.revoke(&wire.ChangeKeys_Revoke{Id: "recovery", Namespace: "tenant"}) != nil {
		t.Error("revoked a key from outside its namespace")
	}
	table.revoke(&wire.ChangeKeys_Revoke{Id: "recovery"})
	for i := range MaxKeys + 10 {
		table.add(testKey(i))
		table.revoke(&wire.ChangeKeys_Revoke{Id: fmt.Sprint(i)})
	}
	if len(table) != MaxKeys+1 {
		t.Errorf("the table holds %d keys", len(table))
	}
	for _, id := range []any{"recovery", 10, MaxKeys + 9} {
		if !table.add(testKey(id)).Revoked {
			t.Errorf("adding key %v again brought it back", id)
		}
	}
}
