// Package match builds queries over terms and evaluates them on bitmaps. The
// same evaluator runs on a router, over homes, and on a replica, over one stripe.
package match

import (
	"iter"

	"github.com/tagshard/tagshard/internal/wire"
)

// Builder makes expressions over one namespace. It folds away the parts that
// match everything or nothing.
type Builder struct {
	// All is the term that every item has.
	All uint32
}

// Term matches the items that have a term. Zero, the unknown term, matches nothing.
func Term(term uint32) *wire.Expr {
	if term == 0 {
		return &wire.Expr{}
	}
	return &wire.Expr{Op: wire.Expr_TERM, Term: term}
}

// IsNothing reports whether expr is the expression that no item matches.
func IsNothing(expr *wire.Expr) bool { return expr.Op == wire.Expr_OR && len(expr.Include) == 0 }

func (b Builder) isAll(expr *wire.Expr) bool { return expr.Op == wire.Expr_TERM && expr.Term == b.All }

// Or matches the items that match any part.
func (b Builder) Or(parts ...*wire.Expr) *wire.Expr {
	var include []*wire.Expr
	for _, part := range parts {
		switch {
		case b.isAll(part):
			return part
		case part.Op == wire.Expr_OR:
			include = append(include, part.Include...)
		default:
			include = append(include, part)
		}
	}
	if len(include) == 1 {
		return include[0]
	}
	return &wire.Expr{Op: wire.Expr_OR, Include: include}
}

// And matches the items that match every part: with no parts, all items.
func (b Builder) And(parts ...*wire.Expr) *wire.Expr {
	include := make([]*wire.Expr, 0, len(parts))
	var exclude []*wire.Expr
	for _, part := range parts {
		switch {
		case IsNothing(part):
			return part
		case part.Op == wire.Expr_AND:
			exclude = append(exclude, part.Exclude...)
			if !b.isAll(part.Include[0]) {
				include = append(include, part.Include...)
			}
		case !b.isAll(part):
			include = append(include, part)
		}
	}
	if len(include) == 0 {
		include = append(include, Term(b.All))
	}
	if len(include) == 1 && len(exclude) == 0 {
		return include[0]
	}
	return &wire.Expr{Op: wire.Expr_AND, Include: include, Exclude: exclude}
}

// Not matches the items that do not match part.
func (b Builder) Not(part *wire.Expr) *wire.Expr {
	if IsNothing(part) {
		return Term(b.All)
	}
	return &wire.Expr{Op: wire.Expr_AND, Include: []*wire.Expr{Term(b.All)}, Exclude: []*wire.Expr{part}}
}

// Required yields the terms that every match of expr has, as far as its top level shows.
func Required(expr *wire.Expr) iter.Seq[*wire.Expr] {
	return func(yield func(*wire.Expr) bool) {
		if expr.Op == wire.Expr_TERM {
			yield(expr)
		}
		for _, part := range expr.Include {
			if expr.Op == wire.Expr_AND && part.Op == wire.Expr_TERM && !yield(part) {
				return
			}
		}
	}
}

// AppendTerms appends the terms in expr, repeats included.
func AppendTerms(terms []uint32, expr *wire.Expr) []uint32 {
	if expr.Op == wire.Expr_TERM {
		return append(terms, expr.Term)
	}
	for _, part := range expr.Include {
		terms = AppendTerms(terms, part)
	}
	for _, part := range expr.Exclude {
		terms = AppendTerms(terms, part)
	}
	return terms
}
