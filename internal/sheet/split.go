package sheet

import (
	"bytes"
	"errors"
	"strings"
)

const quote = '"'

var (
	// errNeedMore asks for the same text again, with more after it.
	errNeedMore   = errors.New("the record goes on")
	errOpenQuote  = errors.New("a double quote is never closed")
	errStrayQuote = errors.New(`a quoted cell goes on after its closing quote; inside quotes, write a quote as ""`)
)

// splitter cuts one record off the front of a text. Unlike encoding/csv it keeps a quoted
// CRLF, which a snippet needs to survive an export, and it leaves buffering to its caller,
// so an open quote cannot swallow a file.
type splitter struct {
	delimiter byte
	data      []byte
	// atEOF says that nothing follows data.
	atEOF bool
	// at is how far data has been read.
	at int
}

// record appends the cells of the first record, and moves past its line break.
func (s *splitter) record(cells []string) ([]string, error) {
	for {
		cell, err := s.cell()
		switch cells = append(cells, cell); {
		case s.at >= len(s.data)-1 && !s.atEOF: // the last byte may be half of "" or of CRLF
			return nil, errNeedMore
		case err != nil:
			return nil, err
		case s.at == len(s.data):
			return cells, nil
		case s.data[s.at] != s.delimiter:
			s.at += lineLength(s.data[s.at:])
			return cells, nil
		}
		s.at++
	}
}

// cell stops at the delimiter or line break after the cell. White space outside quotes is dropped.
func (s *splitter) cell() (string, error) {
	start := s.at
	if s.skipSpaces(); s.at == len(s.data) || s.data[s.at] != quote {
		return s.plainCell(start), nil
	}
	text, err := s.quotedCell()
	// Databases write TSV without quoting, so there a quote may be just the first character.
	if errors.Is(err, errStrayQuote) && s.delimiter == '\t' && !strings.ContainsAny(text, "\t\r\n") {
		return s.plainCell(start), nil
	}
	return text, err
}

func (s *splitter) plainCell(start int) string {
	for !s.atCellEnd() {
		s.at++
	}
	return string(bytes.TrimSpace(s.data[start:s.at]))
}

func (s *splitter) quotedCell() (string, error) {
	s.at++
	for start := s.at; ; s.at++ {
		next := bytes.IndexByte(s.data[s.at:], quote)
		if next < 0 {
			s.at = len(s.data)
			return "", errOpenQuote
		}
		if s.at += next + 1; s.at < len(s.data) && s.data[s.at] == quote {
			continue
		}
		text := strings.ReplaceAll(string(s.data[start:s.at-1]), `""`, `"`)
		if s.skipSpaces(); !s.atCellEnd() {
			return text, errStrayQuote
		}
		return text, nil
	}
}

func (s *splitter) skipSpaces() {
	for s.at < len(s.data) && s.data[s.at] == ' ' {
		s.at++
	}
}

func (s *splitter) atCellEnd() bool {
	return s.at == len(s.data) || s.data[s.at] == s.delimiter || s.data[s.at] == '\n' || s.data[s.at] == '\r'
}

// lineLength includes the line's LF, CRLF or CR.
func lineLength(data []byte) int {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0:
		return len(data)
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2
	default:
		return end + 1
	}
}

func countLineBreaks(data []byte) int64 {
	return int64(bytes.Count(data, []byte("\n")) + bytes.Count(data, []byte("\r")) - bytes.Count(data, []byte("\r\n")))
}
