// Package bench measures a server under the seeded workload of package workload.
//
// A run touches only the workload's own namespace, and never writes to one that
// holds anything else. No figure is reported unless every request behind it
// succeeded and every sampled answer agreed with the oracle. Checking happens
// outside timed spans; waiting for the index to absorb writes happens inside.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tagshard/tagshard/bench/workload"
)

// runner is one run against one server.
type runner struct {
	server   Server
	config   Config
	progress io.Writer
	workload *workload.Workload
	session  *Session
	meter    *Meter
	report   Report
}

// Run loads the workload into the server and measures the configured
// operations, noting each step on progress. After an error, the report holds
// the results from before it.
func Run(ctx context.Context, server Server, config Config, progress io.Writer) (Report, error) {
	r := &runner{server: server, config: config, progress: progress}
	r.report = Report{Spec: config.Spec, Via: config.Via, Secure: server.TLS != nil, Callers: config.Callers, Rate: config.Rate, Results: []Result{}}
	if err := config.Validate(); err != nil {
		return r.report, err
	}
	if i := slices.IndexFunc(config.Operations, NeedsTemporary); i >= 0 && server.Cluster == nil {
		return r.report, fmt.Errorf("the operation %s needs a temporary server: leave out --addr", config.Operations[i])
	}
	r.note("generating %d items with %d tags", config.Items, config.Tags)
	r.workload = workload.Generate(config.Spec)
	if err := r.connect(); err != nil {
		return r.report, err
	}
	err := r.run(ctx)
	return r.report, errors.Join(err, r.session.Close())
}

func (r *runner) connect() error {
	session, err := r.server.Open(r.workload, r.config.Via, r.config.Callers)
	if err == nil {
		r.session = session
	}
	return err
}

func (r *runner) run(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for _, name := range OperationNames() {
		if name == loadName || !slices.Contains(r.config.Operations, name) {
			continue
		}
		r.note("running %s", name)
		if err := r.runOperation(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (r *runner) runOperation(ctx context.Context, name string) error {
	switch name {
	case diskName:
		disk, err := r.server.Disk(ctx, r.meter.oracle.Taggings())
		if err == nil {
			r.report.Disk = &disk
		}
		return err
	case crashName, restartName:
		restart, err := r.restart(ctx, name == crashName)
		if err == nil {
			r.report.Restarts = append(r.report.Restarts, restart)
		}
		return err
	}
	all := mixes()
	selected := all[slices.IndexFunc(all, func(m mix) bool { return m.name == name })]
	return r.record(ctx, func() (Result, error) { return r.meter.measure(ctx, r.session.System(), selected, r.config.Pace) })
}

// record adds a measurement to the report, with what it did to the server.
func (r *runner) record(ctx context.Context, measure func() (Result, error)) error {
	result, err := r.withElections(ctx, measure)
	if err != nil {
		return err
	}
	result.Memory, err = r.server.Memory()
	r.report.Results = append(r.report.Results, result)
	return err
}

func (r *runner) note(format string, args ...any) {
	_, _ = fmt.Fprintf(r.progress, format+"\n", args...)
}
