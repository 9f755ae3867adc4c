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
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// alignedRows is the most rows that wait to be aligned with each other.
const alignedRows = 1000

// output prints a command's results and notes. A failure to write results is kept for flush.
type output struct {
	json   bool
	stdout *bufio.Writer
	stderr io.Writer
	// aligns says that a person reads stdout. Rows of several fields then wait in pending.
	aligns  bool
	pending [][]string
}

func newOutput(cmd *cobra.Command, asJSON bool) *output {
	return &output{json: asJSON, stdout: bufio.NewWriter(cmd.OutOrStdout()), stderr: cmd.ErrOrStderr(), aligns: isTerminal(cmd.OutOrStdout())}
}

// row prints one line of fields, without the empty ones at its end.
// They are aligned on a terminal, and otherwise separated by tabs.
func (o *output) row(fields ...string) {
	fields = convert(fields, printable)
	if o.aligns && len(fields) > 1 {
		if o.pending = append(o.pending, fields); len(o.pending) == alignedRows {
			o.printPending()
		}
		return
	}
	o.printPending()
	_, _ = fmt.Fprintln(o.stdout, strings.TrimRight(strings.Join(fields, "\t"), "\t"))
}

// table prints rows in aligned columns.
func (o *output) table(rows [][]string) {
	o.printPending()
	for _, row := range rows {
		o.pending = append(o.pending, convert(row, func(cell string) string { return cmp.Or(printable(cell), "-") }))
	}
	o.printPending()
}

// printPending measures cells as a terminal draws them, where one character may be two columns wide.
func (o *output) printPending() {
	var widths []int
	for _, row := range o.pending {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	for _, row := range o.pending {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", widths[i]+2-uniseg.StringWidth(cell)))
			}
		}
		_, _ = fmt.Fprintln(o.stdout, strings.TrimRight(line.String(), " "))
	}
	o.pending = nil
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

func (o *output) flush() error {
	o.printPending()
	return o.stdout.Flush()
}

func counted(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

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
		w.out.row(strings.TrimSuffix(string(line), "\r"))
		w.partial = rest
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
