package main

import (
	"slices"

	"github.com/tagshard/tagshard/bench/workload"
)

const (
	callers = 64

	loadRow  = "load"
	emptyRow = "empty"
	aloneRow = "attach-alone"
)

// row is one figure that systems are compared by.
type row struct {
	name string
	kind workload.Kind
	// floor is the least ratio to the best peer that tagshard aims to keep, or zero.
	floor float64
	// replicated rows are for the systems of three nodes, and no others.
	replicated bool
	// overHTTP rows time tagshard's HTTP API, against OpenSearch's figure for the same kind.
	overHTTP bool
}

// allRows lists reads before writes, so that reads meet the data as it was loaded.
func allRows() []row {
	single := func(kind workload.Kind, floor float64) row { return row{name: kind.String(), kind: kind, floor: floor} }
	rows := []row{{name: loadRow, floor: 0.5}, single(workload.Empty, 0), single(workload.ItemTags, 1)}
	searches := []row{
		single(workload.Page1, 1), single(workload.And2Page, 5), single(workload.And2Count, 3),
		single(workload.HotCount, 2), single(workload.BoolCount, 2),
	}
	rows = append(rows, searches...)
	for _, search := range searches {
		rows = append(rows, row{name: search.name + "-http", kind: search.kind, floor: 2, overHTTP: true})
	}
	return append(rows,
		row{name: aloneRow, kind: workload.Attach}, single(workload.Attach, 1),
		row{name: "item-tags-replicated", kind: workload.ItemTags, floor: 4, replicated: true},
		row{name: "attach-replicated", kind: workload.Attach, floor: 3, replicated: true})
}

// rowsOf returns the chosen rows that a system takes part in.
func (c config) rowsOf(s contender) []row {
	return slices.DeleteFunc(allRows(), func(r row) bool {
		return !slices.Contains(c.rows, r.name) || r.replicated != s.replicated || r.overHTTP && !s.speaksHTTP
	})
}
