package router

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// cursorPrefix is the cursor's version. It also keeps a cursor from looking like a page number.
const cursorPrefix = "c"

const maxCursorBytes = 16 << 10

// page says where a listing starts: at a page number, or at a cursor's position.
type page struct {
	number   uint64
	position []byte
}

// bind digests what a cursor is good for: a cluster, a namespace and a request.
func bind(layout *wire.Layout, namespace uint32, request ...[]string) uint32 {
	bound := binary.LittleEndian.AppendUint64(make([]byte, 0, 128), layout.Cluster+uint64(namespace))
	for _, part := range request {
		for _, text := range part {
			bound = append(append(bound, text...), 0xfe) // valid text holds neither separator
		}
		bound = append(bound, 0xff)
	}
	return uint32(xxhash.Sum64(bound))
}

func cursor(binding uint32, position []byte) string {
	data := append(binary.BigEndian.AppendUint32(make([]byte, 0, 16), binding), position...)
	return string(base64.RawURLEncoding.AppendEncode(append(make([]byte, 0, 24), cursorPrefix...), data))
}

func parsePage(text string, binding uint32) (page, error) {
	if text == "" {
		return page{number: 1}, nil
	}
	if number, err := strconv.ParseUint(text, 10, 64); err == nil && number > 0 {
		return page{number: number}, nil
	}
	if encoded, ok := strings.CutPrefix(text, cursorPrefix); ok && len(text) <= maxCursorBytes {
		if data, err := base64.RawURLEncoding.DecodeString(encoded); err == nil && len(data) > 4 {
			if binary.BigEndian.Uint32(data) != binding {
				return page{}, problem.New(problem.InvalidPage, "page is the next_page of another query, namespace or cluster, or from before a restore; start again from the first page")
			}
			return page{number: 1, position: data[4:]}, nil
		}
	}
	return page{}, problem.New(problem.InvalidPage, "page %s is neither a number from 1 nor a next_page", excerpt.Quote(text))
}

// Cursors binds the positions of one listing outside the tag index to this cluster, and to its request.
type Cursors struct{ binding uint32 }

// Cursors returns those of the listing that request describes.
func (r *Router) Cursors(ctx context.Context, request ...string) (Cursors, error) {
	layout, err := r.cluster.Layout(ctx)
	if err != nil {
		return Cursors{}, explain(err)
	}
	return Cursors{bind(layout, 0, request)}, nil
}

// Encode returns the next_page for a position.
func (c Cursors) Encode(position []byte) string { return cursor(c.binding, position) }

// Parse reverses Encode, for positions of a given length. No text is no position.
func (c Cursors) Parse(text string, positionBytes int) ([]byte, error) {
	parsed, err := parsePage(text, c.binding)
	if err == nil && text != "" && len(parsed.position) != positionBytes {
		err = problem.New(problem.InvalidPage, "the page %s is not one that this list gave", excerpt.Quote(text))
	}
	return parsed.position, err
}

// skipped returns how many entries precede the page. No listing has 2^32 of them.
func (p page) skipped(limit uint32) uint64 { return min(p.number-1, math.MaxUint32) * uint64(limit) }
