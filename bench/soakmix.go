package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

// Long snippets fill the Raft log at little cost in processor time.
const soakBatchItems, soakSnippetBytes = 10, 3000

// soakMix is a little of everything that callers do. Each step undoes or overwrites
// what earlier ones added, so the data keeps its size. It is safe for concurrent use.
type soakMix struct {
	server   Server
	workload *workload.Workload
	sdk      *client.Client
	targets  []target
	links    *linkRun
	account  string
	// steps holds each step as many times as it is taken in a thousand.
	steps []func(context.Context, *mathrand.Rand) error
	taken atomic.Uint64
}

func newSoakMix(ctx context.Context, session *Session) (*soakMix, error) {
	account, err := session.control.CreateAccount(ctx, "soak@example.org", rand.Text())
	if err != nil {
		return nil, err
	}
	m := &soakMix{server: session.server, workload: session.workload, sdk: session.control, account: account.UserID}
	m.links = &linkRun{http: m.newHTTPTarget()}
	m.targets = []target{session.target, m.links.http}
	add := func(times int, step func(context.Context, *mathrand.Rand) error) {
		for range times {
			m.steps = append(m.steps, step)
		}
	}
	add(700, m.readOrAttach)
	add(150, m.rewrite)
	add(100, m.detach)
	add(40, m.discover)
	add(6, m.visit)
	add(2, m.useLink)
	add(1, m.createAndDelete)
	add(1, m.changeTags)
	return m, nil
}

func (m *soakMix) newHTTPTarget() *httpTarget {
	return newHTTPTarget(m.server, m.workload.Spec().Namespace(), soakCallers, []string{""})
}

func (m *soakMix) Close() error { return m.links.http.Close() }

func (m *soakMix) step(ctx context.Context) error {
	// A stride that shares no factor with the length spreads each kind of step over the round.
	const stride = 379
	turn := m.taken.Add(1)
	return m.steps[turn*stride%uint64(len(m.steps))](ctx, mathrand.New(mathrand.NewPCG(m.workload.Spec().Seed, turn)))
}

// tagging draws an item's id and a tag's name.
func (m *soakMix) tagging(random *mathrand.Rand) (id string, names []string) {
	op := m.workload.Draw(workload.Attach, random)
	return m.workload.ItemID(op.Item), []string{m.workload.TagName(op.Tags[0])}
}

func (m *soakMix) readOrAttach(ctx context.Context, random *mathrand.Rand) error {
	kinds := [...]workload.Kind{workload.Attach, workload.ItemTags, workload.Page1, workload.And2Page, workload.And2Count, workload.BoolCount}
	c := caller{target: m.targets[random.IntN(len(m.targets))], workload: m.workload, strong: random.IntN(50) == 0}
	return c.do(ctx, m.workload.Draw(kinds[random.IntN(len(kinds))], random), nil)
}

func (m *soakMix) rewrite(ctx context.Context, random *mathrand.Rand) error {
	items := make([]client.BatchItem, soakBatchItems)
	for i := range items {
		id, names := m.tagging(random)
		_, more := m.tagging(random)
		words := fmt.Sprintf("%s %s revision %d. ", names[0], more[0], random.IntN(1000))
		items[i] = client.BatchItem{ID: id, Fields: client.Fields{Snippet: new(strings.Repeat(words, soakSnippetBytes/len(words))), Tags: append(names, more...)}}
	}
	result, err := m.sdk.Batch(ctx, items)
	for _, entry := range result.Entries {
		err = errors.Join(err, entry.Err)
	}
	return err
}

func (m *soakMix) detach(ctx context.Context, random *mathrand.Rand) error {
	id, names := m.tagging(random)
	written, err := m.sdk.Detach(ctx, id, names)
	if slices.ContainsFunc(written.Item.Tags, func(tag client.TagRef) bool { return tag.Name == names[0] }) {
		return fmt.Errorf("%s still has the tag %s, which was detached", id, names[0])
	}
	return err
}

func (m *soakMix) discover(ctx context.Context, random *mathrand.Rand) (err error) {
	switch id, names := m.tagging(random); random.IntN(4) {
	case 0:
		_, err = m.sdk.Popular(ctx, client.PopularQuery{})
	case 1:
		_, err = m.sdk.Autocomplete(ctx, client.AutocompleteQuery{Text: names[0]})
	case 2:
		_, err = m.sdk.Suggest(ctx, client.SuggestQuery{ItemID: id})
	default:
		_, err = m.sdk.Search(ctx, client.Query{All: names, Related: 5})
	}
	return err
}

// visit connects, writes once and leaves. An SDK client that does so leaves a receipt to expire.
func (m *soakMix) visit(ctx context.Context, random *mathrand.Rand) error {
	var visitor target = m.newHTTPTarget()
	if random.IntN(2) == 0 {
		sdk, err := m.server.connect(client.WithNamespace(m.workload.Spec().Namespace()))
		if err != nil {
			return err
		}
		visitor = newSDKTarget(sdk, []string{""})
	}
	id, names := m.tagging(random)
	return errors.Join(visitor.attach(ctx, id, names), visitor.Close())
}

func (m *soakMix) useLink(ctx context.Context, random *mathrand.Rand) error {
	link, err := m.sdk.CreateLink(ctx, client.LinkSpec{UserID: m.account, URL: fmt.Sprintf("https://example.org/articles/%d", random.Uint64())})
	if err != nil {
		return err
	}
	return errors.Join(m.links.get(ctx, "/s/"+link.Code, http.StatusFound, link.URL), m.sdk.With(client.WithUser(m.account)).DeleteLink(ctx, link.Code))
}

func (m *soakMix) createAndDelete(ctx context.Context, random *mathrand.Rand) error {
	id := fmt.Sprintf("passing-%d", random.IntN(100))
	_, names := m.tagging(random)
	_, err := m.sdk.Attach(ctx, id, names)
	if err == nil {
		_, err = m.sdk.Delete(ctx, id)
	}
	return err
}

// changeTags takes two new tags through a rename, a merge and a deletion.
func (m *soakMix) changeTags(ctx context.Context, random *mathrand.Rand) error {
	name := fmt.Sprintf("passing-%d", random.Uint64())
	id, _ := m.tagging(random)
	written, err := m.sdk.Attach(ctx, id, []string{name + "-a", name + "-b"})
	if err != nil {
		return err
	}
	added := written.Item.Tags[len(written.Item.Tags)-2:]
	if _, err := m.sdk.RenameTag(ctx, added[0].ID, name); err != nil {
		return err
	}
	if _, err := m.sdk.MergeTag(ctx, added[0].ID, added[1].ID); err != nil {
		return err
	}
	return m.sdk.DeleteTag(ctx, added[1].ID)
}
