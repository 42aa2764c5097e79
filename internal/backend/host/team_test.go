package host_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kiln/kiln/internal/backend/host"
)

type work func(*host.Seat)

func (w work) Work(s *host.Seat) { w(s) }

func TestTeamsDoEachNumberOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(6))
	var callers sync.WaitGroup
	for seed := range uint64(3) {
		callers.Go(func() {
			var team host.Team
			random := rand.New(rand.NewPCG(seed, 0))
			for range 300 {
				plan := host.Plan{First: random.Uint64N(9), Workers: random.IntN(9), Grain: random.Uint64N(20), InStep: random.IntN(3) == 0}
				plan.End = plan.First + random.Uint64N(1<<random.IntN(14))
				follow(t, &team, plan)
			}
		})
	}
	callers.Wait()
}

func follow(t *testing.T, team *host.Team, plan host.Plan) {
	counts, callers := make([]int, plan.End), []uint64(nil)
	team.Run(plan, work(func(s *host.Seat) {
		for first, end, ok := s.Claim(); ok; first, end, ok = s.Claim() {
			if s.Number == 0 {
				callers = append(callers, first)
			}
			for i := first; i < end; i++ {
				counts[i]++
			}
		}
	}))
	if !slices.IsSorted(callers) {
		t.Errorf("%+v: the caller's ranges start at %v", plan, callers)
	}
	if !slices.Equal(counts, append(make([]int, plan.First), slices.Repeat([]int{1}, int(plan.End-plan.First))...)) {
		t.Errorf("%+v: a number was not done once", plan)
	}
}

func TestATeamTakesUpHelpersThatComeFree(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	plan := host.Plan{End: 20_000, Workers: 2, InStep: true}
	var taken, release, ended sync.WaitGroup
	taken.Add(2)
	release.Add(1)
	ended.Go(func() { new(host.Team).Run(plan, work(func(*host.Seat) { taken.Done(); release.Wait() })) })
	taken.Wait()
	var helped atomic.Bool
	new(host.Team).Run(plan, work(func(s *host.Seat) {
		if s.Number > 0 {
			helped.Store(true)
			return
		}
		release.Done()
		for _, _, ok := s.Claim(); ok && !helped.Load(); _, _, ok = s.Claim() {
			time.Sleep(time.Millisecond)
		}
	}))
	if ended.Wait(); !helped.Load() {
		t.Error("the caller did all the work")
	}
}
