package metrics

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
)

// A scrape of a broken cluster must still end well within Prometheus's timeout.
const statusTimeout, jobsTimeout = 3 * time.Second, time.Second

var (
	initialized    = gauge("tagshard_cluster_initialized", "1 once the cluster has had its init.")
	healthy        = gauge("tagshard_cluster_healthy", "1 if every group has a leader, and all its replicas up and caught up.")
	nodes          = gauge("tagshard_cluster_nodes", "Nodes, as this process sees them.", "state")
	groupHasLeader = gauge("tagshard_group_has_leader", "1 if a node that this process reaches leads the group.", "group")
	groupBehind    = gauge("tagshard_group_replicas_behind", "The group's replicas that are down or not caught up.", "group")
	groupSlots     = gauge("tagshard_group_slots", "Slots that the group owns.", "group")
	indexLag       = gauge("tagshard_index_lag_seconds", "How far the index trails writes, at most.")
	jobsRunning    = gauge("tagshard_jobs_running", "Jobs in progress.")
	jobs           = gauge("tagshard_jobs", "Jobs that the catalog remembers.", "kind", "state")
	jobOldest      = gauge("tagshard_jobs_oldest_running_seconds", "The age of the oldest job in progress, or 0.")
	jobLastFailed  = gauge("tagshard_jobs_last_failed_id", "The id of the newest job that failed, or 0.")
)

// Cluster describes the cluster as r sees it. A scrape costs what one request for the status does.
func Cluster(r *router.Router) prometheus.Collector {
	return sampler(func(s scrape) {
		ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
		defer cancel()
		status, err := r.Status(ctx)
		if err != nil {
			s <- prometheus.NewInvalidMetric(healthy.desc, err)
			return
		}
		s.addStatus(status)
		if status.Catalog.GetLeader() == "" {
			return
		}
		ctx, cancel = context.WithTimeout(ctx, jobsTimeout)
		defer cancel()
		// Without the catalog the jobs are unknown, and other series say why.
		if list, err := r.ListJobs(ctx); err == nil {
			s.addJobs(list.Jobs)
		}
	})
}

func (s scrape) addStatus(status *api.ClusterStatus) {
	s.flag(initialized, status.Initialized)
	s.flag(healthy, status.Healthy)
	states := map[string]float64{"up": 0, "draining": 0, "down": 0}
	for _, node := range status.Nodes {
		states[node.State]++
	}
	for state, count := range states {
		s.add(nodes, count, state)
	}
	if !status.Initialized {
		return
	}
	s.add(indexLag, (time.Duration(status.IndexLagMs) * time.Millisecond).Seconds())
	for _, group := range append(status.Groups, status.Catalog) {
		label := groupLabel(group.GetId())
		s.flag(groupHasLeader, group.GetLeader() != "", label)
		s.add(groupBehind, float64(len(group.GetBehind())), label)
		s.add(groupSlots, float64(group.GetSlots()), label)
	}
}

func (s scrape) addJobs(list []*api.Job) {
	type class struct{ kind, state string }
	counts := map[class]float64{}
	var running, oldestSeconds, lastFailed float64
	for _, job := range list {
		counts[class{job.Kind, job.State}]++
		switch job.State {
		case "running":
			running++
			oldestSeconds = max(oldestSeconds, time.Since(time.UnixMilli(job.CreatedAtUnixMs)).Seconds())
		case "failed":
			id, _ := strconv.ParseFloat(job.Id, 64) // ids are numbers, in order of creation
			lastFailed = max(lastFailed, id)
		}
	}
	for class, count := range counts {
		s.add(jobs, count, class.kind, class.state)
	}
	s.add(jobsRunning, running)
	s.add(jobOldest, oldestSeconds)
	s.add(jobLastFailed, lastFailed)
}
