package pace

import (
	"testing"
	"time"
)

func TestWorkersRestOnlyForTheForeground(t *testing.T) {
	var p Pacer
	urgency := 0.0
	w := p.Begin(func() float64 { return urgency })
	expect := func(when string, cores int, want time.Duration) {
		t.Helper()
		if got := w.restAfter(time.Millisecond, cores).Round(time.Microsecond); got != want {
			t.Errorf("%s, a worker rests %v, want %v", when, got, want)
		}
	}
	expect("with no demand", 2, 0)
	p.Demand()
	expect("on two cores", 2, 4*time.Millisecond)
	expect("once demand has ended", 2, 0)
	p.Demand()
	expect("on many cores", 16, 0)

	other := p.Begin(func() float64 { return 0 })
	p.Demand()
	other.restAfter(time.Millisecond, 2)
	expect("beside another", 2, 9*time.Millisecond)
	other.End()
	urgency = 1
	p.Demand()
	expect("when it is behind", 2, 0)
}
