package router_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestLinksThroughABackup(t *testing.T) {
	t.Parallel()
	ctx, source, target := t.Context(), routertest.New(t), routertest.New(t)
	before, after := links.New(source, links.Options{}), links.New(target, links.Options{})
	defer before.Close()
	defer after.Close()
	makeLinks := func(caller router.Caller) (codes []string) {
		for i := range 30 {
			create := &api.CreateLink{UserId: "ann", AnyUser: true, Url: fmt.Sprintf("https://example.org/%s/%d", caller.Namespace, i)}
			codes = append(codes, must(before.Create(ctx, auth.Grant{}, caller, create)).Code)
		}
		return codes
	}
	kept, doomed := makeLinks(anyone), makeLinks(router.Caller{Namespace: "doomed"})
	file := takeBackup(t, source, func(parts int) {
		if parts == 50 {
			must(source.DeleteNamespace(ctx, anyone, &api.Namespace{Name: "doomed"}))
			awaitJobs(t, source)
		}
	})

	ticket := must(target.CheckBackup(ctx, bytes.NewReader(file))).Ticket
	_, err := target.Restore(ctx, bytes.NewReader(file[:len(file)/2]), ticket)
	wantCode(t, "half a backup", err, problem.OutcomeUnknown)
	_, _, err = after.Follow(ctx, kept[0])
	wantProblem(t, err, problem.Unavailable, "being restored")

	must(tryRestore(t, target, file))
	checkExact(t, target)
	for want, codes := range map[links.Verdict][]string{links.Redirect: kept, links.Unknown: doomed} {
		for _, code := range codes {
			if got, _, err := after.Follow(ctx, code); got != want || err != nil {
				t.Errorf("link %s: verdict %v, %v; want %v", code, got, err, want)
			}
		}
	}
	_, err = after.Popular(ctx, anyone, &api.PopularLinks{Page: must(before.Popular(ctx, anyone, &api.PopularLinks{Limit: 1})).NextPage})
	wantProblem(t, err, problem.InvalidPage, "before a restore")
}
