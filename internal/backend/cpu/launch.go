package cpu

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/host"
	"github.com/kiln/kiln/internal/clock"
	"github.com/kiln/kiln/internal/entry"
	"github.com/kiln/kiln/internal/ffi"
)

// Times in nanoseconds, on one core.
const (
	// smallWork is done before other cores would be of help. Above it, each shareWork takes another worker.
	smallWork = 10_000
	shareWork = 3_000
	// grainWork is long beside claiming a range and calling into C for it.
	grainWork = 2_000
	// operationTime is a first guess at an operation of entry.Kernel.Cost, in a vector.
	operationTime = 0.02
)

// function is a kernel that is ready to run.
type function struct {
	dev    *device
	kernel entry.Kernel
	// watched are the arguments whose guards are looked at after a launch.
	watched []pointer
	// pace holds the bits of a float64: the time of a thread lately, or 0 if that is not known.
	pace atomic.Uint64
}

func newFunction(d *device, kernel entry.Kernel, description *driver.Kernel) *function {
	f := &function{dev: d, kernel: kernel, watched: pointersOf(description)}
	f.pace.Store(math.Float64bits(float64(kernel.Cost) * operationTime))
	return f
}

func (f *function) Attributes() driver.Attributes {
	most := min(int(f.kernel.Most), host.MaxThreads)
	return driver.Attributes{MaxThreads: most, BestThreads: min(int(f.kernel.Best), most), StaticShared: int(f.kernel.Shared), Reports: true}
}

func (f *function) Occupancy(load driver.Load) (int, driver.Limit, error) {
	return host.Occupancy(f.Attributes(), load)
}

func (f *function) Handle() uintptr { return 0 }

// launch is what the workers of one call share.
type launch struct {
	*function
	native      [1]entry.Launch
	args        []byte
	scratchSize uint64
	team        host.Team

	// The first worker alone uses the rest. It has done so many blocks in that time.
	_     [64]byte
	own   *scratch
	done  uint64
	spent time.Duration
}

var launches = sync.Pool{New: func() any { return new(launch) }}

func (f *function) Run(call *driver.Call) error {
	f.dev.running <- struct{}{}
	defer func() { <-f.dev.running }()
	l := launches.Get().(*launch)
	defer launches.Put(l)
	if len(l.args) < len(call.Args) {
		l.args = host.Aligned(2 * len(call.Args))
	}
	copy(l.args, call.Args)
	blocks, threads := host.Blocks(call)
	l.function, l.native[0] = f, entry.Launch{Grid: call.Grid, Block: call.Block, Shared: uint32(call.Shared), Args: ffi.Address(l.args)}
	l.scratchSize = f.kernel.Fixed + f.kernel.Each*uint64(threads) + uint64(call.Shared)

	var err error
	if l.own, err = f.dev.scratch.get(0, l.scratchSize); err != nil {
		fail(call, fmt.Sprintf("there is no room for the %d bytes that a block needs: %v", l.scratchSize, err))
		return nil
	}
	l.runBlocks(blocks, float64(threads))
	f.dev.scratch.put(0, l.own)
	f.inspect(call)
	return nil
}

// fail reports what went wrong with a launch as a whole. The device still works.
func fail(call *driver.Call, text string) {
	host.Fault{Block: host.Nowhere, Thread: host.Nowhere, Text: text}.Report(host.Argument(call))
}

func (l *launch) runBlocks(blocks uint64, threads float64) {
	pace := math.Float64frombits(l.pace.Load())
	perBlock, first := cmp.Or(pace*threads, smallWork), uint64(0)
	small := perBlock*float64(blocks) < smallWork
	if blocks == 1 || small && l.kernel.Cost > 0 && float64(l.kernel.Cost)*threads*float64(blocks) < smallWork {
		l.call(l.own, 0, blocks)
		return
	}
	l.done, l.spent = 0, 0
	if small && l.kernel.Cost == 0 {
		// Other arguments may make its loops long, so its first blocks are a trial.
		first = max(blocks/uint64(8*runtime.GOMAXPROCS(0)), 1)
		if l.timed(0, first); l.spent > grainWork {
			perBlock = float64(l.spent) / float64(first)
		}
	}
	plan := host.Plan{First: first, End: blocks, Grain: uint64(grainWork / perBlock)}
	if work := perBlock * float64(blocks-first); work >= smallWork {
		plan.Workers = int(min(work/shareWork, float64(maxScratch/(l.scratchSize+1))))
	}
	if l.team.Run(plan, l); l.done > 0 {
		// Too many workers cost microseconds, and too few far more, so a long launch is remembered for a while.
		l.pace.Store(math.Float64bits(max(float64(l.spent+1)/float64(l.done)/threads, pace*3/4)))
	}
}

// Work runs blocks until there are no more.
func (l *launch) Work(seat *host.Seat) {
	if seat.Number == 0 {
		for first, end, ok := seat.Claim(); ok; first, end, ok = seat.Claim() {
			l.timed(first, end)
		}
		return
	}
	s, err := l.dev.scratch.get(seat.Number, l.scratchSize)
	if err != nil {
		return // The others do its part.
	}
	for first, end, ok := seat.Claim(); ok; first, end, ok = seat.Claim() {
		l.call(s, first, end)
	}
	l.dev.scratch.put(seat.Number, s)
}

func (l *launch) timed(first, end uint64) {
	start := clock.Elapsed()
	l.call(l.own, first, end)
	l.done, l.spent = l.done+end-first, l.spent+clock.Elapsed()-start
}

// call counts as a system call, so Go's scheduler and collector do not wait for it.
func (l *launch) call(s *scratch, first, end uint64) {
	s.frame = [...]uintptr{ffi.Address(l.native[:]), uintptr(first), uintptr(end), ffi.Address(s.pages)}
	ffi.Func(l.kernel.Run).CallFrame(s.frame[:])
}
