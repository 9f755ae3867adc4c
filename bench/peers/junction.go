package main

import (
	"context"

	"github.com/tagshard/tagshard/bench/workload"
)

const (
	onlyIndexes  = genericPlan + " enable_hashjoin=off enable_bitmapscan=off enable_seqscan=off"
	nestedLoop   = onlyIndexes + " enable_mergejoin=off enable_memoize=off join_collapse_limit=1"
	mergeJoin    = onlyIndexes + " enable_nestloop=off"
	mergeNoSorts = mergeJoin + " enable_hashagg=off enable_sort=off"

	// probeRatio is how much larger one tag must be for probing it to beat merging with it.
	probeRatio = 12

	withTag  = ` from taggings a where a.tag = $1`
	withBoth = ` from taggings a join taggings b on b.item = a.item where a.tag = $1 and b.tag = $2`

	pageStart = `select (select key from items where id = newest.item) from (select a.item`
	pageEnd   = ` order by a.item desc limit 20) newest order by newest.item desc`

	countByAntiJoin = `select count(*) from (select item from taggings where tag = $1 union select item from taggings where tag = $2) either
		where not exists (select from taggings c where c.tag = $3 and c.item = either.item)`
	countByExcept = `select count(*) from (select item from taggings where tag in ($1, $2) except select item from taggings where tag = $3) rest`
)

// junction keeps a row for each tagging, indexed both ways.
type junction struct{ *site }

func startJunction(ctx context.Context, at *site) (server, error) {
	return startPostgres(ctx, at, junction{at})
}

func (j junction) fill(ctx context.Context, p *postgres) error {
	err := p.create(ctx, "items", []string{"id int", `key text collate "C"`}, j.Spec().Items, func(item int) []any {
		return []any{int32(item), j.ItemID(int32(item))}
	})
	if err != nil {
		return err
	}
	item, tags := int32(-1), []int32(nil)
	err = p.create(ctx, "taggings", []string{"item int", "tag int"}, j.Taggings(), func(int) []any {
		if len(tags) == 0 {
			item++
			tags = j.TagsOf(item)
		}
		row := []any{item, tags[0]}
		tags = tags[1:]
		return row
	})
	if err != nil {
		return err
	}
	return p.exec(ctx, "alter table items add primary key (id) include (key)", "create unique index on items (key) include (id)",
		"alter table taggings add primary key (item, tag)", "create index on taggings (tag, item)",
		"alter table taggings alter tag set statistics 500")
}

func (j junction) sqlPlans(kind workload.Kind) []sqlPlan {
	switch kind {
	case workload.Attach:
		return []sqlPlan{{"insert", func(op workload.Operation) statement {
			return genericPlan.statement("insert into taggings select id, $2 from items where key = $1 on conflict do nothing", j.ItemID(op.Item), op.Tags[0])
		}}}
	case workload.ItemTags:
		return []sqlPlan{{"index", func(op workload.Operation) statement {
			return genericPlan.statement("select array(select tag from taggings where item = items.id) from items where key = $1", j.ItemID(op.Item))
		}}}
	case workload.Page1:
		return []sqlPlan{byTags("index", nestedLoop, pageStart+withTag+pageEnd)}
	case workload.TagCount:
		return []sqlPlan{byTags("index", customPlan, "select count(*)"+withTag)}
	case workload.And2Page:
		return j.joins(pageStart + withBoth + pageEnd)
	case workload.BoolCount:
		return []sqlPlan{
			byTags("anti-join", customPlan, countByAntiJoin), byTags("merged anti-join", mergeNoSorts, countByAntiJoin),
			byTags("except", customPlan, countByExcept),
		}
	default:
		return j.joins("select count(*)" + withBoth)
	}
}

// byTags is a statement whose arguments are the operation's tags.
func byTags(name string, p planner, sql string) sqlPlan {
	return sqlPlan{name, func(op workload.Operation) statement {
		return p.statement(sql, []any{op.Tags[0], op.Tags[1], op.Tags[2]}[:op.Kind.Terms()]...)
	}}
}

func (j junction) joins(sql string) []sqlPlan {
	return []sqlPlan{
		{"join chosen by size", func(op workload.Operation) statement {
			rarer, commoner := j.rarerFirst(op)
			if j.size(commoner) > probeRatio*j.size(rarer) {
				return nestedLoop.statement(sql, rarer, commoner)
			}
			return mergeJoin.statement(sql, rarer, commoner)
		}},
		byTags("planned each time", customPlan, sql),
	}
}
