package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// Log returns what the process has logged, in all its lives.
func (p *Process) Log() ([]byte, error) { return os.ReadFile(p.logPath()) }

// Counters scrapes every node of an open cluster, and adds up each counter by the value of a label.
func (c *Cluster) Counters(ctx context.Context, label string) (map[Series]float64, error) {
	sums := map[Series]float64{}
	for _, p := range c.Nodes {
		if err := p.addCounters(ctx, label, sums); err != nil {
			return nil, fmt.Errorf("scrape %s: %w", p.Name, err)
		}
	}
	return sums, nil
}

// Series is a metric's name, and the value of one of its labels.
type Series struct{ Name, Label string }

func (p *Process) addCounters(ctx context.Context, label string, sums map[Series]float64) error {
	families, err := p.scrape(ctx)
	for name, family := range families {
		for _, metric := range family.Metric {
			for _, pair := range metric.Label {
				if pair.GetName() == label && metric.Counter != nil {
					sums[Series{name, pair.GetValue()}] += metric.Counter.GetValue()
				}
			}
		}
	}
	return err
}

var socketBytes = regexp.MustCompile(`\bbytes_(?:sent|received):(\d+)`)

// PeerBytes returns the TCP payload that has passed, both ways, on a running process's open connections
// to the nodes, as the kernel counts it. It needs Linux, iproute2 and a cluster that is not isolated.
func (p *Process) PeerBytes(ctx context.Context) (total int64, err error) {
	var peers []string
	for _, node := range p.cluster.Nodes {
		peers = append(peers, "dst "+node.location.Load().peer)
	}
	sockets, err := exec.CommandContext(ctx, "ss", "--tcp", "--info", "--numeric", "--processes", "--oneline", strings.Join(peers, " or ")).Output()
	if err != nil {
		return 0, fmt.Errorf("counting bytes on sockets needs Linux and ss, from iproute2: %w", err)
	}
	for line := range strings.Lines(string(sockets)) {
		if !strings.Contains(line, fmt.Sprintf("pid=%d,", p.PID())) {
			continue
		}
		for _, match := range socketBytes.FindAllStringSubmatch(line, -1) {
			count, _ := strconv.ParseInt(match[1], 10, 64) // the pattern admits only digits
			total += count
		}
	}
	if total == 0 {
		return 0, fmt.Errorf("ss shows no traffic between %s and the nodes", p.Name)
	}
	return total, nil
}
