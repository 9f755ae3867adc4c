// Package survey builds the pages in which a replica shows its rows to a verify.
// A page is small however large the rows are, and a row that stays unchanged while
// its slot is surveyed shows in full, exactly once. A damaged row is a fault, never a panic.
package survey

import (
	"bytes"
	"iter"
	"math"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

const (
	// A page is full at pageBytes, counting about what each of its parts takes to send.
	pageBytes                                = 256 << 10
	summaryBytes, listingBytes, ordinalBytes = 32, 16, 4

	maxFaults = 100
)

// Page is the answer to a survey, in the making.
type Page struct {
	*wire.Inspection
	View *rows.View
	Slot place.Slot
	From *wire.Survey_Cursor

	stripeBits uint32
	bytes      int
}

// NewPage returns an empty page, to be filled from a view of the survey's slot.
func NewPage(survey *wire.Survey, view *rows.View, stripeBits uint32) *Page {
	return &Page{Inspection: &wire.Inspection{}, View: view, Slot: place.Slot(survey.Slot), From: survey.From, stripeBits: stripeBits}
}

func (p *Page) full() bool { return p.bytes >= pageBytes }

// Rows yields the slot's rows of a kind, from the cursor until the page is full.
// The key lasts for one step; the value is the caller's.
func (p *Page) Rows(kind rows.Kind) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		start := rows.AppendKey(nil, p.Slot, kind)
		if p.From != nil {
			start = p.From.Row
		}
		for key, value := range p.View.Rows(start, rows.AppendKey(nil, p.Slot, kind+1)) {
			if p.full() {
				p.Next = &wire.Survey_Cursor{Row: bytes.Clone(key)}
				return
			}
			if !yield(key, bytes.Clone(value)) {
				return
			}
		}
	}
}

// Summarize returns the summary of an encoded card. It has no checksum if the card is empty or malformed.
func Summarize(namespace uint32, card []byte) *wire.Summary {
	decoded := record.Card{Record: record.Record{Tags: make([]record.Tagging, 0, 8)}}
	if len(card) == 0 || decoded.Decode(card) != nil {
		return &wire.Summary{Namespace: namespace}
	}
	return &wire.Summary{
		Namespace: namespace, Id: strings.Clone(decoded.ID), // a copy, which keeps no page of cards in memory
		Ordinal: decoded.Ordinal, Version: decoded.Version, Exists: decoded.Exists, Checksum: xxhash.Sum64(card) | 1,
	}
}

// AddSummary adds the summary of a record or card in the row with the given key.
func (p *Page) AddSummary(key []byte, summary *wire.Summary) {
	if summary.Checksum == 0 {
		p.AddUnreadable(key)
		return
	}
	p.Summaries = append(p.Summaries, summary)
	p.bytes += summaryBytes + len(summary.Id)
}

// AddListings adds the ascending ordinals that the row with the given key lists under a term, and reports
// whether they all fitted. A row's terms must come in ascending order. The page keeps the list.
func (p *Page) AddListings(key []byte, namespace, term uint32, ordinals []uint32) bool {
	if bytes.Equal(key, p.From.GetRow()) {
		if term < p.From.Term {
			return true
		} else if term == p.From.Term {
			ordinals = flat.Between(ordinals, p.From.Ordinal, math.MaxUint32)
		}
	}
	for len(ordinals) > 0 {
		if p.full() {
			p.Next = &wire.Survey_Cursor{Row: bytes.Clone(key), Term: term, Ordinal: ordinals[0]}
			return false
		}
		count := min(flat.Through(ordinals, ordinals[0]|(1<<p.stripeBits-1)), (pageBytes-p.bytes)/ordinalBytes+1)
		p.Listings = append(p.Listings, &wire.Listing{Namespace: namespace, Term: term, Ordinals: ordinals[:count:count]})
		ordinals, p.bytes = ordinals[count:], p.bytes+listingBytes+count*ordinalBytes
	}
	return true
}

// AddUnreadable notes that the row with the given key cannot be decoded.
func (p *Page) AddUnreadable(key []byte) {
	p.AddFault(&wire.Fault{Kind: wire.Fault_UNREADABLE, Row: bytes.Clone(key)})
}

// AddFault counts a fault, and keeps it if it is among the first.
func (p *Page) AddFault(fault *wire.Fault) {
	if p.FaultCount++; len(p.Faults) < maxFaults {
		p.Faults = append(p.Faults, fault)
	}
}

// Unlisted returns a listing of the ordinals for which lists reports false.
func Unlisted(listing *wire.Listing, lists func(ordinal uint32) bool) *wire.Listing {
	unlisted := &wire.Listing{}
	for _, ordinal := range listing.Ordinals {
		if !lists(ordinal) {
			unlisted.Ordinals = append(unlisted.Ordinals, ordinal)
		}
	}
	return unlisted
}
