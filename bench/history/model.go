// Package history records operations on items, and checks that they are linearizable.
//
// The model is the public contract, written without the server's code: an item
// has ordered tags and a version that rises by one with each change, and never
// otherwise. A write that failed must have had no effect. One whose outcome is
// unknown may take effect once, at any time after it began, or never.
package history

import (
	"fmt"
	"strings"
	"time"
)

// State is an item at one moment.
type State struct {
	Version uint64 `json:"version"`
	Exists  bool   `json:"exists"`
	// Tags has a letter for each tag, in the order attached.
	Tags string `json:"tags"`
}

func (s State) String() string {
	if !s.Exists {
		return fmt.Sprintf("v%d absent", s.Version)
	}
	return fmt.Sprintf("v%d [%s]", s.Version, s.Tags)
}

// Kind is what an operation does.
type Kind string

// The kinds.
const (
	Read    Kind = "read"
	Attach  Kind = "attach"
	Detach  Kind = "detach"
	Replace Kind = "replace"
	Delete  Kind = "delete"
)

// Outcome is what the caller learned.
type Outcome string

// The outcomes.
const (
	OK       Outcome = "ok"
	Conflict Outcome = "conflict" // IfVersion did not match
	Failed   Outcome = "failed"
	Unknown  Outcome = "unknown"
)

// Operation is one call and its answer.
type Operation struct {
	// Caller makes one call at a time, through the process named by Via.
	Caller int    `json:"caller"`
	Via    string `json:"via"`

	Item      string  `json:"item"`
	Kind      Kind    `json:"kind"`
	Tags      string  `json:"tags,omitempty"`
	IfVersion *uint64 `json:"if_version,omitempty"`

	// Began and Ended are on one monotonic clock.
	Began   time.Duration `json:"began_ns"`
	Ended   time.Duration `json:"ended_ns"`
	Outcome Outcome       `json:"outcome"`
	// Saw is the item in the answer, if the outcome is OK.
	Saw State `json:"saw"`
}

func (op Operation) String() string {
	text := strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", op.Via, op.Kind, op.Item, op.Tags))
	if op.IfVersion != nil {
		text += fmt.Sprintf(" if v%d", *op.IfVersion)
	}
	if op.Outcome == OK {
		return fmt.Sprintf("%s -> %v", text, op.Saw)
	}
	return fmt.Sprintf("%s -> %s", text, op.Outcome)
}

// apply returns the item after op, and whether op's condition held.
func (op Operation) apply(before State) (after State, held bool) {
	if op.IfVersion != nil && *op.IfVersion != before.Version {
		return before, false
	}
	after = before
	switch op.Kind {
	case Attach:
		after.Exists, after.Tags = true, before.Tags+without(op.Tags, before.Tags)
	case Detach:
		after.Tags = without(before.Tags, op.Tags)
	case Replace:
		// A tag that stays keeps its place.
		kept := without(before.Tags, without(before.Tags, op.Tags))
		after.Exists, after.Tags = true, kept+without(op.Tags, kept)
	case Delete:
		after.Exists, after.Tags = false, ""
	}
	if after != before {
		after.Version++
	}
	return after, true
}

func without(tags, unwanted string) string {
	return strings.Map(func(tag rune) rune {
		if strings.ContainsRune(unwanted, tag) {
			return -1
		}
		return tag
	}, tags)
}
