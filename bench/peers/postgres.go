package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tagshard/tagshard/bench/workload"
)

const postgresSettings = `listen_addresses=` + loopback + ` unix_socket_directories= fsync=on synchronous_commit=on
	shared_buffers=3GB effective_cache_size=16GB work_mem=64MB maintenance_work_mem=1GB max_connections=400
	max_wal_size=16GB min_wal_size=2GB wal_buffers=64MB checkpoint_timeout=30min
	random_page_cost=1.1 jit=off max_parallel_workers_per_gather=0`

// schema is one way to keep taggings in tables. Its statements take and give the numbers of tags.
type schema interface {
	fill(context.Context, *postgres) error
	sqlPlans(workload.Kind) []sqlPlan
}

type postgres struct {
	*site
	schema schema
	url    string
	// pools are by poolKey, and made on first use.
	pools sync.Map
}

type poolKey struct {
	planner     planner
	connections int32
}

func startPostgres(ctx context.Context, at *site, schema schema) (server, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	initdb := at.command(syscall.SIGTERM, at.program("initdb"), "--pgdata", at.data(), "--username=postgres", "--auth=trust", "--locale=C", "--encoding=UTF8")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	args := []string{"-D", at.data(), "-p", ports[0]}
	for setting := range strings.FieldsSeq(postgresSettings) {
		args = append(args, "-c", setting)
	}
	// SIGQUIT is as quick as SIGKILL, and leaves no backend or shared memory behind.
	if err := at.serve(at.command(syscall.SIGQUIT, at.program("postgres"), args...)); err != nil {
		return nil, err
	}
	p := &postgres{site: at, schema: schema, url: "postgres://postgres@" + loopback + ":" + ports[0] + "/postgres?sslmode=disable"}
	at.onClose(p.disconnect)
	return p, at.await(func() error { return p.exec(ctx, "select 1") })
}

func (p *postgres) pool(key poolKey) (*pgxpool.Pool, error) {
	if pool, found := p.pools.Load(key); found {
		return pool.(*pgxpool.Pool), nil
	}
	config, err := pgxpool.ParseConfig(p.url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = key.connections
	for setting := range strings.FieldsSeq(string(key.planner)) {
		name, value, _ := strings.Cut(setting, "=")
		config.ConnConfig.RuntimeParams[name] = value
	}
	made, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	pool, lost := p.pools.LoadOrStore(key, made)
	if lost {
		made.Close()
	}
	return pool.(*pgxpool.Pool), nil
}

func (p *postgres) disconnect() {
	for key, pool := range p.pools.Range {
		p.pools.Delete(key)
		pool.(*pgxpool.Pool).Close()
	}
}

// admin calls use with a connection that has the default settings.
func (p *postgres) admin(ctx context.Context, use func(*pgxpool.Conn) error) error {
	pool, err := p.pool(poolKey{connections: 1})
	if err != nil {
		return err
	}
	return pool.AcquireFunc(ctx, use)
}

func (p *postgres) exec(ctx context.Context, statements ...string) error {
	return p.admin(ctx, func(conn *pgxpool.Conn) error {
		for _, sql := range statements {
			if _, err := conn.Exec(ctx, sql); err != nil {
				return fmt.Errorf("%s: %w", sql, err)
			}
		}
		return nil
	})
}

// create makes a table of columns, each a name and a type, and copies rows into it.
func (p *postgres) create(ctx context.Context, table string, columns []string, rows int, row func(int) []any) error {
	if err := p.exec(ctx, "create table "+table+"("+strings.Join(columns, " not null, ")+" not null)"); err != nil {
		return err
	}
	var names []string
	for _, column := range columns {
		names = append(names, strings.Fields(column)[0])
	}
	return p.admin(ctx, func(conn *pgxpool.Conn) error {
		_, err := conn.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromSlice(rows, func(i int) ([]any, error) { return row(i), nil }))
		return err
	})
}

func (p *postgres) load(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := p.create(ctx, "tags", []string{"id int primary key", "name text unique"}, p.Spec().Tags, func(tag int) []any {
		return []any{int32(tag), p.TagName(int32(tag))}
	})
	if err == nil {
		err = p.schema.fill(ctx, p)
	}
	if err == nil {
		err = p.exec(ctx, "vacuum (freeze, analyze)", "checkpoint")
	}
	took := time.Since(start)
	if err == nil {
		err = p.exec(ctx, "create extension pg_prewarm",
			"select pg_prewarm(oid) from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'i')")
	}
	return took, err
}

// memory leaves out the backends of the driver's many pools.
func (p *postgres) memory() (int64, error) {
	p.disconnect()
	return p.site.memory()
}

func (p *postgres) disk(ctx context.Context) (bytes int64, err error) {
	err = p.admin(ctx, func(conn *pgxpool.Conn) error {
		return conn.QueryRow(ctx, "select sum(pg_total_relation_size(relid))::bigint from pg_stat_user_tables").Scan(&bytes)
	})
	return bytes, err
}
