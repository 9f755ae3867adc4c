package main

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

// contender is a system that can be measured.
type contender struct {
	name     string
	packages packages
	// start returns once the server answers. It leaves the stopping to site.
	start                        func(context.Context, *site) (server, error)
	ours, replicated, speaksHTTP bool
	// maxItems, if not zero, is all that the system can load in reasonable time.
	maxItems int
	// compiles says that the server gets faster as it runs, and so needs a long warm-up.
	compiles bool
}

func contenders() []contender {
	postgresql := packages{"postgresql=18.6"}
	return []contender{
		{name: "tagshard", start: startTagshard(0), ours: true, speaksHTTP: true},
		{name: "pg-junction", packages: postgresql, start: startJunction},
		{name: "pg-gin", packages: postgresql, start: startGIN},
		{name: "valkey", packages: packages{"valkey-server=9.1.0"}, start: startRedis("valkey-server")},
		{name: "redis", packages: packages{"redis-server=8.8.0"}, start: startRedis("redis-server")},
		{name: "opensearch", packages: packages{"opensearch=3.5.0", "openjdk=25"}, start: startOpenSearch, speaksHTTP: true, compiles: true},
		{name: "tagshard-3", start: startTagshard(3), ours: true, replicated: true},
		{name: "etcd", start: startEtcd, replicated: true, maxItems: 100_000},
	}
}

// server is a running contender.
type server interface {
	// load returns the time until the workload was durable and searchable. It may go on to tune, untimed.
	load(context.Context) (time.Duration, error)
	// plans returns the ways to serve a row. The fastest is measured.
	plans(row) []plan
	// memory and disk return bytes. Logs do not count.
	memory() (int64, error)
	disk(context.Context) (int64, error)
}

// plan is a named way to send operations.
type plan struct {
	name string
	bench.System
}

// shared makes a plan of a perform that is safe for concurrent use, and whose writes show at once.
// inspect sends the reads that check those writes.
func shared(name string, perform, inspect bench.Perform) plan {
	return plan{name, bench.System{
		NewCaller: func() bench.Perform { return perform },
		CatchUp:   func(context.Context) error { return nil },
		Verify: func(ctx context.Context, oracle *workload.Oracle, attaches []workload.Operation) (int, error) {
			return bench.LookUp(ctx, inspect, oracle, attaches, workload.ItemTags, workload.TagCount)
		},
	}}
}

// setCount and setNames keep an answer, if it is wanted.
func setCount(answer *workload.Answer, count int64) {
	if answer != nil {
		answer.Count = count
	}
}

func setNames(answer *workload.Answer, names []string) {
	if answer != nil {
		answer.Names = names
	}
}
