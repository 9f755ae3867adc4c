package query

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

// format writes a tree as a query with every name quoted and every list bracketed.
func format(n *Node) string {
	if n == nil {
		return ""
	}
	var parts []string
	for _, child := range n.Children {
		parts = append(parts, format(child))
	}
	switch n.Op {
	case Name:
		return Quote(n.Text)
	case Prefix:
		return Quote(n.Text) + "*"
	case AnyTag:
		return "*"
	case Not:
		return "-" + parts[0]
	case And:
		return "(" + strings.Join(parts, " AND ") + ")"
	default:
		return "(" + strings.Join(parts, " OR ") + ")"
	}
}

var trees = map[string]string{
	"":                       ``,
	" \t\n":                  ``,
	`Bug`:                    `"Bug"`,
	`a b and c`:              `("a" AND "b" AND "c")`,
	"a\u3000b":               `("a" AND "b")`,
	`a Or b c`:               `("a" OR ("b" AND "c"))`,
	`a AND b OR c`:           `(("a" AND "b") OR "c")`,
	`not a b`:                `(-"a" AND "b")`,
	`a NOT b`:                `("a" AND -"b")`,
	`a OR NOT b`:             `("a" OR -"b")`,
	`NOT NOT a`:              `--"a"`,
	`-a -"b c" -(d OR e)`:    `(-"a" AND -"b c" AND -("d" OR "e"))`,
	`(a b) ((c d))`:          `("a" AND "b" AND "c" AND "d")`,
	`(a OR b) OR (c OR d)`:   `("a" OR "b" OR "c" OR "d")`,
	`(a OR b)c`:              `(("a" OR "b") AND "c")`,
	`NOT(a)`:                 `-"a"`,
	`role::* "dark m"* or*`:  `("role::"* AND "dark m"* AND "or"*)`,
	`* -*`:                   `(* AND -*)`,
	`c++ c# a-b a- ci/cd \n`: `("c++" AND "c#" AND "a-b" AND "a-" AND "ci/cd" AND "\\n")`,
	`android order note`:     `("android" AND "order" AND "note")`,
	`"and" "-x" "*" "(a)"`:   `("and" AND "-x" AND "*" AND "(a)")`,
	`"the \"big\" \\ one"`:   `"the \"big\" \\ one"`,
}

func TestParse(t *testing.T) {
	for q, want := range trees {
		if tree, err := Parse(q); err != nil || format(tree) != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", q, format(tree), err, want)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for q, want := range map[string]string{
		`a AND`:        `position 6: expected a tag, but the query ends`,
		`NOT`:          `position 4: expected a tag`,
		`or a`:         `position 1: expected a tag before the operator "or"`,
		`été AND OR b`: `position 9: expected a tag before the operator "OR"`,
		`a (b (c)`:     `position 3: this "(" is never closed`,
		`a) b`:         `position 2: ")" closes no bracket`,
		`()`:           `position 2: expected a tag before ")"`,
		`a - b`:        `position 3: "-" must stand directly before`,
		`a -`:          `position 3: "-" must stand directly before`,
		`a "b c`:       `position 3: this quote is never closed`,
		`"b\`:          `position 1: this quote is never closed`,
		`"a\nb"`:       `position 3: unknown escape`,
		`""`:           `position 1: the quotes hold no name`,
		`"a"b`:         `position 4: expected a space`,
		`role::"a b"`:  `position 7: a quote inside`,
		`*fix`:         `position 1: "*" may only end a prefix`,
		"\ufffd\xff":   `position 2: the text is not valid UTF-8`,
	} {
		tree, err := Parse(q)
		if err == nil || problem.From(err).Code != problem.InvalidQuery || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %s, %v; want an error with %q", q, format(tree), err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		before, after string
		most          int
	}{
		{"a OR ", "", limits.QueryTerms - 1},
		{"-(a) ", "", limits.QueryTerms - 1},
		{"(", ")", limits.QueryNesting},
		{"NOT ", "", limits.QueryNesting},
		{"-", "", limits.QueryNesting},
		{"-(a OR b ", ")", limits.QueryNesting},
	} {
		repeated := func(n int) string { return strings.Repeat(c.before, n) + "z" + strings.Repeat(c.after, n) }
		if _, err := Parse(repeated(c.most)); err != nil {
			t.Errorf("%d of %q: %v", c.most, c.before, err)
		}
		if _, err := Parse(repeated(c.most + 1)); err == nil || problem.From(err).Code != problem.LimitExceeded {
			t.Errorf("%d of %q: %v; want limit_exceeded", c.most+1, c.before, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for q := range trees {
		f.Add(q)
	}
	f.Fuzz(func(t *testing.T, q string) {
		if q != "" && utf8.ValidString(q) {
			if tree, err := Parse(Quote(q)); err != nil || tree.Op != Name || tree.Text != q {
				t.Errorf("Parse(Quote(%q)) = %s, %v", q, format(tree), err)
			}
		}
		tree, err := Parse(q)
		if err != nil {
			return
		}
		again, err := Parse(format(tree))
		if err != nil && problem.From(err).Code == problem.LimitExceeded {
			return // format adds brackets
		}
		if !reflect.DeepEqual(tree, again) {
			t.Errorf("%q parses as %s, and that as %s, %v", q, format(tree), format(again), err)
		}
	})
}
