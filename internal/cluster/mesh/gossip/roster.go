package gossip

import (
	"cmp"
	"maps"
	"slices"
)

// maxDeparted is how many nodes are remembered after they leave or fail.
const maxDeparted = 128

// roster works out the state of each node from the comings and goings of processes.
type roster struct {
	self Process
	// live holds the other processes of this cluster that memberlist has not given up on, by name.
	live map[string]Process
	// departed holds the last process of nodes that are gone, in the order they went.
	departed []Process
}

// arrive records a process, or its new metadata.
func (r *roster) arrive(p Process) {
	r.live[p.Name] = p
	r.departed = slices.DeleteFunc(r.departed, p.sharesNodeName)
}

// depart records that a process has left or failed.
func (r *roster) depart(name string) {
	p := r.live[name]
	delete(r.live, name)
	if p.ID == "" || slices.ContainsFunc(r.processes(), p.sharesNodeName) {
		return
	}
	p.Up = false
	r.departed = append(r.departed, p)
	r.departed = slices.Delete(r.departed, 0, max(0, len(r.departed)-maxDeparted))
}

// join sets this process's cluster, and forgets the members of others.
func (r *roster) join(cluster uint64) {
	r.self.Cluster = cluster
	maps.DeleteFunc(r.live, func(_ string, p Process) bool { return p.isForeignTo(r.self) })
	r.departed = slices.DeleteFunc(r.departed, r.self.isForeignTo)
}

// processes returns this process, and then the live ones from the newest.
func (r *roster) processes() []Process {
	others := slices.SortedFunc(maps.Values(r.live), func(a, b Process) int { return compareAge(b, a) })
	return slices.Insert(others, 0, r.self)
}

// nodes returns one process for each id, in order of id. Memberlist takes seconds
// to give up on a process, so one whose node name or address has passed to a newer
// one counts as down already.
func (r *roster) nodes() []Process {
	processes := r.processes()
	var nodes []Process
	for i, p := range processes {
		if p.ID == "" || slices.ContainsFunc(nodes, func(listed Process) bool { return listed.ID == p.ID }) {
			continue
		}
		p.Up = !slices.ContainsFunc(processes[:i], func(newer Process) bool { return newer.addr == p.addr || newer.sharesNodeName(p) })
		nodes = append(nodes, p)
	}
	nodes = append(nodes, r.departed...)
	slices.SortFunc(nodes, func(a, b Process) int { return cmp.Compare(a.ID, b.ID) })
	return nodes
}

// rivals returns the processes that had this one's node name before it. They may be dead.
func (r *roster) rivals() []Process {
	return slices.DeleteFunc(r.processes(), func(p Process) bool { return !p.sharesNodeName(r.self) || compareAge(p, r.self) >= 0 })
}
