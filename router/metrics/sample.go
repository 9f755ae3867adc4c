package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tagshard/tagshard/internal/place"
)

// family is a metric that is read afresh at each scrape, so that the series of a
// replica or a node end when it goes.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

// scrape takes the samples of one scrape.
type scrape chan<- prometheus.Metric

func (s scrape) add(f family, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labels...)
}

func (s scrape) flag(f family, set bool, labels ...string) {
	if set {
		s.add(f, 1, labels...)
	} else {
		s.add(f, 0, labels...)
	}
}

// sampler is a collector that declares nothing ahead. prometheus.CollectorFunc
// would take a sample when it is registered, and so delay the server's start.
type sampler func(scrape)

func (sampler) Describe(chan<- *prometheus.Desc) {}

func (take sampler) Collect(samples chan<- prometheus.Metric) { take(samples) }

func groupLabel(group uint32) string {
	if group == place.Catalog {
		return "catalog"
	}
	return strconv.FormatUint(uint64(group), 10)
}
