package node

import (
	"context"
	"iter"
	"slices"
	"strconv"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/complete"
)

// fewTerms is how many new terms, of any namespace, are always cheaper to look through than to start over.
const fewTerms = 1024

// names is a namespace's index, and a state of the dictionary that it has reached.
// A snapshot only moves the dictionary forward, so it needs no care of its own.
type names struct {
	index    *complete.Index
	version  uint64
	lastTerm uint32
}

func (c *completer) namesOf(namespace uint32) *names {
	stored, _ := c.namespaces.Load(namespace)
	known, _ := stored.(*names)
	return known
}

// currentNames returns a namespace's index, once it shows all that the catalog has applied.
func (n *Node) currentNames(ctx context.Context, namespace uint32) (*complete.Index, error) {
	version, lastTerm := n.catalog.Version(), n.catalog.LastTerm()
	if n.completer.pruned.Swap(version) != version {
		n.startUpdate("prune", n.pruneNames)
	}
	var known *names
	err := n.updateUntil(ctx, strconv.Itoa(int(namespace)), func() error { return n.updateNames(namespace) }, func() bool {
		known = n.completer.namesOf(namespace)
		return known != nil && known.version >= version && known.lastTerm >= lastTerm
	})
	if err != nil {
		return nil, err
	}
	return known.index, nil
}

// updateNames builds a namespace's index, or applies what has changed. The state
// that it records is read first: what changes meanwhile is applied again next time.
func (n *Node) updateNames(namespace uint32) error {
	next := &names{index: &complete.Index{}, version: n.catalog.Version(), lastTerm: n.catalog.LastTerm()}
	tags, outdated := n.catalog.AllTags(namespace), []uint32(nil)
	if known := n.completer.namesOf(namespace); known != nil && int(next.lastTerm-known.lastTerm) <= fewTerms+known.index.Len() {
		if changes, _, whole := n.catalog.ChangesSince(known.version); whole {
			outdated = changedTags(changes, namespace)
			next.index, tags = known.index, n.tagsToAdd(namespace, outdated, known.lastTerm+1, next.lastTerm)
		}
	}
	var batch complete.Batch
	var numbers []uint32
	unswept := map[uint32][]uint32{}
	for tag := range tags {
		if err := n.life.Err(); err != nil {
			return err
		}
		batch.Add(tag.Number, tag.Key, tag.Keys()[1:]...)
		if numbers = append(numbers, tag.Number); len(tag.Unswept) > 0 {
			unswept[tag.Number] = tag.Unswept
		}
	}
	next.index.Put(&batch, outdated...)
	n.completer.usage.rank(namespace, next.index, numbers, unswept)
	n.completer.namespaces.Store(namespace, next)
	go next.index.Compact()
	return nil
}

// changedTags returns the numbers of a namespace's tags in some changes.
func changedTags(changes []*wire.Change, namespace uint32) (numbers []uint32) {
	for _, change := range changes {
		for _, term := range change.Terms {
			if term.Kind == wire.Term_TAG && term.Namespace == namespace {
				numbers = append(numbers, term.Number)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// tagsToAdd yields those of the changed tags that still exist, and the new ones from first to last.
func (n *Node) tagsToAdd(namespace uint32, changed []uint32, first, last uint32) iter.Seq[*wire.Term] {
	return func(yield func(*wire.Term) bool) {
		for _, number := range changed {
			if tag := n.termNumbered(number); number < first && tag.Number == number && !yield(tag) {
				return
			}
		}
		n.catalog.TagsBetween(namespace, first, last)(yield)
	}
}

// pruneNames frees the indexes of deleted namespaces, which no request names again.
func (n *Node) pruneNames() error {
	for key := range n.completer.namespaces.Range {
		if namespace := key.(uint32); n.termNumbered(namespace).Number == 0 {
			n.completer.namespaces.Delete(namespace)
			n.completer.usage.forget(namespace)
		}
	}
	return nil
}

func (n *Node) termNumbered(number uint32) *wire.Term {
	return n.catalog.FindTerms(&wire.FindTerms{Terms: []*wire.Term{{Number: number}}}).Terms[0]
}
