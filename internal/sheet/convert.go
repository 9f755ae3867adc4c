package sheet

import (
	"bytes"

	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/problem"
)

// Converter reads a table as JSON Lines. Blank lines keep each row on the line
// that it has in the table, so whoever refuses a row names the user's own line.
type Converter struct {
	rows   *Reader
	refuse func(line int64, why *problem.Error)
	// What is ready to be read is blankLines, and then encoded.
	blankLines int64
	encoded    bytes.Buffer
	encoder    *jsonl.Writer
	lastLine   int64
	err        error
}

// NewConverter returns a Converter that passes the rows that it cannot convert to refuse.
func NewConverter(rows *Reader, refuse func(line int64, why *problem.Error)) *Converter {
	c := &Converter{rows: rows, refuse: refuse}
	c.encoder = jsonl.NewWriter(&c.encoded)
	return c
}

func (c *Converter) Read(p []byte) (n int, err error) {
	for n < len(p) {
		switch {
		case c.blankLines > 0:
			p[n] = '\n'
			n++
			c.blankLines--
		case c.encoded.Len() > 0:
			n += copy(p[n:], c.encoded.Next(len(p)-n))
		case c.err != nil:
			return n, c.err
		default:
			c.err = c.convertRow()
		}
	}
	return n, nil
}

func (c *Converter) convertRow() error {
	row, err := c.rows.Read()
	if isBadLine(err) {
		c.refuse(c.rows.Line(), problem.From(err))
		return nil
	} else if err != nil {
		return err
	}
	c.blankLines, c.lastLine = c.rows.Line()-c.lastLine-1, c.rows.Line()
	if err := c.encoder.Write(row); err != nil {
		return err
	}
	return c.encoder.Flush()
}
