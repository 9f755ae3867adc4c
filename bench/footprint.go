package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	// diskQuiet outlasts the lull after which a node writes a checkpoint.
	diskQuiet    = 3 * time.Second
	diskPatience = 5 * time.Minute
)

// Memory is the resident bytes of the node that has the most.
type Memory struct {
	Now int64 `json:"now"`
	// Peak is since the node last started.
	Peak int64 `json:"peak"`
}

// Disk is the size of the largest node's files.
type Disk struct {
	// Bytes leaves out the Raft log.
	Bytes      int64   `json:"bytes"`
	LogBytes   int64   `json:"log_bytes"`
	PerTagging float64 `json:"bytes_per_tagging"`
}

// Restart is how long the nodes were away.
type Restart struct {
	// Killed tells SIGKILL from SIGTERM.
	Killed      bool    `json:"killed"`
	StopSeconds float64 `json:"stop_seconds"`
	// ServeSeconds is from their start until a strong search was answered.
	ServeSeconds float64 `json:"serve_seconds"`
	Checked      int     `json:"checked"`
}

// Memory returns nil unless the server is a temporary one, on Linux.
func (s Server) Memory() (*Memory, error) {
	if s.Cluster == nil || runtime.GOOS != "linux" {
		return nil, nil
	}
	var most Memory
	for _, node := range s.Cluster.Nodes {
		now, peak, err := node.Resident()
		if err != nil {
			return nil, fmt.Errorf("read the memory of %s: %w", node.Name, err)
		}
		most = Memory{Now: max(most.Now, now), Peak: max(most.Peak, peak)}
	}
	return &most, nil
}

// Disk measures a temporary server once its files have stopped changing: until
// then, rows are in memory that a checkpoint has yet to write.
func (s Server) Disk(ctx context.Context, taggings int) (Disk, error) {
	last := Disk{Bytes: -1}
	for start := time.Now(); time.Since(start) < diskPatience; {
		var disk Disk
		for _, node := range s.Cluster.Nodes {
			state, log, err := node.DiskBytes()
			if err != nil {
				return Disk{}, err
			}
			disk.Bytes, disk.LogBytes = max(disk.Bytes, state), max(disk.LogBytes, log)
		}
		if disk.Bytes == last.Bytes {
			disk.PerTagging = float64(disk.Bytes) / float64(taggings)
			return disk, nil
		}
		last = disk
		if err := event.Sleep(ctx, diskQuiet); err != nil {
			return Disk{}, err
		}
	}
	return Disk{}, fmt.Errorf("the files still change after %v", diskPatience)
}

// restart stops all nodes, starts them again, and checks that the latest writes are there.
func (r *runner) restart(ctx context.Context, killed bool) (Restart, error) {
	cluster, start := r.server.Cluster, time.Now()
	if err := stopAll(ctx, cluster.Nodes, killed); err != nil {
		return Restart{}, err
	}
	restart := Restart{Killed: killed, StopSeconds: time.Since(start).Seconds()}
	start = time.Now()
	if err := cluster.Start(ctx); err != nil {
		return Restart{}, err
	}
	// New connections, or the time would include the old ones' back-off.
	if err := errors.Join(r.session.Close(), r.connect()); err != nil {
		return Restart{}, err
	}
	system := r.session.System()
	if err := cluster.Await(ctx, func() error { return system.CatchUp(ctx) }); err != nil {
		return Restart{}, err
	}
	restart.ServeSeconds = time.Since(start).Seconds()
	var err error
	restart.Checked, err = r.meter.Verify(ctx, system)
	return restart, err
}

func stopAll(ctx context.Context, nodes []*testbed.Process, killed bool) error {
	for _, node := range nodes {
		if killed {
			node.Kill()
		} else if err := node.Terminate(ctx); err != nil {
			return err
		}
	}
	return nil
}
