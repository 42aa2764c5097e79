//go:build linux

package cpu_test

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/cpu"
	"github.com/kiln/kiln/internal/backend/host"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/entry"
	"github.com/kiln/kiln/internal/prim"
	"github.com/kiln/kiln/internal/testenv"
)

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); errors.Is(err, driver.ErrAbsent) {
		testenv.Missing(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) is f's result, or ends the test with f's error.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }

func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one that says %q", err, word)
		}
	}
}

// withCores sets GOMAXPROCS for a test.
func withCores(t testing.TB, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// rig drives the device with testdata/kernels.c, and no compiler of Kiln's.
type rig struct {
	*testing.T
	dev   driver.Device
	image *driver.Image
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, dev: must(cpu.New().Open(0))(t)}
	t.Cleanup(func() { check(t, r.dev.Close()) })
	source := entry.Header + string(must(os.ReadFile("testdata/kernels.c"))(t))
	code, log, err := must(cc.Find(cc.C))(t).Build(t.Context(), &cc.Request{Source: source, Flags: []string{"-O1"}, Format: driver.Shared})
	if err != nil {
		t.Fatal(err, log)
	}
	r.image = &driver.Image{Format: driver.Shared, Code: code, Variables: []driver.Variable{{Symbol: "total"}, {Symbol: "fixed"}}}
	return r
}

func (r *rig) load() driver.Module {
	m := must(r.dev.Load(r.image))(r)
	r.Cleanup(func() { check(r, m.Close()) })
	return m
}

func (r *rig) function(m driver.Module, name string) host.Function {
	return must(m.Function(&driver.Kernel{Symbol: name}))(r).(host.Function)
}

// kept holds memory that kernels know only by address.
var kept sync.Map

func run(f host.Function, blocks, shared int, words []uint64) error {
	kept.Store(&words[0], nil)
	defer kept.Delete(&words[0])
	args := binary.LittleEndian.AppendUint64(nil, prim.Address(words))
	return f.Run(&driver.Call{Grid: [3]uint32{uint32(blocks), 1, 1}, Block: [3]uint32{64, 1, 1}, Shared: shared, Args: args})
}

func TestEachLoadHasItsOwnVariables(t *testing.T) {
	r, words := newRig(t), make([]uint64, 1)
	for range 20 {
		m := r.load()
		address, size, err := m.Variable(&r.image.Variables[0])
		check(t, err, run(r.function(m, "count"), 1, 0, words))
		if words[0] != 6 || size != 8 {
			t.Fatalf("a variable of %d bytes that starts at 5 was counted up to %d", size, words[0])
		}
		must(host.Bytes(address, size))(t)[0] = 40
		if check(t, run(r.function(m, "count"), 1, 0, words)); words[0] != 41 {
			t.Fatalf("a variable that was set to 40 was counted up to %d", words[0])
		}
	}
	_, _, err := r.load().Variable(&r.image.Variables[1])
	refused(t, err, "read-only")
	refused(t, errorOf(r.load().Function(&driver.Kernel{Symbol: "absent"})), "no kernel absent")
}

// mapped counts the mappings of libraries that were loaded from memory.
func mapped(t *testing.T) int {
	return strings.Count(string(must(os.ReadFile("/proc/self/maps"))(t)), "/memfd:kiln")
}

func TestClosingUnloads(t *testing.T) {
	r, before := newRig(t), mapped(t)
	m := must(r.dev.Load(r.image))(t)
	address, _, err := m.Variable(&r.image.Variables[0])
	if check(t, err); mapped(t) == before {
		t.Fatal("the library is not among the mappings")
	}
	if check(t, m.Close()); mapped(t) != before || r.dev.CheckRange(address, 1) == nil {
		t.Error("the library, or its variable, is still there")
	}
}

func TestUnfitCodeIsRefused(t *testing.T) {
	r := newRig(t)
	refused(t, errorOf(r.dev.Load(&driver.Image{Format: driver.PTX})), `"ptx"`)
	refused(t, errorOf(r.dev.Load(&driver.Image{Format: driver.Shared, Code: make([]byte, 4096)})), "ELF")
	if level := must(cc.Level(""))(t); strings.HasPrefix(level, "x86-64-") {
		t.Setenv("KILN_CPU", "x86-64")
		refused(t, errorOf(must(cpu.New().Open(0))(t).Load(r.image)), "is for cpu:"+level, "device is cpu:x86-64")
	}
}

func TestEachBlockRunsOnceInScratchOfItsOwn(t *testing.T) {
	r := newRig(t)
	own := r.function(r.load(), "own")
	withCores(t, 5)
	var streams sync.WaitGroup
	for range 3 {
		streams.Go(func() {
			for _, c := range [][2]int{{1, 0}, {2, 0}, {1001, 0}, {7, 200_000}, {3, 0}, {20_011, 64}} {
				words := make([]uint64, 2*c[0])
				err := run(own, c[0], c[1], words)
				for block := range c[0] {
					if err != nil || words[2*block] != 1 {
						t.Errorf("block %d of %d counted %d: %v", block, c[0], words[2*block], err)
						return
					}
				}
			}
		})
	}
	streams.Wait()
}

func TestScratchIsReused(t *testing.T) {
	r := newRig(t)
	own, first, second := r.function(r.load(), "own"), make([]uint64, 2), make([]uint64, 2)
	if check(t, run(own, 1, 0, first), run(own, 1, 0, second)); !slices.Equal(first, second) {
		t.Errorf("two launches had the scratch at %#x and %#x", first[1], second[1])
	}
}

func TestABlockMayWaitForAnEarlierOne(t *testing.T) {
	r := newRig(t)
	chain := r.function(r.load(), "chain")
	for _, cores := range []int{1, 2, 3} {
		withCores(t, cores)
		words := make([]uint64, 301)
		words[0] = 1
		if check(t, run(chain, 300, 0, words)); words[300] != 301 {
			t.Errorf("on %d cores the chain ended at %d", cores, words[300])
		}
	}
}

func TestALongKernelTakesEveryCoreAndStallsNothing(t *testing.T) {
	r := newRig(t)
	hold := r.function(r.load(), "hold")
	for _, cores := range []int{1, 3} {
		withCores(t, cores)
		words, done := make([]uint64, 2), make(chan error)
		defer atomic.StoreUint64(&words[1], 1)
		go func() { done <- run(hold, 1+cores, 0, words) }()
		eventually(t, "every block has started", func() bool { return atomic.LoadUint64(&words[0]) == uint64(1+cores) })
		// Each of these stops the world.
		runtime.GC()
		runtime.ReadMemStats(new(runtime.MemStats))
		atomic.StoreUint64(&words[1], 1)
		check(t, <-done)
		hold = r.function(r.load(), "hold")
	}
}
