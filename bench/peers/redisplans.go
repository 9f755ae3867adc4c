package main

import (
	"context"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

const (
	attachScript = `local number = redis.call('HGET', KEYS[1], '#')
redis.call('HSET', KEYS[1], ARGV[1], '')
return redis.call('ZADD', KEYS[2], number, KEYS[1])`

	// walkScript reads the rarer set from its newest end, and probes the other until the page is full.
	walkScript = `local page = {}
for from = 0, math.huge, 256 do
  local ids = redis.call('ZRANGE', KEYS[1], from, from + 255, 'REV')
  if #ids == 0 then return page end
  local scores = redis.call('ZMSCORE', KEYS[2], unpack(ids))
  for i = 1, #ids do
    if scores[i] then
      page[#page + 1] = ids[i]
      if #page == 20 then return page end
    end
  end
end`

	// unlogged keeps a scratch key out of the log, or a read would wait for an fsync.
	unlogged      = "redis.set_repl(redis.REPL_NONE)\n"
	andBitsScript = unlogged + `redis.call('BITOP', 'AND', 'scratch', KEYS[1], KEYS[2])
return redis.call('BITCOUNT', 'scratch')`
	boolBitsScript = unlogged + `redis.call('BITOP', 'OR', 'scratch', KEYS[1], KEYS[2], KEYS[3])
return redis.call('BITCOUNT', 'scratch') - redis.call('ZCARD', KEYS[4])`

	boolSetsScript = `local function common(...) return redis.call('ZINTERCARD', select('#', ...), ...) end
local a, b, c = unpack(KEYS)
return redis.call('ZCARD', a) + redis.call('ZCARD', b) - common(a, b) - common(a, c) - common(b, c) + common(a, b, c)`

	// walkMatches is the expected size of an intersection above which walking beats computing all of it.
	walkMatches = 150
)

// redisCommand is an operation as a command. oldestFirst says that it lists every match, in ascending order.
type redisCommand struct {
	rueidis.Completed
	oldestFirst bool
}

func (r *redis) plans(row row) []plan {
	// Bitmaps go stale with the first attach, so only sets may check writes.
	sets := r.perform(r.pipelined, r.bySets)
	switch row.kind {
	case workload.Attach:
		return []plan{shared("pipelined", sets, sets), shared("a connection each", r.perform(r.pooled, r.bySets), sets)}
	case workload.And2Page:
		return []plan{shared("chosen by size", sets, sets), shared("walk", r.perform(r.pipelined, r.byWalk), sets)}
	case workload.And2Count, workload.HotCount, workload.BoolCount:
		return []plan{shared("bitmaps", r.perform(r.pipelined, r.byBitmaps), sets), shared("sets", sets, sets)}
	default:
		return []plan{shared("pipelined", sets, sets)}
	}
}

// eval runs a script whose arguments are all keys.
func (r *redis) eval(script string, keys ...string) rueidis.Completed {
	return r.pipelined.B().Arbitrary("EVALSHA").Args(r.digests[script], strconv.Itoa(len(keys))).Args(keys...).Build()
}

func (r *redis) bySets(op workload.Operation) (command redisCommand) {
	a, b, c := op.Tags[0], op.Tags[1], op.Tags[2]
	switch op.Kind {
	case workload.Empty:
		command.Completed = r.build("PING")
	case workload.Attach:
		command.Completed = r.build("EVALSHA", r.digests[attachScript], "2", r.ItemID(op.Item), setKey(a), decimal(a))
	case workload.ItemTags:
		command.Completed = r.build("HKEYS", r.ItemID(op.Item))
	case workload.Page1:
		command.Completed = r.build("ZRANGE", setKey(a), "0", strconv.Itoa(workload.PageSize-1), "REV")
	case workload.And2Page:
		if r.size(a)*r.size(b) > walkMatches*r.Spec().Items {
			return r.byWalk(op)
		}
		return redisCommand{r.build("ZINTER", "2", setKey(a), setKey(b)), true}
	case workload.TagCount:
		command.Completed = r.build("ZCARD", setKey(a))
	case workload.BoolCount:
		command.Completed = r.eval(boolSetsScript, setKey(a), setKey(b), setKey(c))
	default:
		command.Completed = r.build("ZINTERCARD", "2", setKey(a), setKey(b))
	}
	return command
}

func (r *redis) byWalk(op workload.Operation) redisCommand {
	rarer, commoner := r.rarerFirst(op)
	return redisCommand{Completed: r.eval(walkScript, setKey(rarer), setKey(commoner))}
}

func (r *redis) byBitmaps(op workload.Operation) redisCommand {
	switch a, b, c := op.Tags[0], op.Tags[1], op.Tags[2]; {
	case max(a, b, c) >= workload.PopularTags:
		return r.bySets(op)
	case op.Kind == workload.BoolCount:
		return redisCommand{Completed: r.eval(boolBitsScript, bitmapKey(a), bitmapKey(b), bitmapKey(c), setKey(c))}
	default:
		return redisCommand{Completed: r.eval(andBitsScript, bitmapKey(a), bitmapKey(b))}
	}
}

func (r *redis) perform(client rueidis.Client, spell func(workload.Operation) redisCommand) bench.Perform {
	return func(ctx context.Context, op workload.Operation, answer *workload.Answer) error {
		command := spell(op)
		result := client.Do(ctx, command.Completed)
		if answer == nil {
			return result.Error()
		}
		if op.Kind.Counts() {
			count, err := result.AsInt64()
			answer.Count = count
			return err
		}
		names, err := result.AsStrSlice()
		if command.oldestFirst {
			slices.Reverse(names)
			names = names[:min(len(names), workload.PageSize)]
		}
		if op.Kind == workload.ItemTags {
			names = r.tagsOfFields(names)
		}
		answer.Names = names
		return err
	}
}

// tagsOfFields passes on a field that is no tag's number, for the oracle to refuse.
func (r *redis) tagsOfFields(fields []string) (names []string) {
	for _, field := range fields {
		if tag, err := strconv.Atoi(field); err == nil && tag >= 0 && tag < r.Spec().Tags {
			names = append(names, r.TagName(int32(tag)))
		} else if field != numberField {
			names = append(names, field)
		}
	}
	return names
}
