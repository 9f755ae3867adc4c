package bench

import (
	_ "embed"
	"errors"
	"html/template"
	"io"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/tagshard/tagshard/bench/plot"
)

//go:embed report.html
var reportHTML string

// plottedNines is how far the plot of percentiles goes: four is 99.99.
const plottedNines = 4

type htmlPage struct {
	Heading  string
	Rows     [][]string
	Notes    []string
	Overview []plot.Figure
	Sections []htmlSection
}

type htmlSection struct {
	Operation string
	Figures   []plot.Figure
}

// WriteHTML writes the report that Run returned as one page with plots, which loads nothing and runs no script.
func (r Report) WriteHTML(w io.Writer) error {
	page := htmlPage{Heading: r.heading(), Rows: r.rows(), Notes: r.notes()}
	var rates, tails []plot.Bar
	for _, result := range r.Results {
		if result.observed == nil {
			continue
		}
		rates = append(rates, plot.Bar{Name: result.Operation, Value: result.PerSecond})
		tails = append(tails, plot.Bar{Name: result.Operation, Value: result.Latency.P99})
		page.Sections = append(page.Sections, htmlSection{result.Operation, append(result.plotTimeline(), result.plotPercentiles())})
	}
	if len(rates) > 0 {
		page.Overview = []plot.Figure{plot.Bars("Operations a second", rates), plot.Bars("Latency at p99, ms", tails)}
	}
	parsed, err := template.New("report").Parse(reportHTML)
	if err != nil {
		return err
	}
	return parsed.Execute(w, page)
}

func (r Result) plotTimeline() []plot.Figure {
	rate, mean, slowest := plot.Series{}, plot.Series{Name: "mean"}, plot.Series{Name: "slowest"}
	width := r.span.Seconds() / timelineSlices
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	for i, slice := range r.observed.timeline {
		at := (float64(i) + 0.5) * width
		rate.Add(at, float64(slice.count)/width)
		if slice.count > 0 {
			mean.Add(at, ms(slice.total)/float64(slice.count))
			slowest.Add(at, ms(slice.slowest))
		}
	}
	seconds := plot.Ticks(r.span.Seconds())
	return []plot.Figure{
		plot.Lines("Answers a second", "seconds", seconds, rate),
		plot.Lines("Latency, ms", "seconds", seconds, mean, slowest),
	}
}

// plotPercentiles gives each further nine the same width, or the tail would be a vertical line.
func (r Result) plotPercentiles() plot.Figure {
	const stepsPerNine = 10
	var curve plot.Series
	var ticks []plot.Tick
	for step := range plottedNines*stepsPerNine + 1 {
		nines := float64(step) / stepsPerNine
		percentile := 100 - 100/math.Pow(10, nines)
		if step > 0 {
			curve.Add(nines, r.observed.latency.ms(percentile))
		}
		if step%stepsPerNine == 0 {
			ticks = append(ticks, plot.Tick{Value: nines, Label: strconv.FormatFloat(percentile, 'g', plottedNines, 64)})
		}
	}
	return plot.Lines("Latency by percentile, ms", "percentile", ticks, curve)
}

// CheckWritable fails now if a report could not be saved at path after a long run. An empty path passes.
// It leaves an existing file as it is, and no new one.
func CheckWritable(path string) error {
	if path == "" {
		return nil
	}
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if missing != nil {
		err = os.Remove(path)
	}
	return errors.Join(err, file.Close())
}
