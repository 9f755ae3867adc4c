package query

import (
	"strings"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

// Parse returns the tree of q, or nil if q is blank. Its error is a *problem.Error.
func Parse(q string) (*Node, error) {
	p := parser{scanner: scanner{source: q}}
	if !utf8.ValidString(q) {
		return nil, p.syntaxError(firstInvalidByte(q), "the text is not valid UTF-8")
	}
	if err := p.advance(); err != nil || p.token.kind == tokenEnd {
		return nil, err
	}
	root, err := p.parseOr()
	if err != nil {
		return nil, err
	}
	if p.token.kind == tokenClose {
		return nil, p.syntaxError(p.token.start, `")" closes no bracket`)
	}
	return root, nil
}

func firstInvalidByte(s string) int {
	for offset, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[offset:], string(utf8.RuneError)) {
			return offset
		}
	}
	return len(s)
}

// parser descends the grammar. Each method starts on the first token of its
// rule and stops on the first token after it.
type parser struct {
	scanner
	terms int
	// brackets and negations count those around the current token.
	brackets, negations int
}

func (p *parser) parseOr() (*Node, error) {
	var tree *Node
	for {
		operand, err := p.parseAnd()
		if err != nil {
			return nil, err
		}
		tree = join(Or, tree, operand)
		if p.token.kind != tokenOr {
			return tree, nil
		}
		if err := p.advance(); err != nil {
			return nil, err
		}
	}
}

func (p *parser) parseAnd() (*Node, error) {
	var tree *Node
	for {
		operand, err := p.parseOperand()
		if err != nil {
			return nil, err
		}
		tree = join(And, tree, operand)
		switch p.token.kind {
		case tokenOr, tokenClose, tokenEnd:
			return tree, nil
		case tokenAnd:
			if err := p.advance(); err != nil {
				return nil, err
			}
		}
	}
}

// join returns left op right as one flat node. left may be nil, and may be reused.
func join(op Op, left, right *Node) *Node {
	if left == nil {
		return right
	}
	if left.Op != op {
		left = &Node{Op: op, Children: []*Node{left}}
	}
	if right.Op == op {
		left.Children = append(left.Children, right.Children...)
	} else {
		left.Children = append(left.Children, right)
	}
	return left
}

func (p *parser) parseOperand() (*Node, error) {
	switch first := p.token; first.kind {
	case tokenTerm:
		if p.terms++; p.terms > limits.QueryTerms {
			return nil, p.limitError("has too many terms", limits.QueryTerms)
		}
		return first.term, p.advance()
	case tokenNot:
		return p.parseNegation()
	case tokenOpen:
		return p.parseBrackets()
	case tokenEnd:
		return nil, p.syntaxError(first.start, "expected a tag, but the query ends")
	case tokenClose:
		return nil, p.syntaxError(first.start, `expected a tag before ")"`)
	default:
		return nil, p.syntaxError(first.start, "expected a tag before the operator %s; put it in quotes if it is a name",
			excerpt.Quote(p.source[first.start:first.end]))
	}
}

func (p *parser) parseNegation() (*Node, error) {
	if p.negations++; p.negations > limits.QueryNesting {
		return nil, p.limitError("has too deep a nesting of NOT", limits.QueryNesting)
	}
	if err := p.advance(); err != nil {
		return nil, err
	}
	operand, err := p.parseOperand()
	if err != nil {
		return nil, err
	}
	p.negations--
	return &Node{Op: Not, Children: []*Node{operand}}, nil
}

func (p *parser) parseBrackets() (*Node, error) {
	if p.brackets++; p.brackets > limits.QueryNesting {
		return nil, p.limitError("has too deep a nesting of brackets", limits.QueryNesting)
	}
	opened := p.token.start
	if err := p.advance(); err != nil {
		return nil, err
	}
	inner, err := p.parseOr()
	if err != nil {
		return nil, err
	}
	if p.token.kind != tokenClose {
		return nil, p.syntaxError(opened, `this "(" is never closed`)
	}
	p.brackets--
	return inner, p.advance()
}

func (p *parser) limitError(excess string, limit int) error {
	return problem.New(problem.LimitExceeded, "the query %s at position %d; the limit is %d",
		excess, p.position(p.token.start), limit)
}
