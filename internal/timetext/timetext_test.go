package timetext

import (
	"testing"
	"time"
)

func TestTimes(t *testing.T) {
	const refused = ""
	for _, c := range []struct {
		text  string
		order DateOrder
		want  string
	}{
		{"2024-05-01T11:30:00.2509+02:00", "", "2024-05-01T09:30:00.25Z"},
		{"2024-05-01 11:30:00+02", "", "2024-05-01T09:30:00Z"},
		{"2024-05-01 09:30:00Z", "", "2024-05-01T09:30:00Z"},
		{"2024-05-01 11:30:00+0200", "", "2024-05-01T09:30:00Z"},
		{"2024-05-01T11:30:00.000+0200", "", "2024-05-01T09:30:00Z"},
		{"9999-12-31T23:30:00-02:00", "", refused},
		{"", "", refused},
		{"2024-05-01", "", "2024-05-01T00:00:00Z"},
		{"1714555800.5", "", "2024-05-01T09:30:00.5Z"},
		{"1714555800007", "", "2024-05-01T09:30:00.007Z"},
		{"01/May/24 9:30 pm", "", "2024-05-01T21:30:00Z"},
		{"01.05.2024 09:30", "", "2024-05-01T09:30:00Z"},
		{"11/17/2009 7:25", "", "2009-11-17T07:25:00Z"},
		{"17/11/09", "", "2009-11-17T00:00:00Z"},
		{"01/05/2024", DayFirst, "2024-05-01T00:00:00Z"},
		{"01/05/2024", MonthFirst, "2024-01-05T00:00:00Z"},
		{"01/05/2024", "", refused},
		{"17/11/2009", MonthFirst, refused},
		{"20240501", "", refused},
		{"45413", "", refused},
		{"2024-02-30", "", refused},
	} {
		at, err := (&Parser{Order: c.order}).Parse(c.text)
		if got := at.Format(time.RFC3339Nano); c.want == refused && err == nil || c.want != refused && (err != nil || got != c.want) {
			t.Errorf("%q as %q: got %s, error %v, want %q", c.text, c.order, got, err, c.want)
		}
	}
}
