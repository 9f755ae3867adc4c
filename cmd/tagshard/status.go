package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tagshard/tagshard/client"
)

// statusJSON is a cluster's status as the HTTP API has it.
type statusJSON struct {
	Initialized bool        `json:"initialized"`
	Healthy     bool        `json:"healthy"`
	Nodes       []nodeJSON  `json:"nodes"`
	Catalog     groupJSON   `json:"catalog"`
	Groups      []groupJSON `json:"groups"`
	JobsRunning int         `json:"jobs_running"`
	IndexLagMs  int64       `json:"index_lag_ms"`
}

type nodeJSON struct {
	ID      string `json:"id"`
	State   string `json:"state"`
	Zone    string `json:"zone"`
	Address string `json:"address"`
}

type groupJSON struct {
	ID       int      `json:"id"`
	Leader   string   `json:"leader"`
	Replicas []string `json:"replicas"`
	Behind   []string `json:"behind"`
	Slots    int      `json:"slots"`
	Term     uint64   `json:"term"`
}

func statusDocument(status client.ClusterStatus) statusJSON {
	describe := func(group client.GroupStatus) groupJSON {
		group.Replicas, group.Behind = orEmpty(group.Replicas), orEmpty(group.Behind)
		return groupJSON(group)
	}
	document := statusJSON{
		Initialized: status.Initialized, Healthy: status.Healthy, Nodes: []nodeJSON{}, Catalog: describe(status.Catalog),
		Groups: []groupJSON{}, JobsRunning: status.JobsRunning, IndexLagMs: status.IndexLag.Milliseconds(),
	}
	for _, node := range status.Nodes {
		document.Nodes = append(document.Nodes, nodeJSON(node))
	}
	for _, group := range status.Groups {
		document.Groups = append(document.Groups, describe(group))
	}
	return document
}

func printStatus(out *output, status client.ClusterStatus) error {
	if out.json {
		return out.document(statusDocument(status))
	}
	groups := append([]client.GroupStatus{status.Catalog}, status.Groups...)
	out.row(headline(status, groups))
	if len(status.Nodes) > 0 {
		out.row()
		out.table(nodeTable(status.Nodes, groups))
	}
	if status.Initialized {
		out.row()
		out.table(groupTable(groups))
	}
	return nil
}

func headline(status client.ClusterStatus, groups []client.GroupStatus) string {
	switch {
	case !status.Initialized && !slices.ContainsFunc(status.Nodes, func(n client.NodeStatus) bool { return n.State != "down" }):
		return "This router can reach no node."
	case !status.Initialized:
		return `The cluster is not initialized. Once every node is listed, run "tagshard admin init".`
	case status.Healthy:
		return fmt.Sprintf("The cluster is healthy. Index lag: %v.", status.IndexLag)
	case slices.ContainsFunc(groups, func(g client.GroupStatus) bool { return g.Leader == "" }):
		return "The cluster is NOT healthy: a group has no leader."
	default:
		return fmt.Sprintf("The cluster is NOT healthy: a replica is down or behind. Index lag: %v.", status.IndexLag)
	}
}

func nodeTable(nodes []client.NodeStatus, groups []client.GroupStatus) [][]string {
	replicas, leads := map[string]int{}, map[string]int{}
	for _, group := range groups {
		leads[group.Leader]++
		for _, id := range group.Replicas {
			replicas[id]++
		}
	}
	rows := [][]string{{"NODE", "STATE", "ZONE", "ADDRESS", "REPLICAS", "LEADS"}}
	for _, n := range nodes {
		rows = append(rows, []string{n.ID, n.State, n.Zone, n.Address, strconv.Itoa(replicas[n.ID]), strconv.Itoa(leads[n.ID])})
	}
	return rows
}

// groupTable takes the catalog first.
func groupTable(groups []client.GroupStatus) [][]string {
	rows := [][]string{{"GROUP", "SLOTS", "LEADER", "TERM", "REPLICAS", "BEHIND"}}
	for i, g := range groups {
		name, slots := strconv.Itoa(g.ID), strconv.Itoa(g.Slots)
		if i == 0 {
			name, slots = "catalog", ""
		}
		rows = append(rows, []string{name, slots, g.Leader, fmt.Sprint(g.Term), strings.Join(g.Replicas, ","), strings.Join(g.Behind, ",")})
	}
	return rows
}
