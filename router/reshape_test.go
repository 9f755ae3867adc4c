package router_test

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
)

// reshape splits a tag or joins it, by chance, and reports whether that succeeded.
func reshape(t *testing.T, r *router.Router, random *rand.Rand, id string) bool {
	action := api.PlaceTag_SPLIT + api.PlaceTag_Action(random.IntN(2))
	got, err := r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: id, Action: action})
	if err != nil || got.Split != (action == api.PlaceTag_SPLIT) {
		t.Errorf("%v: %v, %v", action, got, err)
		return false
	}
	return true
}

// whileReshaping splits and joins a trial's three commonest tags throughout work, and leaves them in any shape.
func (tr *trial) whileReshaping(rest time.Duration, work func()) {
	var stopped atomic.Bool
	var operators sync.WaitGroup
	defer operators.Wait()
	defer stopped.Store(true)
	for _, name := range []string{"t0", "t1", "t2"} {
		id, random := tagID(tr.T, tr.router, name), rand.New(rand.NewPCG(tr.random.Uint64(), 0))
		operators.Go(func() {
			for reshape(tr.T, tr.router, random, id) && !stopped.Load() {
				time.Sleep(rest)
			}
		})
	}
	work()
}
