// Package timetext reads times as databases, trackers and spreadsheets export them.
// It never guesses: a date that could be day-first or month-first needs a DateOrder.
package timetext

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how to read a date such as 01/02/2024. Without one, such a date is refused.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// maxBytes is more than any time takes. It spares trying every layout on a long text.
const maxBytes = 100

// The reasons that Parse gives.
var (
	ErrNotATime  = errors.New("not a time")
	ErrAmbiguous = errors.New("the day or the month may come first")
)

var (
	// numericDate has the year last.
	numericDate = regexp.MustCompile(`^(\d\d?)([/.-])(\d\d?)[/.-](\d{4}|\d\d)\b`)
	// unixTime is seconds or milliseconds. Shorter numbers may be 20240501, or a spreadsheet's count of days.
	unixTime    = regexp.MustCompile(`^(?:(\d{9,10})(?:\.(\d+))?|(\d{9,10})(\d{3}))$`)
	dateLayouts = []string{"2006-1-2", "2006/1/2", "2/Jan/06", "2/Jan/2006", "2-Jan-06", "2-Jan-2006", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}
	// clockLayouts follow a date. Parsing accepts a fraction after the seconds.
	clockLayouts = []string{
		" 15:04:05", "", " 15:04", " 3:04 PM", " 3:04:05 PM", "T15:04:05", "T15:04", "T15:04Z07:00", "T15:04:05Z0700",
		" 15:04:05Z07:00", " 15:04:05Z0700", " 15:04:05Z07", "T15:04:05Z07", " 15:04:05 Z07:00", " 15:04:05 Z0700", " 15:04:05 UTC",
	}
)

// Parser reads one file's times. Its zero value is ready to use.
type Parser struct {
	Order DateOrder
	// layout is the last that fitted, and so the first to try.
	layout string
}

// Parse returns a time in UTC, to the millisecond. A text with no zone is in UTC.
func (p *Parser) Parse(text string) (time.Time, error) {
	if len(text) > maxBytes {
		return time.Time{}, ErrNotATime
	}
	p.layout = cmp.Or(p.layout, time.RFC3339)
	if at, fits := p.try(p.layout, text); fits {
		return at, nil
	}
	if parts := unixTime.FindStringSubmatch(text); parts != nil {
		ms, err := strconv.ParseInt(parts[1]+parts[3]+(parts[2] + parts[4] + "000")[:3], 10, 64)
		return time.UnixMilli(ms).UTC(), err
	}
	spelled, err := p.yearFirst(text)
	if err != nil {
		return time.Time{}, err
	}
	for _, layout := range []string{p.layout, time.RFC3339} {
		if at, fits := p.try(layout, spelled); fits {
			return at, nil
		}
	}
	for _, date := range dateLayouts {
		for _, timeOfDay := range clockLayouts {
			if at, fits := p.try(date+timeOfDay, spelled); fits {
				return at, nil
			}
		}
	}
	return time.Time{}, ErrNotATime
}

func (p *Parser) try(layout, text string) (at time.Time, fits bool) {
	at, err := time.Parse(layout, text)
	// An offset can carry a time out of the years that RFC 3339 can write in UTC.
	if at = at.UTC(); err != nil || at.Year() < 0 || at.Year() > 9999 {
		return at, false
	}
	p.layout = layout
	return at.Truncate(time.Millisecond), true
}

// yearFirst respells a numeric date that has its year last.
func (p *Parser) yearFirst(text string) (string, error) {
	parts := numericDate.FindStringSubmatch(text)
	if parts == nil {
		return strings.ToUpper(text), nil
	}
	day, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[3])
	year := parts[4]
	switch dotted := parts[2] == "."; {
	case p.Order == MonthFirst, p.Order == "" && !dotted && month > 12:
		day, month = month, day
	case p.Order == "" && !dotted && day <= 12 && day != month:
		return "", ErrAmbiguous
	}
	if short, err := time.Parse("06", year); err == nil {
		year = strconv.Itoa(short.Year())
	}
	return fmt.Sprintf("%s-%d-%d%s", year, month, day, strings.ToUpper(text[len(parts[0]):])), nil
}
