// Package source opens a file to import: it unpacks and decodes it, and tells a table from JSON Lines.
// Even a pipe can be inspected and then read from its start, in bounded memory.
package source

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tagshard/tagshard/internal/sheet"
)

const bufferBytes = 64 << 10

var (
	gzipMagic = []byte{0x1f, 0x8b}
	// jsonStart also takes an array of objects, for which the reader of JSON Lines has advice.
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?(\{|$)`)
	jsonLine  = regexp.MustCompile(`(?m)^\s*\{\s*"`)
)

// File is read at most twice: by Inspect, and then through Text.
type File struct {
	Name string
	// Size is in bytes as stored, or -1 if it is not known.
	Size int64

	input   io.Reader
	decoder transform.Transformer
	// opened is nil for standard input.
	opened *os.File
	// spool has what Inspect read of an input that cannot be read again.
	spool spool
}

// Open opens path, or takes stdin if it is "-". The encoding has its name on the web, such as windows-1252.
func Open(path string, stdin io.Reader, encoding string) (*File, error) {
	charset, err := htmlindex.Get(encoding)
	if err != nil {
		return nil, fmt.Errorf("--encoding %q is not known; try utf-8, windows-1252, utf-16le, shift_jis or gbk", encoding)
	}
	f := &File{Name: "stdin", Size: -1, input: stdin, decoder: charset.NewDecoder()}
	if charset == unicode.UTF8 {
		f.decoder = transform.Nop // a decoder would hide invalid bytes
	}
	if path == "-" {
		return f, nil
	}
	if f.opened, err = os.Open(path); err != nil {
		return nil, err
	}
	f.Name, f.input = path, f.opened
	info, err := f.opened.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a directory; import takes one file", path)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		f.Size = info.Size()
	}
	return f, nil
}

// Inspect returns a table's layout, or nil for JSON Lines. It copies the stored bytes that it reads to progress.
func (f *File) Inspect(options sheet.Options, progress io.Writer) (*sheet.Layout, error) {
	var stored io.Reader
	if f.Size < 0 {
		stored = io.TeeReader(f.input, &f.spool)
	} else {
		stored = io.NewSectionReader(f.opened, 0, f.Size)
	}
	text, err := f.decode(io.TeeReader(stored, progress))
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(text, bufferBytes)
	start, err := buffered.Peek(bufferBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if jsonStart.Match(start) {
		return nil, nil
	}
	hasJSON := jsonLine.Match(start)
	layout, err := sheet.Inspect(buffered, options)
	if errors.Is(err, sheet.ErrNoHeader) && hasJSON { // JSON Lines whose first line is bad
		return nil, nil
	}
	return layout, err
}

// Text returns the whole file as UTF-8. It copies the stored bytes to progress as they are read.
func (f *File) Text(progress io.Writer) (io.Reader, error) {
	return f.decode(io.TeeReader(io.MultiReader(f.spool.reader(), f.input), progress))
}

func (f *File) decode(stored io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(stored, bufferBytes)
	start, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var unpacked io.Reader = buffered
	if bytes.Equal(start, gzipMagic) {
		if unpacked, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return transform.NewReader(unpacked, unicode.BOMOverride(f.decoder)), nil
}

// Close releases the file, and any copy of it.
func (f *File) Close() {
	if f.spool.close(); f.opened != nil {
		_ = f.opened.Close()
	}
}
