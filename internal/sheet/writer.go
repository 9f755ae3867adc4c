package sheet

import (
	"bufio"
	"io"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/jsonl"
)

// Without the byte order mark, Excel reads the file in the machine's legacy encoding.
const exportHeader = "\ufeffcontent_id,service,scope,snippet,tag,user,at\r\n"

// Writer writes CSV with one tagging a row. An item without tags has one row, with no tag.
type Writer struct {
	out  *bufio.Writer
	line []byte
}

// NewWriter returns a Writer that buffers w. Call Flush after the last row.
func NewWriter(w io.Writer) *Writer {
	out := bufio.NewWriterSize(w, readAheadBytes)
	_, _ = out.WriteString(exportHeader) // fits the buffer
	return &Writer{out: out}
}

// Write adds an item's rows.
func (w *Writer) Write(row jsonl.Row) error {
	w.line = appendCell(w.line[:0], row.ContentID)
	for _, text := range []*string{row.Service, row.Scope, row.Snippet} {
		if text == nil {
			text = new("")
		}
		w.line = appendCell(w.line, *text)
	}
	if len(row.Tags) == 0 {
		row.Tags = []jsonl.Tagging{{}}
	}
	itemLength := len(w.line)
	for _, tag := range row.Tags {
		w.line = appendCell(appendCell(w.line[:itemLength], tag.Name), tag.User)
		if !tag.At.IsZero() {
			w.line = tag.At.UTC().AppendFormat(w.line, time.RFC3339Nano)
		}
		w.line = append(w.line, "\r\n"...)
		if _, err := w.out.Write(w.line); err != nil {
			return err
		}
	}
	return nil
}

// Flush writes out the buffered rows.
func (w *Writer) Flush() error { return w.out.Flush() }

// appendCell also quotes semicolons and tabs, at which some spreadsheets would start a new cell.
func appendCell(line []byte, text string) []byte {
	cell := guard(text)
	if cell != text || strings.ContainsAny(cell, "\",;\t\n") {
		cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return append(append(line, cell...), ',')
}
