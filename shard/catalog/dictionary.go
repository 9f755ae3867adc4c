package catalog

import (
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

func (c *Catalog) numberKey(namespace uint32, kind wire.Term_Kind, key string) []byte {
	return append(append(c.key(termNumberRow, namespace), byte(kind)), key...)
}

// find returns the stored term with the number, or else the key, of wanted. Its number is zero if there is none.
func (c *Catalog) find(from reader, wanted *wire.Term) *wire.Term {
	number := wanted.Number
	if number == 0 {
		number = decodeNumber(from.Get(c.numberKey(wanted.Namespace, wanted.Kind, wanted.Key)))
	}
	found := &wire.Term{}
	if number != 0 {
		rows.Must(found.UnmarshalVTUnsafe(from.Get(c.key(termRow, number))))
	}
	return found
}

func decodeNumber(data []byte) uint32 {
	number, _ := binary.Uvarint(data)
	return uint32(number)
}

func (c *Catalog) createTerms(batch rows.Batch, terms []*wire.Term) (*wire.Reply, error) {
	cluster := c.layout(batch).GetCluster()
	reply := &wire.Reply{Terms: make([]*wire.Term, len(terms))}
	for i, wanted := range terms {
		wanted.Number = 0
		if reply.Terms[i] = c.find(batch, wanted); reply.Terms[i].Number != 0 {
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
			wanted.Id = term.ID(cluster, wanted.Number)
		}
		batch.Set(c.key(termRow, wanted.Number), encode(wanted))
		batch.Set(c.numberKey(wanted.Namespace, wanted.Kind, wanted.Key), binary.AppendUvarint(nil, uint64(wanted.Number)))
		reply.Terms[i] = wanted
	}
	return reply, nil
}

// FindTerms returns each of the wanted terms, with number zero where there is none.
func (c *Catalog) FindTerms(find *wire.FindTerms) *wire.Reply {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	reply := &wire.Reply{Terms: make([]*wire.Term, len(find.Terms))}
	for i, wanted := range find.Terms {
		reply.Terms[i] = c.find(c.Space, wanted)
	}
	return reply
}

// ListTags returns the first tags, in the order of their keys, that have the prefix and follow a key.
func (c *Catalog) ListTags(list *wire.ListTags) *wire.Reply {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	// Keys are UTF-8, so no key holds the byte 0xff, and none ends in a zero byte.
	start, end := max(list.Prefix, list.After+"\x00"), list.Prefix+"\xff"
	reply := &wire.Reply{}
	if start >= end {
		return reply
	}
	var skipped uint64
	for _, number := range c.Scan(c.numberKey(list.Namespace, wire.Term_TAG, start), c.numberKey(list.Namespace, wire.Term_TAG, end)) {
		if len(reply.Terms) == int(list.Limit) {
			break
		}
		if skipped < list.Skip {
			skipped++
			continue
		}
		reply.Terms = append(reply.Terms, c.find(c.Space, &wire.Term{Number: decodeNumber(number)}))
	}
	return reply
}
