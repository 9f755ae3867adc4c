package bench

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tagshard/tagshard/bench/workload"
)

func takeTenMilliseconds(context.Context, workload.Operation, *workload.Answer) error {
	time.Sleep(10 * time.Millisecond)
	return nil
}

// The clock is synctest's, so these figures are exact but for the histogram's 1%.
func TestPacing(t *testing.T) {
	w := workload.Generate(workload.Spec{Items: 10, Tags: 20})
	for _, c := range []struct {
		name          string
		callers, rate int
		perSecond     float64
		maxMs         float64
		missed        bool
	}{
		{name: "a closed loop times the service", callers: 2, perSecond: 200, maxMs: 10},
		{name: "a rate within reach is held", callers: 2, rate: 50, perSecond: 50, maxMs: 10},
		// The hundredth operation is due at 495 ms, and answered at 1,000.
		{name: "a rate out of reach times the queue too", callers: 1, rate: 200, perSecond: 100, maxMs: 505, missed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := &drive{
					Pace:      Pace{Callers: c.callers, Rate: c.rate, Duration: time.Second},
					newCaller: func() Perform { return takeTenMilliseconds },
					draw:      func(random *rand.Rand) (workload.Operation, error) { return w.Draw(workload.ItemTags, random), nil },
				}
				observed, err := d.run(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				result := newResult("item-tags", d, observed)
				if maxMs := result.Latency.Max; result.PerSecond != c.perSecond || maxMs < c.maxMs || maxMs > c.maxMs*1.01 {
					t.Errorf("%v a second and at most %v ms, want %v and %v", result.PerSecond, maxMs, c.perSecond, c.maxMs)
				}
				var table strings.Builder
				if err := (Report{Results: []Result{result}}).WriteTable(&table); err != nil {
					t.Fatal(err)
				}
				if strings.Contains(table.String(), "did not hold the rate") != c.missed {
					t.Errorf("want missed = %t in:\n%s", c.missed, &table)
				}
			})
		})
	}
}

func TestConfigRefusals(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		`unknown operation "page2"`: func(c *Config) { c.Operations = []string{"page2"} },
		`via "smtp"`:                func(c *Config) { c.Via = "smtp" },
		"0 callers":                 func(c *Config) { c.Callers = 0 },
		"0 items":                   func(c *Config) { c.Items = 0 },
		"3 tags":                    func(c *Config) { c.Tags = 3 },
		"rate":                      func(c *Config) { c.Rate = -1 },
		"duration":                  func(c *Config) { c.Duration = 0 },
		"warm-up":                   func(c *Config) { c.Warmup = -time.Second },
	} {
		config := Config{Spec: workload.Reference(), Via: ViaSDK, Pace: Pace{Callers: 1, Duration: time.Second}}
		spoil(&config)
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
