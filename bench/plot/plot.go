// Package plot lays out bar and line charts as shapes, for a template to write as SVG.
// Axes start at zero, and values must be finite and not negative.
package plot

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	lineWidth, lineHeight    = 360, 210
	left, right, top, bottom = 56, 340, 22, 170
	legendPitch              = 64

	barsWidth                    = 540
	barLeft, barRoom             = 90, 390
	barPitch, barHeight, textGap = 24, 16, 6
	// baseline lowers text so that it is centred on its position.
	baseline = 4
)

// Figure is a chart in the units of an SVG view box.
type Figure struct {
	Title         string
	Width, Height float64
	// Grid and Curves hold the points of polylines.
	Grid, Curves []string
	Boxes        []Box
	Labels       []Label
}

// Box is a filled rectangle.
type Box struct{ X, Y, Width, Height float64 }

// Label is a piece of text. Anchor is start, middle or end. Class is empty, or seriesN in a legend.
type Label struct {
	X, Y                float64
	Text, Anchor, Class string
}

// Tick is a marked value on an axis.
type Tick struct {
	Value float64
	Label string
}

// Series is one line. One without a name is left out of the legend.
type Series struct {
	Name   string
	xs, ys []float64
}

// Add appends a point.
func (s *Series) Add(x, y float64) { s.xs, s.ys = append(s.xs, x), append(s.ys, y) }

// Bar is a named value.
type Bar struct {
	Name  string
	Value float64
}

// Ticks returns at most six round values, from zero to at least most.
func Ticks(most float64) (ticks []Tick) {
	const gaps = 5
	if most == 0 {
		most = 1
	}
	magnitude := math.Pow(10, math.Floor(math.Log10(most/gaps)))
	var step float64
	for _, factor := range []float64{1, 2, 5, 10} {
		if step = factor * magnitude; step*gaps >= most {
			break
		}
	}
	for i := 0.0; (i-1)*step < most; i++ {
		ticks = append(ticks, Tick{i * step, number(i * step)})
	}
	return ticks
}

// number keeps three digits of a small value, and the whole part of a large one.
func number(value float64) string {
	if value >= 100 {
		return humanize.Comma(int64(math.Round(value)))
	}
	return fmt.Sprintf("%.3g", value)
}

// Lines draws series over an axis that ends at the last of xTicks.
func Lines(title, xName string, xTicks []Tick, series ...Series) Figure {
	var most float64
	for _, s := range series {
		for _, y := range s.ys {
			most = max(most, y)
		}
	}
	yTicks := Ticks(most)
	x := func(value float64) float64 { return math.Round(left + (right-left)*value/xTicks[len(xTicks)-1].Value) }
	y := func(value float64) float64 {
		return math.Round(bottom - (bottom-top)*value/yTicks[len(yTicks)-1].Value)
	}

	f := Figure{Title: title, Width: lineWidth, Height: lineHeight}
	f.Labels = append(f.Labels, Label{X: (left + right) / 2, Y: lineHeight - textGap, Text: xName, Anchor: "middle"})
	for _, tick := range xTicks {
		f.Labels = append(f.Labels, Label{X: x(tick.Value), Y: bottom + barHeight, Text: tick.Label, Anchor: "middle"})
	}
	for _, tick := range yTicks {
		f.Grid = append(f.Grid, fmt.Sprint(left, y(tick.Value), right, y(tick.Value)))
		f.Labels = append(f.Labels, Label{X: left - textGap, Y: y(tick.Value) + baseline, Text: tick.Label, Anchor: "end"})
	}
	for n, s := range series {
		points := make([]string, len(s.xs))
		for i := range points {
			points[i] = fmt.Sprint(x(s.xs[i]), y(s.ys[i]))
		}
		f.Curves = append(f.Curves, strings.Join(points, " "))
		if s.Name != "" {
			f.Labels = append(f.Labels, Label{float64(left + n*legendPitch), top / 2, "— " + s.Name, "start", fmt.Sprint("series", n)})
		}
	}
	return f
}

// Bars draws a horizontal bar for each value.
func Bars(title string, bars []Bar) Figure {
	most := math.SmallestNonzeroFloat64
	for _, bar := range bars {
		most = max(most, bar.Value)
	}
	f := Figure{Title: title, Width: barsWidth, Height: float64(len(bars) * barPitch)}
	for i, bar := range bars {
		box := Box{X: barLeft, Y: float64(i*barPitch + baseline), Width: math.Ceil(bar.Value / most * barRoom), Height: barHeight}
		y := box.Y + barHeight/2 + baseline
		f.Boxes = append(f.Boxes, box)
		f.Labels = append(f.Labels,
			Label{X: barLeft - textGap, Y: y, Text: bar.Name, Anchor: "end"},
			Label{X: barLeft + box.Width + textGap, Y: y, Text: number(bar.Value), Anchor: "start"})
	}
	return f
}
