package backup

import (
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// Contents is what the parts of a backup have shown so far. It checks them against each
// other, in a few bits for each item and term.
//
// The catalog is read after the slots, so it knows every number that an item holds, but
// may have retired some since. Contents works out which, for a restore to tidy.
type Contents struct {
	Header *wire.BackupHeader
	// End is nil until the last part.
	End *wire.BackupEnd
	// Once there is an end, these count what a restore would show: nothing that is deleted.
	Items, Tags, Namespaces int64

	inCatalog  bool
	lastTerm   uint32 // of those listed
	highest    uint32 // of those mentioned anywhere
	namespaces map[uint32]*namespace
}

type namespace struct {
	live        bool
	items       int64
	ordinals    roaring.Bitmap
	lastOrdinal uint32
	// tags and labels are those that items hold, less those that the catalog has listed.
	tags, labels roaring.Bitmap
	mergedInto   map[uint32]uint32
}

func (c *Contents) namespace(number uint32) *namespace {
	if c.namespaces[number] == nil {
		c.namespaces[number] = &namespace{mergedInto: map[uint32]uint32{}}
	}
	return c.namespaces[number]
}

func (c *Contents) add(part *wire.BackupPart) error {
	switch {
	case c.Header == nil && part.GetHeader().GetId() != 0:
		c.Header, c.namespaces = part.GetHeader(), map[uint32]*namespace{}
		return nil
	case c.Header == nil || c.End != nil:
	case part.GetSlot() != nil && !c.inCatalog:
		return CheckSlot(part.GetSlot(), c.addItem)
	case part.GetCatalog() != nil:
		c.inCatalog = true
		return c.addCatalog(part.GetCatalog())
	case part.GetEnd() != nil:
		return c.addEnd(part.GetEnd())
	}
	return errors.New("a part is unknown, or out of order")
}

func (c *Contents) addItem(number uint32, item *record.Record) error {
	n := c.namespace(number)
	if !n.ordinals.CheckedAdd(item.Ordinal) {
		return errors.New("another item has its ordinal")
	}
	if item.Exists {
		n.items++
	}
	for _, label := range [...]uint32{item.Service, item.Scope} {
		if label != 0 {
			n.labels.Add(label)
		}
	}
	for _, tag := range item.Tags {
		n.tags.Add(tag.Term)
	}
	return nil
}

func (c *Contents) addCatalog(page *wire.BackupCatalog) error {
	if err := CheckCatalog(page); err != nil {
		return err
	}
	for _, counter := range page.Counters {
		c.namespace(counter.Namespace).lastOrdinal = counter.LastOrdinal
	}
	for _, t := range page.Terms {
		if t.Number <= c.lastTerm {
			return fmt.Errorf("term %d is out of order", t.Number)
		}
		c.lastTerm = t.Number
		switch t.Kind {
		case wire.Term_NAMESPACE:
			c.lastTerm += record.NamespaceTerms - 1
			c.namespace(t.Number).live = true
			c.Namespaces++
		case wire.Term_TAG:
			c.addTag(t)
		default:
			c.namespace(t.Namespace).labels.Remove(t.Number)
		}
	}
	return nil
}

func (c *Contents) addTag(tag *wire.Term) {
	n := c.namespace(tag.Namespace)
	if n.tags.Remove(tag.Number); n.live {
		c.Tags++
	}
	for _, number := range tag.Merged {
		if c.highest = max(c.highest, number); n.tags.Contains(number) {
			n.mergedInto[number] = tag.Number
		}
	}
}

func (c *Contents) addEnd(end *wire.BackupEnd) error {
	if err := CheckEnd(end); err != nil {
		return err
	}
	for number, n := range c.namespaces {
		switch {
		case !n.live:
		case !n.labels.IsEmpty():
			return fmt.Errorf("an item holds the service or scope %d, which the dictionary lacks", n.labels.Minimum())
		case !n.ordinals.IsEmpty() && n.ordinals.Maximum() > n.lastOrdinal:
			return fmt.Errorf("an item of namespace %d has an ordinal that was never given", number)
		default:
			c.Items += n.items
		}
	}
	if max(c.lastTerm, c.highest) > end.LastTerm {
		return errors.New("a term has a number that was never given")
	}
	c.End = end
	return nil
}

// Untidy reports whether any item needs a Tidy. Like it, it needs the end.
func (c *Contents) Untidy() bool {
	for _, n := range c.namespaces {
		if !n.tags.IsEmpty() || !n.live && !n.ordinals.IsEmpty() {
			return true
		}
	}
	return false
}

// Tidy returns the edit that brings an item in line with the backup's dictionary, or nil if it needs none.
func (c *Contents) Tidy(row *wire.BackupSlot_Item) (*wire.Edit, error) {
	n := c.namespace(row.Namespace)
	if !n.live {
		return &wire.Edit{Id: row.Id, Purge: true}, nil
	}
	var item record.Record
	if err := item.Decode(row.Record); err != nil {
		return nil, err
	}
	var rewrites []*wire.Edit_Rewrite
	for _, tag := range item.Tags {
		if n.tags.Contains(tag.Term) {
			rewrites = append(rewrites, &wire.Edit_Rewrite{From: tag.Term, To: n.mergedInto[tag.Term]})
		}
	}
	if rewrites == nil {
		return nil, nil
	}
	return &wire.Edit{Id: row.Id, Rewrites: rewrites}, nil
}
