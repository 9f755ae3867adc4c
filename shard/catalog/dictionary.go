package catalog

import (
	"encoding/binary"
	"slices"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

func (c *Catalog) numberKey(namespace uint32, kind wire.Term_Kind, key string) []byte {
	return append(append(c.key(termNumberRow, namespace), byte(kind)), key...)
}

func (c *Catalog) termRow(from reader, number uint32) *wire.Term {
	row := &wire.Term{}
	rows.Must(row.UnmarshalVTUnsafe(from.Get(c.key(termRow, number))))
	return row
}

// numbered returns the term that a number stands for. Its number is zero if there is none.
func (c *Catalog) numbered(from reader, number uint32) *wire.Term {
	found := c.termRow(from, number)
	if found.MergedInto != 0 {
		return c.termRow(from, found.MergedInto)
	}
	return found
}

// keyed returns the term that has a key, as its own or as a synonym's.
func (c *Catalog) keyed(from reader, namespace uint32, kind wire.Term_Kind, key string) *wire.Term {
	if number := decodeNumber(from.Get(c.numberKey(namespace, kind, key))); number != 0 {
		return c.termRow(from, number)
	}
	return &wire.Term{}
}

func decodeNumber(data []byte) uint32 {
	number, _ := binary.Uvarint(data)
	return uint32(number)
}

// put stores a term, and points its keys and the numbers merged into it at it.
func (c *Catalog) put(batch rows.Batch, t *wire.Term) {
	batch.Set(c.key(termRow, t.Number), encode(t))
	for _, key := range t.Keys() {
		batch.Set(c.numberKey(t.Namespace, t.Kind, key), binary.AppendUvarint(nil, uint64(t.Number)))
	}
	for _, number := range t.Merged {
		batch.Set(c.key(termRow, number), encode(&wire.Term{MergedInto: t.Number}))
	}
}

// drop reverses put.
func (c *Catalog) drop(batch rows.Batch, t *wire.Term) {
	for _, key := range t.Keys() {
		batch.Delete(c.numberKey(t.Namespace, t.Kind, key))
	}
	for _, number := range append([]uint32{t.Number}, t.Merged...) {
		batch.Delete(c.key(termRow, number))
	}
}

var errNamespaceDeleted = problem.New(problem.Unavailable, "the namespace was deleted during the request")

func (c *Catalog) createTerms(batch rows.Batch, create *wire.CreateTerms) (*wire.Reply, error) {
	reply := &wire.Reply{Terms: make([]*wire.Term, len(create.Terms)), DictionaryVersion: c.version(batch)}
	if len(create.Terms) == 0 {
		return reply, nil
	}
	if c.restoration(batch).Unfinished {
		return nil, backup.ErrRestoring
	}
	namespace := create.Terms[0].Namespace
	if namespace != 0 && c.termRow(batch, namespace).Number == 0 {
		return nil, errNamespaceDeleted
	}
	if create.LimitedUser != "" {
		fresh := slices.DeleteFunc(slices.Clone(create.Terms), func(t *wire.Term) bool {
			return t.Kind != wire.Term_TAG || c.keyed(batch, t.Namespace, t.Kind, t.Key).Number != 0
		})
		if err := c.spendAllowance(batch, namespace, create, len(fresh)); err != nil {
			return nil, err
		}
	}
	seed := c.idSeed(batch)
	for i, wanted := range create.Terms {
		if reply.Terms[i] = c.keyed(batch, wanted.Namespace, wanted.Kind, wanted.Key); reply.Terms[i].Number != 0 {
			continue
		}
		numbers := uint64(1)
		if wanted.Kind == wire.Term_NAMESPACE {
			numbers = record.NamespaceTerms
		}
		var ok bool
		if wanted.Number, ok = take(batch, c.key(termCounterRow), numbers, term.MaxNumber); !ok {
			return nil, wire.Refuse(wire.Refusal_REJECTED, "the cluster has used all %d of its tag ids", uint32(term.MaxNumber))
		}
		if wanted.Kind == wire.Term_TAG {
			wanted.Id = term.ID(seed, wanted.Number)
		}
		c.put(batch, wanted)
		reply.Terms[i] = wanted
	}
	return reply, nil
}

// LastTerm returns the highest number given so far.
func (c *Catalog) LastTerm() uint32 {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	return decodeNumber(c.Get(c.key(termCounterRow)))
}

// FindTerms returns each of the wanted terms, with number zero where there is none, and the last number given.
func (c *Catalog) FindTerms(find *wire.FindTerms) *wire.Reply {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	reply := &wire.Reply{Terms: make([]*wire.Term, len(find.Terms)), DictionaryVersion: c.version(c.Space)}
	reply.Number = uint64(decodeNumber(c.Get(c.key(termCounterRow))))
	for i, wanted := range find.Terms {
		if wanted.Number != 0 {
			reply.Terms[i] = c.numbered(c.Space, wanted.Number)
		} else {
			reply.Terms[i] = c.keyed(c.Space, wanted.Namespace, wanted.Kind, wanted.Key)
		}
	}
	return reply
}

// ListTags returns the first terms, in the order of their keys, that have the prefix and follow a key.
func (c *Catalog) ListTags(list *wire.ListTags) *wire.Reply {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	// Keys are UTF-8, so no key holds the byte 0xff, and none ends in a zero byte.
	start, end := max(list.Prefix, list.After+"\x00"), list.Prefix+"\xff"
	reply := &wire.Reply{DictionaryVersion: c.version(c.Space)}
	if start >= end {
		return reply
	}
	var skipped uint64
	keyStart := len(c.numberKey(list.Namespace, list.Kind, ""))
	for key, number := range c.Scan(c.numberKey(list.Namespace, list.Kind, start), c.numberKey(list.Namespace, list.Kind, end)) {
		if len(reply.Terms) == int(list.Limit) {
			break
		}
		switch found := c.termRow(c.Space, decodeNumber(number)); {
		case !list.Synonyms && found.Key != string(key[keyStart:]):
		case skipped < list.Skip:
			skipped++
		default:
			reply.Terms = append(reply.Terms, found)
		}
	}
	return reply
}
