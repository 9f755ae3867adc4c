// Package query parses the text form of a search into a tree. It knows the
// syntax only: names come out as typed, to be folded and resolved by the caller.
//
//	or   = and { "OR" and }
//	and  = not { [ "AND" ] not }
//	not  = ( "NOT" | "-" ) not | "(" or ")" | term
//	term = ( word | quoted ) [ "*" ] | "*"
//
// A tree has at most limits.QueryTerms leaves, and at most limits.QueryNesting
// brackets and as many negations around any one, so callers may recurse on it.
package query

import "strings"

// Op is the kind of a node.
type Op uint8

// The kinds of node.
const (
	Name   Op = iota // items with the tag named Text
	Prefix           // items with a tag whose name starts with Text
	AnyTag           // items with at least one tag
	And              // two or more children, none of them an And
	Or               // two or more children, none of them an Or
	Not              // one child
)

// Node is a query or a part of one.
type Node struct {
	Op Op
	// Text is the name or prefix as typed, without quotes, escapes or the star.
	Text     string
	Children []*Node
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Quote returns the term that stands for exactly this name.
func Quote(name string) string {
	return `"` + escaper.Replace(name) + `"`
}
