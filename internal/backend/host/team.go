package host

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/internal/clock"
)

const (
	// maxWorkers bounds a team, whatever GOMAXPROCS is.
	maxWorkers = 1024
	// linger is how long a worker looks out for more before it gives up its core.
	// Waking it again takes several times as long as a short launch does.
	linger = 200 * time.Microsecond

	// Go's monitor thread takes the processor from a native call that it sees twice, or from a goroutine
	// that has not yielded for 10 ms, and then wakes every few dozen microseconds at the workers' cost.
	// So a range lasts about rangeTime, and a worker that is kept busy yields every yieldTime.
	rangeTime = 30 * time.Microsecond
	yieldTime = 3 * time.Millisecond
	// firstGrains is the longest range of a worker that has not timed one yet.
	firstGrains = 16
)

// Plan is how a [Team] divides the numbers from First up to End.
type Plan struct {
	First, End uint64
	// Workers is the most that are of use. GOMAXPROCS bounds it too.
	Workers int
	// Grain is the length below which a range is not worth claiming.
	Grain uint64
	// InStep hands out ranges of one grain from a single front, for work that often waits for its neighbour's.
	InStep bool
}

// Worker does the ranges that it claims. Work is called on several goroutines at once.
type Worker interface {
	Work(*Seat)
}

// Team spreads work over the cores. It may be used again, but not twice at once.
//
// Each worker starts on a part of its own, so that it finds in its cache what it left
// there in the last launch, and then helps with the others. The caller takes what is
// left of every part in rising order, so work may wait for any that has a lower number.
type Team struct {
	plan   Plan
	worker Worker
	seats  []Seat
	// parts counts the seats that have one, and filled those that have been given out.
	parts, filled int
	// busy is helping's count, for a caller that would rather not sleep.
	busy    atomic.Int32
	helping sync.WaitGroup
}

// Seat is one worker's place in a team.
type Seat struct {
	// Number is 0 for the caller of Run.
	Number int
	team   *Team
	helper *helper
	// visited counts the parts that the worker has found empty.
	visited int
	// length is that of the last range, claimed is when it was, and yielded is when the worker last gave way.
	length           uint64
	claimed, yielded time.Duration

	_ [64]byte

	// The seat's part is from next up to end.
	next atomic.Uint64
	end  uint64
	_    [64]byte
}

// Run returns when all the work is done, or all workers have returned.
func (t *Team) Run(plan Plan, w Worker) {
	plan.Grain = max(plan.Grain, 1)
	count, workers := plan.End-plan.First, 1
	if plan.Workers > 1 && count > 1 {
		workers = int(min(count, uint64(min(plan.Workers, runtime.GOMAXPROCS(0), maxWorkers))))
	}
	if cap(t.seats) < workers {
		t.seats = make([]Seat, workers)
	}
	t.plan, t.worker, t.seats, t.parts, t.filled = plan, w, t.seats[:workers], workers, 1
	if plan.InStep {
		t.parts = 1
	}
	each, over, first := count/uint64(t.parts), count%uint64(t.parts), plan.First
	for i := range t.seats {
		s := &t.seats[i]
		s.Number, s.team, s.visited, s.length, s.end = i, t, 0, 0, first+each
		if uint64(i) < over {
			s.end++
		}
		s.next.Store(first)
		first = s.end
	}
	t.recruit()
	w.Work(&t.seats[0])
	t.dismiss()
	t.worker = nil
}

// Claim returns a range for the worker to do, if any is left. Ranges shorten towards the end.
func (s *Seat) Claim() (first, end uint64, ok bool) {
	t := s.team
	if s.Number == 0 {
		t.recruit() // Another team may have let some go.
	}
	longest := s.pace()
	for ; s.visited < t.parts; s.visited++ {
		part := &t.seats[(s.Number+s.visited)%t.parts]
		for first = part.next.Load(); first < part.end; first = part.next.Load() {
			left := part.end - first
			if s.length = left; len(t.seats) > 1 {
				s.length = min(max(min(left/4, longest), t.plan.Grain), left)
			}
			if end = first + s.length; part.next.CompareAndSwap(first, end) {
				return first, end, true
			}
		}
	}
	return 0, 0, false
}

// pace yields if that is due, and returns the length of range that the worker does in rangeTime.
func (s *Seat) pace() uint64 {
	t := s.team
	if len(t.seats) == 1 {
		return 0
	}
	now, longest := clock.Elapsed(), firstGrains*t.plan.Grain
	if spent := now - s.claimed; s.length > 0 {
		longest = uint64(float64(s.length) * float64(rangeTime) / float64(spent+1))
	} else if spent > yieldTime {
		s.yielded = now
	}
	if now-s.yielded > yieldTime {
		runtime.Gosched()
		now = clock.Elapsed()
		s.yielded = now
	}
	if s.claimed = now; t.plan.InStep {
		return 0
	}
	return longest
}

// helper is a goroutine that serves any team, and ends when none has needed it for a while.
type helper struct {
	// state is nil while there is no goroutine, and else waiting, working or a seat on offer.
	state atomic.Pointer[Seat]
	// start is the method serve, bound once so that starting it does not allocate.
	start func()
	_     [112]byte
}

var (
	helpers          [maxWorkers - 1]helper
	waiting, working = new(Seat), new(Seat)
)

// recruit offers the empty seats to helpers that are free. A lone stream gives each the same seat every time.
func (t *Team) recruit() {
	if t.filled == len(t.seats) {
		return
	}
	for i := range min(runtime.GOMAXPROCS(0), maxWorkers) - 1 {
		h := &helpers[i]
		if was := h.state.Load(); t.filled < len(t.seats) && (was == nil || was == waiting) {
			t.offer(h)
		}
	}
}

func (t *Team) offer(h *helper) {
	s := &t.seats[t.filled]
	t.busy.Add(1)
	t.helping.Add(1)
	switch {
	case h.state.CompareAndSwap(waiting, s):
	case h.state.CompareAndSwap(nil, s):
		if h.start == nil {
			h.start = h.serve
		}
		go h.start()
	default:
		t.leave()
		return
	}
	s.helper = h
	t.filled++
}

func (t *Team) leave() {
	t.helping.Done()
	t.busy.Add(-1)
}

// dismiss takes back the offers that are still open, and waits for the helpers that came.
func (t *Team) dismiss() {
	for i := 1; i < t.filled; i++ {
		if s := &t.seats[i]; s.helper.state.CompareAndSwap(s, waiting) {
			t.leave()
		}
	}
	if t.busy.Load() > 0 {
		for start := clock.Elapsed(); t.busy.Load() > 0 && clock.Elapsed()-start < linger; {
			continue
		}
	}
	t.helping.Wait()
}

func (h *helper) serve() {
	for idle := clock.Elapsed(); ; {
		s := h.state.Load()
		switch {
		case s != waiting && h.state.CompareAndSwap(s, working):
			t := s.team
			t.worker.Work(s)
			h.state.Store(waiting)
			t.leave()
			idle = clock.Elapsed()
		case clock.Elapsed()-idle > linger && h.state.CompareAndSwap(waiting, nil):
			return
		}
	}
}
