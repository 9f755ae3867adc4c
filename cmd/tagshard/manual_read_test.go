//go:build unix

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

type exampleKind int

const (
	shellStatement exampleKind = iota
	goStatements
	// mention is a command line within a sentence or a table. It may have placeholders, so it is checked and not run.
	mention
)

// dataLanguages mark the blocks that are not code. A block with no language is shell.
var dataLanguages = []string{"text", "csv", "json"}

// launchers are the ways in which a page calls the binary.
var launchers = [][]string{{"tagshard"}, {"sudo", "tagshard"}, {"docker", "compose", "run", "--rm", "cli"}}

type example struct {
	kind          exampleKind
	section, text string
	// calls holds the words of each program that a command line runs.
	calls [][]string
}

// readExamples returns a page's code in order, and a shell block statement by statement.
func readExamples(page string, source []byte) (examples []example, err error) {
	var section string
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		code, kind, language := "", shellStatement, ""
		switch node := node.(type) {
		case *ast.Heading:
			section = string(node.Lines().Value(source))
		case *ast.CodeBlock:
			code = string(node.Lines().Value(source))
		case *ast.FencedCodeBlock:
			code, language = string(node.Lines().Value(source)), string(node.Language(source))
		case *ast.CodeSpan:
			if span := spanText(node, source); strings.HasPrefix(span, "tagshard ") || strings.Contains(span, "(tagshard ") {
				code, kind = span, mention
			}
		}
		switch {
		case code == "" || slices.Contains(dataLanguages, language) || startsWithAny(strings.TrimSpace(code), notCommands):
		case language == "go":
			examples = append(examples, example{kind: goStatements, section: section, text: code})
		case language == "" || language == "sh":
			script, err := syntax.NewParser().Parse(strings.NewReader(code), page)
			if err != nil {
				return ast.WalkStop, fmt.Errorf("%q is not shell; if it is data, fence it as one of %q: %w", code, dataLanguages, err)
			}
			for _, statement := range script.Stmts {
				calls, err := callsIn(statement)
				if err != nil {
					return ast.WalkStop, err
				}
				examples = append(examples, example{kind, section, code[statement.Pos().Offset():statement.End().Offset()], calls})
			}
		default:
			return ast.WalkStop, fmt.Errorf("a block is in the unknown language %q", language)
		}
		return ast.WalkContinue, nil
	})
	return examples, err
}

func spanText(span *ast.CodeSpan, source []byte) string {
	var joined []byte
	for part := span.FirstChild(); part != nil; part = part.NextSibling() {
		joined = append(joined, part.(*ast.Text).Value(source)...)
	}
	return string(joined)
}

// callsIn takes variables and substitutions as empty.
func callsIn(statement *syntax.Stmt) (calls [][]string, err error) {
	config := &expand.Config{
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
	syntax.Walk(statement, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && err == nil {
			var words []string
			if words, err = expand.Fields(config, call.Args...); len(words) > 0 {
				calls = append(calls, words)
			}
		}
		return true
	})
	return calls, err
}

// checkUsage holds each call of the binary against its real commands and flags.
func (e example) checkUsage() error {
	for _, words := range e.calls {
		for _, launcher := range launchers {
			if len(words) < len(launcher) || !slices.Equal(words[:len(launcher)], launcher) {
				continue
			}
			root := newRootCommand()
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(words[len(launcher):])
			if err != nil {
				return err
			}
			if err := cmd.ParseFlags(rest); err != nil {
				return err
			}
			args := cmd.Flags().Args()
			if e.kind == mention && len(args) == 0 {
				continue
			}
			if cmd.HasSubCommands() && !strings.Contains(cmd.Use, " ") && len(args) > 0 {
				return fmt.Errorf("%s has no command %q", cmd.CommandPath(), args)
			}
			if err := cmd.ValidateArgs(args); err != nil {
				return err
			}
		}
	}
	return nil
}

func startsWithAny(text string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
}
