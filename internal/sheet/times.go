package sheet

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/excerpt"
)

// DateOrder says how to read a date such as 01/02/2024. Without one, such a date is refused.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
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
		" 15:04:05Z07:00", " 15:04:05Z07", " 15:04:05 Z07:00", " 15:04:05 Z0700", " 15:04:05 UTC",
	}
)

// clock reads a column's times. A time with no zone is in UTC.
type clock struct {
	order DateOrder
	// layout is the last that fitted, and so the first to try.
	layout string
}

func (c *clock) parse(text string) (time.Time, error) {
	if text == "" || strings.EqualFold(text, "null") {
		return time.Time{}, nil
	}
	if at, fits := c.try(c.layout, text); fits {
		return at, nil
	}
	if parts := unixTime.FindStringSubmatch(text); parts != nil {
		ms, err := strconv.ParseInt(parts[1]+parts[3]+(parts[2] + parts[4] + "000")[:3], 10, 64)
		return time.UnixMilli(ms).UTC(), err
	}
	spelled, err := c.yearFirst(text)
	if err != nil {
		return time.Time{}, err
	}
	for _, layout := range []string{c.layout, time.RFC3339} {
		if at, fits := c.try(layout, spelled); fits {
			return at, nil
		}
	}
	for _, date := range dateLayouts {
		for _, timeOfDay := range clockLayouts {
			if at, fits := c.try(date+timeOfDay, spelled); fits {
				return at, nil
			}
		}
	}
	return time.Time{}, invalid("%s is not a time; write it like 2024-05-01T09:30:00Z or in Unix seconds, or give --time-column none", excerpt.Quote(text))
}

func (c *clock) try(layout, text string) (at time.Time, fits bool) {
	at, err := time.Parse(layout, text)
	if at = at.UTC(); err != nil || at.Year() < 0 || at.Year() > 9999 {
		return at, false
	}
	c.layout = layout
	return at.Truncate(time.Millisecond), true
}

// yearFirst respells a numeric date that has its year last.
func (c *clock) yearFirst(text string) (string, error) {
	parts := numericDate.FindStringSubmatch(text)
	if parts == nil {
		return strings.ToUpper(text), nil
	}
	day, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[3])
	year := parts[4]
	switch dotted := parts[2] == "."; {
	case c.order == MonthFirst, c.order == "" && !dotted && month > 12:
		day, month = month, day
	case c.order == "" && !dotted && day <= 12 && day != month:
		return "", invalid("the date %s may have its day or its month first; give --date-order dmy or mdy", excerpt.Quote(text))
	}
	if short, err := time.Parse("06", year); err == nil {
		year = strconv.Itoa(short.Year())
	}
	return fmt.Sprintf("%s-%d-%d%s", year, month, day, strings.ToUpper(text[len(parts[0]):])), nil
}
