package plot

import (
	"slices"
	"strings"
	"testing"
)

func TestTicks(t *testing.T) {
	for most, want := range map[float64]string{
		0:       "0 0.2 0.4 0.6 0.8 1",
		0.07:    "0 0.02 0.04 0.06 0.08",
		5:       "0 1 2 3 4 5",
		60:      "0 20 40 60",
		171_600: "0 50,000 100,000 150,000 200,000",
	} {
		var labels []string
		for _, tick := range Ticks(most) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("up to %v: got %s, want %s", most, got, want)
		}
	}
}

func TestShapesAreToScale(t *testing.T) {
	var s Series
	s.Add(0, 0)
	s.Add(2.5, 10)
	s.Add(5, 5)
	if got, want := Lines("", "", Ticks(5), s).Curves, []string{"56 170 198 22 340 96"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if boxes := Bars("", []Bar{{"a", 4}, {"b", 2}, {"c", 0}}).Boxes; boxes[0].Width != barRoom || boxes[1].Width != barRoom/2 || boxes[2].Width != 0 {
		t.Errorf("got %v, want a full, a half and no width", boxes)
	}
}
