package main

import (
	"context"
	"fmt"

	"github.com/tagshard/tagshard/bench/workload"
)

const (
	throughGIN   = genericPlan + " enable_seqscan=off"
	backwardScan = throughGIN + " enable_bitmapscan=off enable_sort=off"

	pageByScan = "select key from items where tags @> $1 order by id desc limit 20"
	// The sum keeps the planner from the primary key's order.
	pageByGIN = "select key from items where tags @> $1 order by id + 0 desc limit 20"

	// The costs of a page through GIN, in rows of a backward scan: for each match, and for each entry intersected.
	matchCost, entryCost = 8, 0.2
)

// gin keeps each item's tags in an array, under an inverted index.
type gin struct{ *site }

func startGIN(ctx context.Context, at *site) (server, error) { return startPostgres(ctx, at, gin{at}) }

func (g gin) fill(ctx context.Context, p *postgres) error {
	err := p.create(ctx, "items", []string{"id int", `key text collate "C"`, "tags int[]"}, g.Spec().Items, func(item int) []any {
		return []any{int32(item), g.ItemID(int32(item)), g.TagsOf(int32(item))}
	})
	if err != nil {
		return err
	}
	return p.exec(ctx, "create extension intarray", "alter table items add primary key (id)", "create unique index on items (key)",
		"create index on items using gin (tags gin__int_ops) with (fastupdate = off)")
}

func (g gin) sqlPlans(kind workload.Kind) []sqlPlan {
	switch kind {
	case workload.Attach:
		return []sqlPlan{{"update", func(op workload.Operation) statement {
			return genericPlan.statement("update items set tags = tags | $2::int where key = $1", g.ItemID(op.Item), op.Tags[0])
		}}}
	case workload.ItemTags:
		return []sqlPlan{{"index", func(op workload.Operation) statement {
			return genericPlan.statement("select tags from items where key = $1", g.ItemID(op.Item))
		}}}
	case workload.Page1, workload.And2Page:
		return []sqlPlan{{"index chosen by size", g.page}, byArray("planned each time", customPlan, pageByScan)}
	case workload.BoolCount:
		return []sqlPlan{
			{"filter", func(op workload.Operation) statement {
				return throughGIN.statement("select count(*) from items where tags && $1 and not tags @> $2", op.Tags[:2], op.Tags[2:])
			}},
			{"query_int", func(op workload.Operation) statement {
				return throughGIN.statement("select count(*) from items where tags @@ $1::text::query_int", fmt.Sprintf("(%d|%d)&!%d", op.Tags[0], op.Tags[1], op.Tags[2]))
			}},
		}
	default:
		return []sqlPlan{byArray("GIN", throughGIN, "select count(*) from items where tags @> $1")}
	}
}

// byArray is a statement whose one argument is the operation's tags.
func byArray(name string, p planner, sql string) sqlPlan {
	return sqlPlan{name, func(op workload.Operation) statement { return p.statement(sql, op.Tags[:op.Kind.Terms()]) }}
}

// page scans from the newest item where matches are so dense that the page fills before GIN could list them.
func (g gin) page(op workload.Operation) statement {
	items, tags := float64(g.items()), op.Tags[:op.Kind.Terms()]
	matches, entries := float64(g.size(tags[0])), 0.0
	if len(tags) == 2 {
		second := float64(g.size(tags[1]))
		matches, entries = matches*second/items, matches+second
	}
	if workload.PageSize*items/matches < matchCost*matches+entryCost*entries {
		return backwardScan.statement(pageByScan, tags)
	}
	return throughGIN.statement(pageByGIN, tags)
}
