package rebalance

import (
	"testing"
	"time"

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
