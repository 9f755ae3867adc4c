package testbed

import (
	"context"
	"fmt"
	"net/http"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Usage is what a process holds at one moment.
type Usage struct {
	ResidentBytes int64 `json:"resident_bytes"`
	HeapBytes     int64 `json:"heap_bytes"`
	Goroutines    int64 `json:"goroutines"`
	Descriptors   int64 `json:"descriptors"`
	// StateBytes and LogBytes are on disk, and zero for a router.
	StateBytes int64 `json:"state_bytes"`
	LogBytes   int64 `json:"log_bytes"`
	// Checkpointed is, for each group with a replica here, the log entry at its last checkpoint.
	Checkpointed map[string]int64 `json:"-"`
}

// Usage reads a running process's metrics, and sizes its files.
func (p *Process) Usage(ctx context.Context) (usage Usage, err error) {
	families, err := p.scrape(ctx)
	if err != nil {
		return usage, fmt.Errorf("scrape %s: %w", p.Name, err)
	}
	for name, value := range map[string]*int64{
		"process_resident_memory_bytes": &usage.ResidentBytes, "go_memstats_heap_alloc_bytes": &usage.HeapBytes,
		"go_goroutines": &usage.Goroutines, "process_open_fds": &usage.Descriptors,
	} {
		metrics := families[name].GetMetric()
		if len(metrics) != 1 {
			return usage, fmt.Errorf("%s does not report %s on this system", p.Name, name)
		}
		*value = int64(metrics[0].GetGauge().GetValue())
	}
	usage.Checkpointed = map[string]int64{}
	for _, metric := range families["tagshard_raft_snapshot_index"].GetMetric() {
		usage.Checkpointed[metric.Label[0].GetValue()] = int64(metric.GetGauge().GetValue())
	}
	if p.command != "router" {
		usage.StateBytes, usage.LogBytes, err = p.DiskBytes()
	}
	return usage, err
}

func (p *Process) scrape(ctx context.Context) (map[string]*dto.MetricFamily, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.Addr()+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	if p.cluster.trust != nil {
		request.URL.Scheme = "https"
	}
	if p.cluster.Key != "" {
		request.Header.Set("Authorization", "Bearer "+p.cluster.Key)
	}
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: p.cluster.trust}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(response.Body)
}
