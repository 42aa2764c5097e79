package kiln_test

import (
	"errors"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/testenv"
)

// Of three programs that the cache has let go, a kernel keeps one, a graph one, and queued work one. The fake is
// poisoned by work whose module has been unloaded.
func TestFakeEvictionSparesModulesInUse(t *testing.T) {
	r := newRig(t)
	dev := must(kiln.Open(kiln.Named("cuda:0"), kiln.WithCompiler(must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff, MemoryLimit: 1})))))
	t.Cleanup(func() { r.ok(dev.Close()) })
	before, s, x := fakecuda.Live().Modules, must(dev.NewStream()), must(kiln.Upload(dev, []int32{0}))
	fresh := func() *kiln.Kernel { return r.kernelOf(r.compile(dev, rigSource), "rig_mix") }
	loaded := func(want int64) {
		r.eventually("only the modules in use are loaded", func() bool { return fakecuda.Live().Modules-before <= want })
		if r.collect(); fakecuda.Live().Modules-before != want {
			t.Fatalf("%d modules are loaded, want %d", fakecuda.Live().Modules-before, want)
		}
	}
	kept := fresh()
	g := must(kiln.Record(dev, func(s *kiln.Stream) error { return fresh().Launch(oneThread.On(s), x, x, 2, 0) }))
	release := fakecuda.Hold()
	defer release()
	r.ok(fresh().Launch(oneThread.On(s), x, x, 1, 0))
	fresh()
	loaded(3)
	release()
	r.ok(errors.Join(g.Replay(s), kept.Launch(oneThread.On(s), x, x, 3, 0), g.Close()))
	r.holds(x, (1*4+2)*4+3)
	loaded(0)
}

// The function runs in the first replay, while the driver captures it.
func TestFakeCollectionDuringCapture(t *testing.T) {
	r := newRig(t)
	x, from := r.ints(1), r.ints(2)
	dropped := []*kiln.Buffer[byte]{r.bytes(r.dev, 8<<20), r.bytes(r.stream(), 8<<20)}
	g := must(kiln.Record(r.dev, func(s *kiln.Stream) error {
		r.mix(s, x, from)
		return errors.Join(from.Close(), s.Do(func(uintptr) error {
			clear(dropped)
			r.collect()
			return nil
		}))
	}))
	for range 2 {
		r.ok(g.Replay(r.stream()))
	}
	r.holds(x, (1*3+2)*3+2)
	r.eventually("the dropped buffers are freed", func() bool { return r.used() <= 8 })
}

func TestEachAMDGPUHasItsOwnEntry(t *testing.T) {
	testenv.Dir(t, "ROCM_PATH")
	dir, source := t.TempDir(), kiln.Text("fill.go", fillInGo)
	must(newForge(t, kiln.CompilerConfig{CacheDir: dir}).Compile(t.Context(), "hip:gfx906", source))
	f := reader(t, dir)
	for target, want := range map[string]error{"hip:gfx906": nil, "hip:gfx908": kiln.ErrNotCached, "hip:gfx906:xnack-": kiln.ErrNotCached} {
		f.is(second(f.Compile(t.Context(), target, source)), want)
	}
}
