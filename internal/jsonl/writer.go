package jsonl

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/excerpt"
)

// Writer writes rows, one a line.
type Writer struct {
	out *bufio.Writer
	// line is the row being encoded, and err the first failure in it.
	line []byte
	err  error
}

// NewWriter returns a Writer that buffers w. Call Flush after the last row.
func NewWriter(w io.Writer) *Writer {
	return &Writer{out: bufio.NewWriterSize(w, bufferBytes)}
}

// Write adds a row. One that holds invalid UTF-8 is refused whole.
func (w *Writer) Write(row Row) error {
	w.line, w.err = w.line[:0], nil
	w.text(`{"content_id":`, row.ContentID)
	w.optionalText(`,"service":`, row.Service)
	w.optionalText(`,"scope":`, row.Scope)
	w.optionalText(`,"snippet":`, row.Snippet)
	w.line = append(w.line, `,"tags":[`...)
	for i, tagging := range row.Tags {
		if i > 0 {
			w.line = append(w.line, ',')
		}
		w.tagging(tagging)
	}
	w.line = append(w.line, "]}\n"...)
	if w.err != nil {
		return fmt.Errorf("encode item %s: %w", excerpt.Quote(row.ContentID), w.err)
	}
	_, err := w.out.Write(w.line)
	return err
}

// Flush writes out the buffered rows.
func (w *Writer) Flush() error { return w.out.Flush() }

func (w *Writer) tagging(t Tagging) {
	if t.User == "" && t.At.IsZero() {
		w.text("", t.Name)
		return
	}
	w.text(`{"name":`, t.Name)
	if t.User != "" {
		w.text(`,"user":`, t.User)
	}
	if !t.At.IsZero() {
		w.line = append(w.line, `,"at":"`...)
		w.line = t.At.UTC().Truncate(time.Millisecond).AppendFormat(w.line, time.RFC3339Nano)
		w.line = append(w.line, '"')
	}
	w.line = append(w.line, '}')
}

func (w *Writer) text(lead, value string) {
	if w.err == nil {
		w.line, w.err = jsontext.AppendQuote(append(w.line, lead...), value)
	}
}

func (w *Writer) optionalText(lead string, value *string) {
	if value != nil {
		w.text(lead, *value)
	}
}
