package router_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/links"
)

func wantNoNamespaces(t *testing.T, r *router.Router, when string) {
	t.Helper()
	if left := must(r.ListNamespaces(t.Context())).Namespaces; len(left) > 0 {
		t.Errorf("%s, the namespace came back: %v", when, left)
	}
}

// The whole deletion, job included, comes before each read and write of a link's creation in turn.
func TestALinkMadeDuringItsNamespacesDeletionLeavesNothing(t *testing.T) {
	t.Parallel()
	ctx, n := t.Context(), openNode(t, vfs.NewMem())
	admin := router.New(n.Cluster(), links.RunJob)
	defer admin.Close()
	r, detour := remoteRouter(t, n)
	service := links.New(r, links.Options{})
	defer service.Close()
	var slots place.Set
	for slot := range place.Slots {
		slots.Add(place.Slot(slot))
	}
	for turn := int64(1); ; turn++ {
		var requests atomic.Int64
		detour.before.Store(new(func(_ context.Context, request *wire.Request) error {
			command := request.GetCommand()
			if (request.GetReadEntries() != nil || command.GetTransact() != nil || command.GetWriteItems() != nil) && requests.Add(1) == turn {
				must(admin.DeleteNamespace(ctx, anyone, &api.Namespace{Name: "doomed"}))
				awaitJobs(t, admin)
			}
			return nil
		}))
		_, err := service.Create(ctx, auth.Grant{}, router.Caller{Namespace: "doomed"}, &api.CreateLink{UserId: "ann", AnyUser: true, Url: "https://example.org/"})
		if requests.Load() < turn {
			if err != nil || turn < 5 {
				t.Errorf("undisturbed, it took %d requests: %v", turn-1, err)
			}
			return
		}
		when := fmt.Sprint("after a deletion before request ", turn)
		if wantNoNamespaces(t, admin, when); err == nil {
			t.Errorf("%s, the creation succeeded", when)
		}
		// All but the record of deleted links, whose keys are D and d.
		for _, entry := range must(admin.Entries().List(ctx, slots, []byte{0}, []byte{0xff}, 100)) {
			if kind := entry.Key[0]; kind != 'D' && kind != 'd' {
				t.Fatalf("%s, the entry %q is left", when, entry.Key)
			}
		}
	}
}

func TestAccountsEndWithTheirNamespaceBeforeItsJobRuns(t *testing.T) {
	t.Parallel()
	const token = "a-token-that-is-long-enough"
	ctx, doomed, hash := t.Context(), router.Caller{Namespace: "doomed"}, sha256.Sum256([]byte(token))
	r, _ := remoteRouter(t, openNode(t, vfs.NewMem()))
	service := links.New(r, links.Options{})
	defer service.Close()
	user := must(service.CreateAccount(ctx, doomed, &api.CreateAccount{Email: "ann@example.org", AuthToken: token})).UserId
	create := &api.CreateLink{UserId: user, Url: "https://example.org/"}
	code := must(service.Create(ctx, auth.Grant{}, doomed, create)).Code
	wantGone := func(when string) {
		_, err := service.Create(ctx, auth.Grant{}, doomed, create)
		wantCode(t, "a link "+when, err, problem.NotFound)
		if _, found, err := service.FindToken(ctx, hash[:]); found != "" || err != nil {
			t.Errorf("%s, the token leads to %q: %v", when, found, err)
		}
	}

	must(r.DeleteNamespace(ctx, anyone, &api.Namespace{Name: "doomed"}))
	wantGone("after the deletion")
	wantCode(t, "deleting a link", service.Delete(ctx, auth.Grant{User: user}, doomed, &api.LinkCode{Code: code}), problem.NotFound)
	_, err := service.BlockAccount(ctx, doomed, &api.BlockAccount{UserId: user, Blocked: true})
	wantCode(t, "blocking", err, problem.NotFound)
	wantNoNamespaces(t, r, "after its account's requests")
	must(0, r.CreateNamespace(ctx, &api.Namespace{Name: "doomed"}))
	wantGone("once the name is used again")
}
