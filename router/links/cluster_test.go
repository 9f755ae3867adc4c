package links_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

// stock is an account with links in every group, each clicked as often.
type stock struct {
	user   string
	links  []client.Link
	clicks int64
}

func newStock(s site) *stock {
	st := &stock{user: must(s.CreateAccount(patient(s.t), "ada@example.org", adaToken))(s.t).UserID}
	for range 24 {
		st.grow(s)
	}
	st.click(s)
	st.verify(s)
	return st
}

func (st *stock) grow(s site) {
	link := s.shorten(st.user, fmt.Sprint("https://example.org/", len(st.links)), "stock")
	for range st.clicks {
		s.redirects(link)
	}
	st.links = append(st.links, link)
}

func (st *stock) click(s site) {
	for _, link := range st.links {
		s.redirects(link)
	}
	st.clicks++
}

func (st *stock) verify(s site) {
	s.t.Helper()
	for _, link := range st.links {
		equal(s.t, s.awaitClicks(link.Code, st.clicks).ExpiresAt, link.ExpiresAt)
	}
	equal(s.t, len(s.popular(st.clicks)), len(st.links))
	equal(s.t, must(s.Account(patient(s.t), st.user))(s.t), client.Account{UserID: st.user, Email: "ada@example.org", LinksMade: int64(len(st.links))})
	refused(s.t, second(s.CreateAccount(patient(s.t), "bo@example.org", adaToken)), client.ErrAccountExists)
	found := must(s.Search(patient(s.t), client.Query{All: []string{"stock"}, Count: true, Strong: true}))(s.t)
	equal(s.t, int(found.Count), len(st.links))
}

func TestFailoverAndLossOfMajority(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 2)
	s, other := serve(t, c.Router, server.Options{}), serve(t, c.Router, server.Options{})
	st := newStock(s)

	// Clicks are on their way while a leader goes.
	leader := c.AwaitHealthy().Groups[0].Leader
	i := slices.IndexFunc(c.Nodes, func(n *routertest.Node) bool { return n.Name == leader })
	st.click(s)
	st.click(other)
	c.Nodes[i].Stop()
	st.click(s)
	st.grow(s)
	st.verify(s)

	deleted := s.shorten("bo", "https://example.org/deleted")
	other.redirects(deleted)
	check(t, s.as("bo").DeleteLink(patient(t), deleted.Code))
	other.awaitStatus(deleted.Code, 404)

	c.Nodes[(i+1)%3].Stop()
	st.click(s)
	c.Nodes[i].Start()
	st.verify(s)
}

func TestSlotMoves(t *testing.T) {
	t.Parallel()
	s := newSite(t, links.Options{})
	other, st := serve(t, s.router, server.Options{}), newStock(s)
	var doomed []client.Link
	for i := range 12 {
		doomed = append(doomed, s.shorten("bo", fmt.Sprint("https://example.org/doomed/", i)))
		other.redirects(doomed[i])
	}
	for _, groups := range []int{4, 1} {
		job := must(s.Rebalance(patient(t), client.Groups(groups)))(t)
		eventually(t, func() bool {
			if st.click(s); len(st.links) < 100 {
				st.grow(s)
			}
			return must(s.Job(patient(t), job.ID))(t).State == "done"
		})
		equal(t, len(must(s.Cluster(patient(t)))(t).Groups), groups)
	}
	// The cache that held them hears of their deletion from their new group.
	for _, link := range doomed {
		check(t, s.as("bo").DeleteLink(patient(t), link.Code))
	}
	for _, link := range doomed {
		other.awaitStatus(link.Code, 404)
	}
	st.verify(s)
}

func TestShutdownStoresTheWaitingClicks(t *testing.T) {
	t.Parallel()
	s := newSite(t, links.Options{})
	link, leaving := s.shorten("ada", "https://example.org/"), serve(t, s.router, server.Options{})
	leaving.redirects(link)
	leaving.stop()
	equal(t, must(s.Link(t.Context(), link.Code))(t).Clicks, 1)
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	s, restored := newSite(t, links.Options{}).in("acme"), newSite(t, links.Options{}).in("acme")
	st := newStock(s)
	var file bytes.Buffer
	must(s.Backup(patient(t), &file))(t)
	must(restored.Restore(patient(t), bytes.NewReader(file.Bytes())))(t)
	st.verify(restored)

	st.click(restored)
	st.grow(restored)
	st.verify(restored)
	restored.awaitJob(restored.DeleteNamespace(t.Context(), "acme"))
	restored.wantNoRows()
}
