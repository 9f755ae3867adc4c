package rebalance

import (
	"testing"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/balance"
	"github.com/tagshard/tagshard/internal/wire"
)

func TestEachJobGetsItsOwnPatience(t *testing.T) {
	d, cancelled, next := &driver{}, &wire.Job{Id: 1}, &wire.Job{Id: 2}
	later := time.Now().Add(time.Hour)
	if d.outOfPatience(cancelled, time.Now()) || d.outOfPatience(next, later) {
		t.Error("a job fails at its first refusal")
	}
	if !d.outOfPatience(next, later.Add(2*refusalPatience)) {
		t.Error("a job that cannot be planned never fails")
	}
}

func TestAJobWaitsForANewNodeButNotForOneThatWasWiped(t *testing.T) {
	job := &wire.Job{Goal: &wire.Goal{Seen: []string{"n1/seen"}}}
	for name, c := range map[string]struct {
		known cluster.Member
		waits bool
	}{
		"heard of":                         {cluster.Member{ID: "n1/seen", Up: true}, false},
		"wiped since":                      {cluster.Member{ID: "n1/later", Up: true}, false},
		"not heard of":                     {cluster.Member{ID: "n2/other", Up: true}, true},
		"only its predecessor is heard of": {cluster.Member{ID: "n1/earlier"}, true},
	} {
		if err := checkHeardOf(job, balance.Nodes{Members: []cluster.Member{c.known}}); (err != nil) != c.waits {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
