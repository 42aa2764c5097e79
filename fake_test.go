package kiln_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/ffi"
)

// The files named fake_ test the runtime against the fake driver: what needs
// injected errors, held streams or a count of native objects. What any device
// can show is in driver/drivertest.

const rigSource = `
struct Pair { int n; const float* values; };
extern "C" {
__global__ void rig_block(const volatile int* open) { while (!*open) __nanosleep(100000); }
__global__ void rig_idle(float a, const float* x, float* y, int n) {}
__global__ void rig_compound(Pair p, float2 v, const void* raw) {}
__global__ void rig_mix(int* to, const int* from, int add, unsigned nap) {
  if (nap) __nanosleep(nap);
  *to = (*to * 3 + *from + add) % 1000003;
}
}
`

const rigStateSource = `
__device__ int rig_calls = 0;
extern "C" __global__ void rig_count() { rig_calls++; }
`

var (
	rigCompiler = sync.OnceValues(func() (*kiln.Compiler, error) {
		return kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	})
	oneThread = kiln.Grid(1).Block(1)
)

// rig is a Device on the fake driver. When its test ends it is closed, and must
// leave no native object and no complaint of the driver's.
type rig struct {
	testing.TB
	dev    *kiln.Device
	module *kiln.Module
	// poisoned excuses complaints, and errors from closing.
	poisoned bool
}

func newRig(t testing.TB, options ...kiln.DeviceOption) *rig {
	t.Helper()
	fakecuda.Install(t)
	fakecuda.AddKernels(t, rigSource, "rig_block", "rig_idle", "rig_compound", "rig_mix")
	fakecuda.AddKernels(t, rigStateSource, "rig_count")
	r, before := &rig{TB: t}, fakecuda.Live()
	t.Cleanup(func() {
		if after := fakecuda.Live(); after != before {
			t.Errorf("the test left %+v, and began with %+v", after, before)
		}
		if text := fakecuda.Complaints(); text != "" && !r.poisoned {
			t.Error("the driver complained")
		}
	})
	r.dev = r.open("cuda:0", options...)
	r.module = r.compile(r.dev, rigSource)
	return r
}

func (r *rig) open(name string, options ...kiln.DeviceOption) *kiln.Device {
	r.Helper()
	compiler, err := rigCompiler()
	r.ok(err)
	dev, err := kiln.Open(append(options, kiln.Named(name), kiln.WithCompiler(compiler))...)
	r.ok(err)
	r.Cleanup(func() {
		if err := dev.Close(); !r.poisoned {
			r.ok(err)
		}
	})
	return dev
}

func (r *rig) compile(dev *kiln.Device, text string) *kiln.Module {
	r.Helper()
	m, err := dev.Compile(r.Context(), kiln.Text("rig.cu", text))
	r.ok(err)
	return m
}

func (r *rig) kernelOf(m *kiln.Module, name string) *kiln.Kernel {
	r.Helper()
	k, err := m.Kernel(name)
	r.ok(err)
	return k
}

func (r *rig) kernel(name string) *kiln.Kernel { return r.kernelOf(r.module, name) }

func (r *rig) stream(options ...kiln.StreamOption) *kiln.Stream {
	r.Helper()
	s, err := r.dev.NewStream(options...)
	r.ok(err)
	return s
}

func (r *rig) ints(values ...int32) *kiln.Buffer[int32] {
	r.Helper()
	b, err := kiln.Upload(r.dev, values)
	r.ok(err)
	return b
}

func (r *rig) bytes(at kiln.Place, n int) *kiln.Buffer[byte] {
	r.Helper()
	b, err := kiln.Alloc[byte](at, n)
	r.ok(err)
	return b
}

// mix queues to[0] = 3*to[0] + from[0].
func (r *rig) mix(s *kiln.Stream, to, from *kiln.Buffer[int32]) {
	r.Helper()
	r.ok(r.kernel("rig_mix").Launch(oneThread.On(s), to, from, 0, 0))
}

// block stops one stream until release is called, or the test ends.
func (r *rig) block(s *kiln.Stream) (release func()) {
	r.Helper()
	flag, err := kiln.AllocPinned[int32](s, 1)
	r.ok(err)
	r.ok(r.kernel("rig_block").Launch(oneThread.On(s), kiln.Pointer(ffi.Address(flag.Values()))))
	release = func() { atomic.StoreInt32(&flag.Values()[0], 1) }
	r.Cleanup(func() {
		release()
		_ = r.dev.Wait(context.Background()) // It only keeps the flag pinned until the kernel has ended.
		runtime.KeepAlive(flag)
	})
	return release
}

// stall is fakecuda.Stall, with a release at the end of the test.
func (r *rig) stall(symbol string) (release func()) {
	release = fakecuda.Stall(symbol)
	r.Cleanup(release)
	return release
}

// stuckLaunch returns once a launch is held up in the driver. Calling finish lets it go on, and gives its error.
func (r *rig) stuckLaunch(launch func() error) (finish func() error) {
	r.Helper()
	before, release := fakecuda.Calls("cuLaunchKernel"), r.stall("cuLaunchKernel")
	result := make(chan error, 1)
	go func() { result <- launch() }()
	r.soon("the launch is stuck", func() bool { return fakecuda.Calls("cuLaunchKernel") > before })
	return sync.OnceValue(func() error {
		release()
		return <-result
	})
}

// brief returns a context that ends soon.
func (r *rig) brief() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), 20*time.Millisecond)
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) is(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Errorf("got error %v, want %q", err, want)
	}
}

func (r *rig) says(err error, words ...string) {
	r.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			r.Errorf("got error %v, want one that says %q", err, word)
		}
	}
}

func (r *rig) holds(b *kiln.Buffer[int32], want ...int32) {
	r.Helper()
	if got, err := b.Download(); err != nil || !slices.Equal(got, want) {
		r.Errorf("the buffer holds %v (%v), want %v", got, err, want)
	}
}

// eventually collects garbage until a condition holds.
func (r *rig) eventually(what string, condition func() bool) {
	r.Helper()
	r.soon(what, func() bool {
		runtime.GC()
		return condition()
	})
}

// soon is eventually with no collections.
func (r *rig) soon(what string, condition func() bool) {
	r.Helper()
	for start := time.Now(); !condition(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// collect gives the background a chance to release what is unreachable.
func (r *rig) collect() {
	for range 5 {
		runtime.GC()
		time.Sleep(2 * time.Millisecond)
	}
}

// second drops a first result.
func second[T any](_ T, err error) error { return err }
