package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// output prints a command's results and notes. A failure to write results is kept for flush.
type output struct {
	json   bool
	stdout *bufio.Writer
	stderr io.Writer
}

func newOutput(cmd *cobra.Command, asJSON bool) *output {
	return &output{json: asJSON, stdout: bufio.NewWriter(cmd.OutOrStdout()), stderr: cmd.ErrOrStderr()}
}

// row prints one line of tab-separated fields, without the empty ones at its end.
func (o *output) row(fields ...string) {
	for i, field := range fields {
		fields[i] = printable(field)
	}
	_, _ = fmt.Fprintln(o.stdout, strings.TrimRight(strings.Join(fields, "\t"), "\t"))
}

// table prints rows in aligned columns.
func (o *output) table(rows [][]string) {
	columns := tabwriter.NewWriter(o.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(printable(cell), "-")
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
}

// document prints value as one line of JSON.
func (o *output) document(value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	o.row(strings.TrimSuffix(line.String(), "\n"))
	return nil
}

// outcome prints what a change did: as a document with --json, or else as a sentence.
func (o *output) outcome(document any, format string, args ...any) error {
	if o.json {
		return o.document(document)
	}
	o.row(fmt.Sprintf(format, args...))
	return nil
}

// convert maps a list. Its result is never nil, so it prints as [] in JSON.
func convert[From, To any](list []From, one func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = one(element)
	}
	return converted
}

// note tells the person something that is not a result.
func (o *output) note(format string, args ...any) {
	_ = o.flush() // keeps the two streams in order on a terminal
	_, _ = fmt.Fprintln(o.stderr, printable(fmt.Sprintf(format, args...)))
}

func (o *output) flush() error { return o.stdout.Flush() }

// printable escapes the characters that a terminal would obey instead of show.
// The escapes are JSON's, so a line of JSON keeps its meaning.
func printable(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// rowWriter passes a stream of lines through row.
type rowWriter struct {
	out     *output
	partial []byte
}

func (w *rowWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	for {
		line, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			return len(p), w.out.flush()
		}
		w.out.row(string(line))
		w.partial = rest
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
