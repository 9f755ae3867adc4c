package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

// fewConnections is tried beside one for each caller, since it spares a small machine context switches.
const fewConnections = 8

// planner is the settings of a connection, which steer PostgreSQL to one plan at no cost for each query.
type planner string

const (
	genericPlan planner = "plan_cache_mode=force_generic_plan"
	customPlan  planner = "plan_cache_mode=force_custom_plan"
)

// statement is an operation in SQL.
type statement struct {
	planner planner
	sql     string
	args    []any
}

func (p planner) statement(sql string, args ...any) statement { return statement{p, sql, args} }

// sqlPlan is a named way to put operations in SQL.
type sqlPlan struct {
	name  string
	spell func(workload.Operation) statement
}

func (p *postgres) plans(r row) (plans []plan) {
	p.disconnect() // the last row's idle backends
	inspect := p.perform(fewConnections, func(op workload.Operation) statement { return p.schema.sqlPlans(op.Kind)[0].spell(op) })
	sizes := []int32{fewConnections, callers}
	if r.name == aloneRow {
		sizes = []int32{1}
	}
	sqlPlans := p.schema.sqlPlans(r.kind)
	if r.kind == workload.Empty {
		sqlPlans = []sqlPlan{{"select 1", func(workload.Operation) statement { return genericPlan.statement("select 1") }}}
	}
	for _, sql := range sqlPlans {
		for _, connections := range sizes {
			plans = append(plans, shared(fmt.Sprintf("%s, pool of %d", sql.name, connections), p.perform(connections, sql.spell), inspect))
		}
	}
	return plans
}

func (p *postgres) perform(connections int32, spell func(workload.Operation) statement) bench.Perform {
	return func(ctx context.Context, op workload.Operation, answer *workload.Answer) error {
		s := spell(op)
		pool, err := p.pool(poolKey{s.planner, connections})
		if err != nil {
			return err
		}
		switch {
		case !op.Kind.Answers():
			_, err = pool.Exec(ctx, s.sql, s.args...)
		case op.Kind == workload.ItemTags:
			var tags []int32
			err = pool.QueryRow(ctx, s.sql, s.args...).Scan(&tags)
			if answer != nil {
				answer.Names = p.namesOf(tags)
			}
		case op.Kind.Counts():
			var count int64
			err = pool.QueryRow(ctx, s.sql, s.args...).Scan(&count)
			setCount(answer, count)
		default:
			rows, _ := pool.Query(ctx, s.sql, s.args...) // rows hold the error too
			var ids []string
			ids, err = pgx.CollectRows(rows, pgx.RowTo[string])
			setNames(answer, ids)
		}
		return err
	}
}
