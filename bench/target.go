package bench

import (
	"context"
	"math/rand/v2"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

// target is one way to reach the server. Reads treat answer as a Perform does.
type target interface {
	empty(ctx context.Context) error
	attach(ctx context.Context, id string, names []string) error
	tags(ctx context.Context, id string, answer *workload.Answer) error
	page(ctx context.Context, query client.Query, answer *workload.Answer) error
	count(ctx context.Context, query client.Query, answer *workload.Answer) error
	Close() error
}

// caller turns operations into requests, one at a time.
type caller struct {
	target   target
	workload *workload.Workload
	strong   bool
	names    [3]string // reused, to spare an allocation a request
}

func (c *caller) do(ctx context.Context, op workload.Operation, answer *workload.Answer) error {
	names := c.names[:op.Kind.Terms()]
	for i := range names {
		names[i] = c.workload.TagName(op.Tags[i])
	}
	query := client.Query{All: names, Strong: c.strong}
	switch op.Kind {
	case workload.Attach:
		return c.target.attach(ctx, c.workload.ItemID(op.Item), names)
	case workload.Empty:
		return c.target.empty(ctx)
	case workload.ItemTags:
		return c.target.tags(ctx, c.workload.ItemID(op.Item), answer)
	case workload.BoolCount:
		query.All, query.Any, query.None = nil, names[:2], names[2:]
	}
	if op.Kind.Counts() {
		return c.target.count(ctx, query, answer)
	}
	query.Limit = workload.PageSize
	return c.target.page(ctx, query, answer)
}

// sdkTarget sends every caller's requests through one client.
type sdkTarget struct {
	*client.Client
	// users are views of the client.
	users []*client.Client
}

func newSDKTarget(shared *client.Client, users []string) sdkTarget {
	t := sdkTarget{Client: shared}
	for _, user := range users {
		t.users = append(t.users, shared.With(client.WithUser(user)))
	}
	return t
}

// empty reads no items: the router answers without asking a shard.
func (t sdkTarget) empty(ctx context.Context) error {
	_, err := t.Items(ctx, nil)
	return err
}

func (t sdkTarget) attach(ctx context.Context, id string, names []string) error {
	_, err := t.users[rand.IntN(len(t.users))].Attach(ctx, id, names)
	return err
}

func (t sdkTarget) tags(ctx context.Context, id string, answer *workload.Answer) error {
	tags, err := t.Tags(ctx, id)
	if answer != nil {
		for _, tag := range tags {
			answer.Names = append(answer.Names, tag.Name)
		}
	}
	return err
}

func (t sdkTarget) page(ctx context.Context, query client.Query, answer *workload.Answer) error {
	page, err := t.Search(ctx, query)
	if answer != nil {
		for _, hit := range page.Items {
			answer.Names = append(answer.Names, hit.ID)
		}
	}
	return err
}

func (t sdkTarget) count(ctx context.Context, query client.Query, answer *workload.Answer) error {
	count, err := t.Count(ctx, query)
	if answer != nil {
		answer.Count = count
	}
	return err
}
