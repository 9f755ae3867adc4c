package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/rueidis"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/bench/workload"
)

const (
	itemsPerPipeline, tagsPerPipeline = 5000, 100
	membersPerCommand                 = 2000
	// loaders is how many pipelines or bulk requests are in flight during a load.
	loaders = 2
	// numberField holds an item's number. Its other fields are its tags' numbers.
	numberField = "#"
)

// redis is Redis or Valkey. An item is a hash, and a tag a sorted set of items scored by number.
// The popular tags also have bitmaps, which attaches do not maintain.
type redis struct {
	*site
	// pipelined shares one connection among callers, and pooled gives each its own.
	pipelined, pooled rueidis.Client
	// digests are of the scripts, by their text.
	digests map[string]string
}

func startRedis(program string) func(context.Context, *site) (server, error) {
	return func(ctx context.Context, at *site) (server, error) {
		ports, err := freePorts(1)
		if err != nil {
			return nil, err
		}
		// The load turns the log on.
		err = at.serve(at.command(syscall.SIGKILL, at.program(program), "--bind", loopback, "--port", ports[0], "--dir", at.data(),
			"--save", "", "--appendonly", "no", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"))
		if err != nil {
			return nil, err
		}
		r := &redis{site: at, digests: map[string]string{}}
		for _, client := range []*rueidis.Client{&r.pipelined, &r.pooled} {
			option := rueidis.ClientOption{
				InitAddress: []string{loopback + ":" + ports[0]}, ForceSingleClient: true, DisableCache: true, DisableRetry: true,
				PipelineMultiplex: -1, DisableAutoPipelining: client == &r.pooled, ConnWriteTimeout: patience,
			}
			if err := at.await(func() (err error) { *client, err = rueidis.NewClient(option); return err }); err != nil {
				return nil, err
			}
			at.onClose((*client).Close)
		}
		for _, script := range []string{attachScript, walkScript, andBitsScript, boolBitsScript, boolSetsScript} {
			if r.digests[script], err = r.do(ctx, "SCRIPT", "LOAD", script).ToString(); err != nil {
				return nil, err
			}
		}
		return r, nil
	}
}

func decimal(n int32) string { return strconv.Itoa(int(n)) }

func setKey(tag int32) string { return "t:" + decimal(tag) }

func bitmapKey(tag int32) string { return "b:" + decimal(tag) }

func (r *redis) build(name string, args ...string) rueidis.Completed {
	return r.pipelined.B().Arbitrary(name).Args(args...).Build()
}

func (r *redis) do(ctx context.Context, name string, args ...string) rueidis.RedisResult {
	return r.pipelined.Do(ctx, r.build(name, args...))
}

// pipeline sends the commands for each number below total.
func (r *redis) pipeline(ctx context.Context, total, size int32, add func([]rueidis.Completed, int32) []rueidis.Completed) error {
	return inBatches(ctx, total, size, loaders, func(first, end int32) error {
		var commands []rueidis.Completed
		for n := first; n < end; n++ {
			commands = add(commands, n)
		}
		for _, result := range r.pipelined.DoMulti(ctx, commands...) {
			if err := result.Error(); err != nil {
				return err
			}
		}
		return nil
	})
}

// load fills memory with the log off, and then waits for the snapshot that turning it on writes.
func (r *redis) load(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := errors.Join(r.pipeline(ctx, r.items(), itemsPerPipeline, r.addItem), r.pipeline(ctx, int32(r.Spec().Tags), tagsPerPipeline, r.addSet))
	if err != nil {
		return 0, err
	}
	if err := r.do(ctx, "CONFIG", "SET", "appendonly", "yes").Error(); err != nil {
		return 0, err
	}
	err = r.await(func() error {
		info, err := r.do(ctx, "INFO", "persistence").ToString()
		for _, want := range []string{"aof_enabled:1", "aof_rewrite_in_progress:0", "aof_rewrite_scheduled:0", "aof_last_bgrewrite_status:ok"} {
			if err == nil && !strings.Contains(info, want) {
				err = errors.New("the server does not report " + want)
			}
		}
		return err
	})
	took := time.Since(start)
	if err == nil {
		err = r.pipeline(ctx, workload.PopularTags, 1, r.addBitmap)
	}
	return took, err
}

func (r *redis) addItem(commands []rueidis.Completed, item int32) []rueidis.Completed {
	command := r.pipelined.B().Arbitrary("HSET").Args(r.ItemID(item), numberField, decimal(item))
	for _, tag := range r.TagsOf(item) {
		command = command.Args(decimal(tag), "")
	}
	return append(commands, command.Build())
}

func (r *redis) addSet(commands []rueidis.Completed, tag int32) []rueidis.Completed {
	for items := range slices.Chunk(r.loaded.ItemsOf(tag), membersPerCommand) {
		command := r.pipelined.B().Arbitrary("ZADD").Args(setKey(tag))
		for _, item := range items {
			command = command.Args(decimal(item), r.ItemID(item))
		}
		commands = append(commands, command.Build())
	}
	return commands
}

func (r *redis) addBitmap(commands []rueidis.Completed, tag int32) []rueidis.Completed {
	bits := make([]byte, r.items()/8+1)
	for _, item := range r.loaded.ItemsOf(tag) {
		bits[item/8] |= 0x80 >> (item % 8)
	}
	return append(commands, r.build("SET", bitmapKey(tag), string(bits)))
}

// disk is the size of the load's snapshot.
func (r *redis) disk(context.Context) (int64, error) {
	snapshots, err := filepath.Glob(r.data("appendonlydir", "*.base.rdb"))
	if err != nil || len(snapshots) != 1 {
		return 0, errors.Join(errors.New("the server does not have one snapshot"), err)
	}
	return testbed.TreeBytes(snapshots[0])
}
