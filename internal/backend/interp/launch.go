package interp

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/host"
)

const (
	// smallWork is a number of steps, times threads, that one core is through before another has woken.
	smallWork = 50_000
	// maxFootprint bounds the memory of a launch's machines, unless one alone needs more.
	maxFootprint = 512 << 20
	// batchThreads is about how many threads a machine claims at once.
	batchThreads = 8192
)

// function is a kernel that is ready to run.
type function struct {
	*program
	description *driver.Kernel
	warpSize    int
	machines    sync.Pool
}

func (f *function) Attributes() driver.Attributes {
	return driver.Attributes{MaxThreads: host.MaxThreads, StaticShared: f.sharedSize}
}

// Occupancy answers as if a core had room for one block of the largest size, though it runs one of any size.
func (f *function) Occupancy(threads, shared int) (int, error) {
	if threads < 1 || shared > host.SharedMemory-f.sharedSize {
		return 0, nil
	}
	return host.MaxThreads / threads, nil
}

func (f *function) Handle() uintptr { return 0 }

// launch is what the machines that run one call share.
type launch struct {
	call          *driver.Call
	blocks, batch uint64
	helpers       sync.WaitGroup
	// stopped ends the kernel. The machine that sets it fills in fault.
	stopped atomic.Bool
	fault   *fault

	// claimed counts the blocks that machines have taken. They take them in order, so a block can wait for an earlier one.
	_       [64]byte
	claimed atomic.Uint64
}

func (f *function) machine() *machine {
	if m, ok := f.machines.Get().(*machine); ok {
		return m
	}
	return &machine{function: f, windows: make([]host.Region, len(f.accesses))}
}

func (f *function) Run(call *driver.Call) error {
	m := f.machine()
	defer f.machines.Put(m)
	l := &m.own
	*l = launch{call: call, blocks: uint64(call.Grid[0]) * uint64(call.Grid[1]) * uint64(call.Grid[2]), batch: 1}
	threads := int(call.Block[0] * call.Block[1] * call.Block[2])
	workers := f.workers(l.blocks, threads)
	if !f.spins {
		l.batch = max(min(l.blocks/uint64(16*workers), uint64(batchThreads/threads)), 1)
	}
	for range workers - 1 {
		l.helpers.Go(func() {
			helper := f.machine()
			defer f.machines.Put(helper)
			helper.work(l)
		})
	}
	m.work(l)
	if l.helpers.Wait(); l.fault != nil {
		return f.report(l.fault, call)
	}
	return nil
}

func (f *function) workers(blocks uint64, threads int) int {
	if blocks == 1 || f.debug || !f.loops && blocks < uint64(smallWork/(threads*f.steps+1)) {
		return 1
	}
	return int(min(blocks, uint64(runtime.GOMAXPROCS(0)), uint64(max(maxFootprint/f.footprint(threads), 1))))
}

// work runs blocks until there are no more.
func (m *machine) work(l *launch) {
	// Memory that is freed under a kernel which has only its address may be unmapped.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		m.recovered(recover())
		clear(m.windows)
		m.launch, m.debugger = nil, nil
	}()
	for m.join(l); ; {
		end := l.claimed.Add(l.batch)
		for block := end - l.batch; block < end; block++ {
			if block >= l.blocks || l.stopped.Load() {
				return
			}
			m.runBlock(block)
		}
	}
}
