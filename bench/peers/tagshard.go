package main

import (
	"context"
	"log"
	"time"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/testbed"
)

// tagshard runs with its default settings. Its callers share one SDK client.
type tagshard struct {
	site      *site
	server    bench.Server
	sdk, http *bench.Session
}

// startTagshard starts "tagshard dev" for no nodes.
func startTagshard(nodes int) func(context.Context, *site) (server, error) {
	return func(ctx context.Context, at *site) (_ server, err error) {
		t := &tagshard{site: at}
		if t.server, err = bench.StartTemporary(ctx, testbed.Config{Executable: at.tagshard, Nodes: nodes}); err != nil {
			return nil, err
		}
		at.cleanups = append(at.cleanups, func() error {
			if at.failed {
				log.Printf("the server's logs are in %s", t.server.Cluster.KeepLogs())
			}
			return t.server.Cluster.Close()
		})
		if t.sdk, err = t.open(bench.ViaSDK); err == nil {
			t.http, err = t.open(bench.ViaHTTP)
		}
		return t, err
	}
}

func (t *tagshard) open(via string) (*bench.Session, error) {
	session, err := t.server.Open(t.site.Workload, via, callers)
	if err == nil {
		t.site.cleanups = append(t.site.cleanups, session.Close)
	}
	return session, err
}

func (t *tagshard) load(ctx context.Context) (time.Duration, error) {
	took, err := t.sdk.ImportFile(ctx, t.site.data("items.jsonl"))
	if err == nil {
		_, err = t.disk(ctx) // which waits for the load's checkpoints to end
	}
	return took, err
}

func (t *tagshard) plans(r row) []plan {
	p := plan{bench.ViaSDK, t.sdk.System()}
	if r.overHTTP {
		p = plan{bench.ViaHTTP, t.http.System()}
	}
	p.ProbeLag = nil // no peer has a second client beside its callers
	return []plan{p}
}

func (t *tagshard) memory() (int64, error) {
	memory, err := t.server.Memory()
	if err != nil {
		return 0, err
	}
	return memory.Now, nil
}

func (t *tagshard) disk(ctx context.Context) (int64, error) {
	disk, err := t.server.Disk(ctx, t.site.Taggings())
	return disk.Bytes, err
}
