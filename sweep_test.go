package kiln_test

import (
	"errors"
	"runtime"
	"runtime/debug"
	"testing"
	"time"
	"weak"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

func onInterp(t *testing.T, options ...kiln.DeviceOption) *rig {
	r := &rig{TB: t}
	r.dev = r.open("interp", options...)
	return r
}

func collections() int64 {
	var stats debug.GCStats
	debug.ReadGCStats(&stats)
	return stats.NumGC
}

// What one goroutine's collection frees, another must not take and drop before the first has its share.
func TestGoroutinesThatDropBuffersAllFindRoom(t *testing.T) {
	const goroutines, size = 8, 1 << 10
	r := onInterp(t, kiln.WithMemoryLimit(2*goroutines*size))
	var group errgroup.Group
	for range goroutines {
		group.Go(func() (err error) {
			for i := 0; i < 60 && err == nil; i++ {
				_, err = kiln.AllocUninitialized[byte](r.dev, size)
				runtime.Gosched()
			}
			return err
		})
	}
	r.ok(group.Wait())
}

func TestDroppedHostMemoryDoesNotPileUp(t *testing.T) {
	const size, most = 16 << 20, 10
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for name, drop := range map[string]func(*kiln.Device) *byte{
		"pinned": func(dev *kiln.Device) *byte { return &must(kiln.AllocPinned[byte](dev, size)).Values()[0] },
		"lent": func(dev *kiln.Device) *byte {
			values := make([]byte, size)
			must(kiln.Lend(dev, values))
			return &values[0]
		},
	} {
		r := onInterp(t)
		first := weak.Make(drop(r.dev))
		for range 2 * most {
			drop(r.dev)
		}
		if first.Value() != nil {
			t.Errorf("the first %s memory is still held", name)
		}
	}
	r := onInterp(t)
	for range 2 * most {
		must(kiln.AllocUninitialized[byte](r.dev, size))
	}
	if used := r.used(); used > most*size {
		t.Errorf("dropped buffers hold %d bytes", used)
	}
}

// Other programs, and libraries such as NCCL, cannot ask Kiln for room.
func TestDroppedBuffersDoNotFillAGPU(t *testing.T) {
	const size = 8 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	most := r.dev.Info().Memory / 4
	for _, when := range []string{"at first", "after a peak and a trim"} {
		for range 2 * most / size {
			must(kiln.AllocUninitialized[byte](r.dev, size))
			if used := r.used(); used > most {
				t.Fatalf("%s, dropped buffers hold %d bytes", when, used)
			}
		}
		x, y := must(kiln.AllocUninitialized[byte](r.dev, int(2*most))), must(kiln.AllocUninitialized[byte](r.dev, 1))
		r.ok(errors.Join(x.Close(), y.Close(), r.dev.Trim(t.Context())))
	}
}

func TestACollectionDoesNotWaitForABlockedLaunch(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	blocked, idle := r.stream(), r.kernel("rig_idle")
	r.bytes(blocked, 64)
	large := must(kiln.AllocUninitialized[byte](r.dev, int(r.dev.Info().Memory/8)))
	finish := r.stuckLaunch(func() error { return idle.Launch(oneThread.On(blocked), float32(1), nil, nil, 0) })
	late := time.AfterFunc(time.Minute, func() { _ = finish() })
	r.bytes(r.dev, 64)
	if !late.Stop() {
		t.Error("the allocation waited")
	}
	r.ok(errors.Join(finish(), large.Close()))
}

func TestBuffersThatAreClosedDuringACollectionStartNoOther(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	before := collections()
	const rounds = 40
	for range rounds {
		large := must(kiln.AllocUninitialized[byte](r.dev, int(r.dev.Info().Memory/8)))
		var closing errgroup.Group
		closing.Go(large.Close)
		r.ok(errors.Join(r.bytes(r.dev, 64).Close(), closing.Wait()))
	}
	if n := collections() - before; n > rounds/8 {
		t.Errorf("there were %d collections", n)
	}
}

func TestClosedBuffersStartNoCollection(t *testing.T) {
	r := onInterp(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	before := collections()
	for range 20 {
		x, y := must(kiln.AllocUninitialized[byte](r.dev, 100<<20)), must(kiln.AllocUninitialized[byte](r.dev, 100<<20))
		r.ok(x.Close())
		r.ok(y.Close())
	}
	if n := collections() - before; n > 2 {
		t.Errorf("there were %d collections", n)
	}
}

func TestDroppedGraphsDoNotFillAGPU(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	memory := r.dev.Info().Memory
	for range 64 {
		x := must(kiln.AllocUninitialized[byte](r.dev, int(memory/64)))
		must(kiln.Record(r.dev, func(s *kiln.Stream) error { return x.On(s).Fill(1) }))
		if r.ok(x.Close()); r.used() > memory/4 {
			t.Fatalf("dropped graphs hold %d bytes", r.used())
		}
	}
}

// The collection starts another sweep, which must not be left with part of the work.
func TestAnAllocationGetsAllTheMemoryOfADroppedGraph(t *testing.T) {
	const temporaries, size = 200, 1 << 10
	r := onInterp(t, kiln.WithMemoryLimit(temporaries*size))
	for range 100 {
		must(kiln.Record(r.dev, func(s *kiln.Stream) (err error) {
			var all []*kiln.Buffer[byte]
			for range temporaries {
				all = append(all, must(kiln.Alloc[byte](s, size)))
			}
			for _, x := range all {
				err = errors.Join(err, x.Close())
			}
			return err
		}))
		r.ok(must(kiln.AllocUninitialized[byte](r.dev, temporaries*size)).Close())
	}
}
