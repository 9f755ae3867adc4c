package bench

import (
	"math/rand/v2"
	"testing"

	"github.com/tagshard/tagshard/bench/workload"
)

func TestTheAuditFindsLostWritesAndWrongCounts(t *testing.T) {
	r := loadedRunner(t)
	traffic := newTraffic(r.session, r.meter.oracle, 1)
	random := rand.New(rand.NewPCG(1, 1))
	// Of three writes, one is made, one is refused, and one never arrives.
	for i := range 3 {
		op, err := traffic.attacher.Draw(random)
		if i == 0 && err == nil {
			err = traffic.newCaller()(t.Context(), op, nil)
		}
		if traffic.failedWrites[op] = i == 1; err != nil {
			t.Fatal(err)
		}
	}
	traffic.countExactly(t.Context())
	traffic.counted++
	traffic.countExactly(t.Context())
	traffic.samples = append(traffic.samples, sample{r.workload.Draw(workload.And2Count, random), &workload.Answer{}})

	found, err := traffic.audit(t.Context())
	if err != nil || found.LostWrites != 1 || found.WrongAnswers != 2 || found.Errors != 0 || traffic.failure() == nil {
		t.Errorf("got %+v and %v, want 1 lost write and 2 wrong answers", found, err)
	}
}
