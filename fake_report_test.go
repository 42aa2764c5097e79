package kiln_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/worker"
)

// The fake cannot run Go kernels, so this one does by hand what they do.
const checkedSource = `
struct Fault { unsigned long long taken, zero, step, kernel; unsigned site, block[3], thread[3]; long long values[2]; };
struct Report { Fault* fault; void* output; unsigned long long step, kernel; };
struct Out { int* p; long long n; };
struct In { const int* p; long long n; };
extern "C" __global__ void rig_checked(Out to, In from, int failure, Report r) {
  if (!failure) {
    for (int i = 0; i < to.n; i++) to.p[i] += from.p[i];
  } else if (atomicExch(&r.fault->taken, 1ull) == 0) {
    r.fault->step = r.step, r.fault->kernel = r.kernel, r.fault->site = 0, r.fault->values[0] = failure;
    if (failure < 0) return; // The other stores are late.
    for (int i = 0; i < 3; i++) r.fault->block[i] = r.fault->thread[i] = r.fault->values[1] = 0;
  }
}
`

// reporting is a family with no devices, whose compiler describes that kernel as a Go kernel would be.
type reporting struct {
	driver.Driver
	driver.Compiler
}

func init() {
	nvrtc, _ := worker.Choice{Driver: "cuda", Language: driver.CUDA}.Find()
	driver.Register("reporting", reporting{Compiler: nvrtc})
}

func (reporting) Devices() ([]driver.Info, error) { return nil, driver.ErrAbsent }
func (r reporting) Compilers() []driver.Compiler  { return []driver.Compiler{r} }

func (r reporting) Compile(ctx context.Context, job *driver.Job, files driver.Files) (*driver.Image, error) {
	image, err := r.Compiler.Compile(ctx, job, files)
	if err == nil {
		k := &image.Kernels[0]
		k.Params, k.Sites = k.Params[:3], []driver.Site{{File: "k.go", Line: 7, Format: "failure %d", Values: []string{"int32"}}}
		for i, p := range k.Params[:2] {
			k.Params[i].Type = &driver.Type{Kind: driver.Slice, Name: "[]int32", Size: 16, Align: 8, Elem: p.Type.Fields[0].Type.Elem}
		}
	}
	return image, err
}

func (r *rig) checked() *kiln.Kernel {
	r.Helper()
	fakecuda.AddKernels(r, checkedSource, "rig_checked")
	compiler, err := rigCompiler()
	r.ok(err)
	program, err := compiler.Compile(r.Context(), "reporting:sm_90", kiln.Text("checked.cu", checkedSource))
	r.ok(err)
	m, err := r.dev.Load(program)
	r.ok(err)
	return r.kernelOf(m, "")
}

func (r *rig) failed(err error, number int) {
	r.Helper()
	if failure, ok := errors.AsType[*kiln.CheckError](err); !ok || failure.Message != fmt.Sprint("failure ", number) {
		r.Errorf("got error %v, want failure %d", err, number)
	}
}

// Every stream is busy with other work, so only the events in between show that the kernel is done.
func TestFakeFailureIsSeenThroughOtherStreams(t *testing.T) {
	r := newRig(t)
	k, x, y, z := r.checked(), r.ints(0), r.ints(0), r.ints(0)
	first, second, third := r.stream(), r.stream(kiln.Unordered()), r.stream(kiln.Unordered())
	after := func(s, other *kiln.Stream) (release func()) {
		e, err := other.Record()
		r.ok(err)
		r.ok(s.After(e))
		return r.block(other)
	}
	r.ok(k.Launch(oneThread.On(first), x, nil, 1))
	defer after(second, first)()
	r.mix(second, y, x)
	defer after(third, second)()
	r.mix(third, z, y)
	_, err := z.On(third).Download()
	r.failed(err, 1)
	r.says(err, "k.go:7: failure 1", "rig_checked")
}

// A kernel that uses a failed one's results keeps the old fault, and later ones get another.
func TestFakeFaultIsNotReusedUnderQueuedKernels(t *testing.T) {
	r := newRig(t)
	k, s, other, x, y := r.checked(), r.stream(), r.stream(), r.ints(0), r.ints(0)
	r.ok(k.Launch(oneThread.On(s), x, nil, 1))
	e, err := s.Record()
	r.ok(err)
	release := r.block(s)
	r.ok(k.Launch(oneThread.On(s), x, nil, 2))
	r.failed(e.Wait(t.Context()), 1)

	r.ok(k.Launch(oneThread.On(other), y, r.ints(5), 0))
	r.ok(k.Launch(oneThread.On(s), nil, nil, 3))
	release()
	r.failed(s.Wait(t.Context()), 3)
	r.failed(second(x.Download()), 1)
	r.holds(y, 5)
	r.ok(r.dev.Wait(t.Context()))
}

// Callers share a stream, and one is told of the other's failure.
func TestFakeFailureIsNotLostToAnotherCaller(t *testing.T) {
	r := newRig(t)
	k, x, y, others := r.checked(), r.ints(0), r.ints(0), r.ints(0)
	r.ok(k.Launch(oneThread, x, nil, 1))
	r.ok(k.Launch(oneThread, others, r.ints(5), 0))
	r.holds(others, 5)
	r.failed(r.dev.Wait(t.Context()), 1)
	r.ok(k.Launch(oneThread, y, x, 0))
	r.failed(second(y.Download()), 1)
	r.ok(x.Fill(3))
	r.ok(k.Launch(oneThread, y, x, 0))
	r.holds(y, 3)
}

func TestFakeFailureOfADroppedStream(t *testing.T) {
	r := newRig(t)
	k, streams := r.checked(), fakecuda.Live().Streams
	r.ok(k.Launch(oneThread.On(r.stream()), nil, nil, 1))
	r.eventually("the stream is closed", func() bool { return fakecuda.Live().Streams == streams })
	r.failed(r.dev.Wait(t.Context()), 1)
	r.ok(r.dev.Wait(t.Context()))
}

func TestFakeFaultsAreReused(t *testing.T) {
	r := newRig(t)
	k := r.checked()
	fakecuda.Fail("cuMemHostGetDevicePointer", 1)
	r.says(k.Launch(oneThread, nil, nil, 0), "the kernel's reports", "cuMemHostGetDevicePointer")
	before := fakecuda.Calls("cuMemHostRegister")
	for i := range 20 {
		s := r.stream()
		r.ok(k.Launch(oneThread.On(s), nil, nil, i%2))
		if err := s.Close(); i%2 == 0 {
			r.ok(err)
		} else {
			r.failed(err, 1)
		}
	}
	if n := fakecuda.Calls("cuMemHostRegister") - before; n != 1 {
		t.Errorf("20 streams in turn pinned memory %d times", n)
	}
}

// Nobody waits, and no launch depends on another. One in a hundred fails.
func TestFakeUnrelatedLaunchesShareFewFaults(t *testing.T) {
	r := newRig(t)
	k, input := r.checked(), r.ints(3)
	before, results := fakecuda.Calls("cuMemHostRegister"), make([]*kiln.Buffer[int32], 10_000)
	// The fake runs a hundred launches at a time. Nobody tells Kiln, which must find that out.
	for first := 0; first < len(results); first += 100 {
		release := fakecuda.Hold()
		for i := first; i < first+100; i++ {
			results[i] = must(kiln.Alloc[int32](r.dev, 1))
			r.ok(k.Launch(oneThread, results[i], input, i*(i%100/99)))
		}
		release()
		fakecuda.Drain()
	}
	// That is room for two rounds, and for the failures. With no sharing it would be over 160.
	if n := fakecuda.Calls("cuMemHostRegister") - before; n > 5 {
		t.Errorf("memory was pinned %d times", n)
	}
	r.failed(r.dev.Wait(t.Context()), 99)
	r.ok(r.dev.Wait(t.Context()))
	for i, x := range results[9_000:] {
		if i%100 == 99 {
			r.failed(second(x.Download()), 9_000+i)
		} else {
			r.holds(x, 3)
		}
	}
}

func TestFakeDownloadThroughPinnedMemoryReportsOnce(t *testing.T) {
	r := newRig(t)
	x := r.ints(0)
	pinned, err := kiln.AllocPinned[int32](r.dev, 1)
	r.ok(err)
	r.ok(r.checked().Launch(oneThread, x, nil, 1))
	r.failed(r.dev.Wait(t.Context()), 1)
	r.ok(kiln.Copy(pinned, x))
	r.failed(pinned.Wait(t.Context()), 1)
	r.ok(kiln.Copy(pinned, x))
	r.ok(pinned.Wait(t.Context()))
}

// One kernel fails among random work. Exactly the buffers that its data reached report it.
func TestFakeFailuresFollowTheData(t *testing.T) {
	r := newRig(t)
	k, failing := r.checked(), r.stream()
	streams := []*kiln.Stream{r.dev.Stream(), r.stream(), failing}
	for seed := range 50 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		buffers, spoiled := make([]*kiln.Buffer[int32], 8), make([]bool, 8)
		for i := range buffers {
			buffers[i] = r.ints(1)
		}
		for step := range 12 {
			to, from, s := random.IntN(8), random.IntN(8), streams[random.IntN(3)]
			switch spoiled[to] = spoiled[to] || spoiled[from] || step == 4; {
			case step == 4:
				r.ok(k.Launch(oneThread.On(failing), buffers[to], buffers[from], seed+1))
			case random.IntN(2) == 0:
				r.ok(k.Launch(oneThread.On(s), buffers[to], buffers[from], 0))
			default:
				r.mix(s, buffers[to], buffers[from])
			}
		}
		for _, i := range random.Perm(8) {
			if _, err := buffers[i].On(streams[i%3]).Download(); spoiled[i] {
				r.failed(err, seed+1)
			} else {
				r.ok(err)
			}
			r.ok(second(buffers[i].Download()))
		}
		for _, s := range streams[:2] {
			r.ok(s.Wait(t.Context()))
		}
		r.failed(failing.Wait(t.Context()), seed+1)
	}
}

func TestFakeFailuresOfManyGoroutines(t *testing.T) {
	r := newRig(t)
	k, input := r.checked(), r.ints(3)
	var group errgroup.Group
	for worker := range 8 {
		s := r.stream()
		group.Go(func() error {
			for round := range 40 {
				number := (1 + worker*40 + round) * (round % 2)
				x, err := kiln.Alloc[int32](s, 1)
				if err != nil {
					return err
				}
				if err := k.Launch(oneThread.On(s), x, input, number); err != nil {
					return err
				}
				if got, err := x.Download(); number != 0 {
					r.failed(err, number)
				} else if !slices.Equal(got, []int32{3}) {
					return fmt.Errorf("a good launch gave %v, %w", got, err)
				}
			}
			return s.Close()
		})
	}
	r.ok(group.Wait())
}

func TestFakeFailuresOfDroppedStreamsDoNotPileUp(t *testing.T) {
	r := newRig(t)
	k, streams := r.checked(), fakecuda.Live().Streams
	for range 4 {
		for range 150 {
			r.ok(k.Launch(oneThread.On(r.stream()), nil, nil, 1))
		}
		r.eventually("the streams are closed", func() bool { return fakecuda.Live().Streams == streams })
	}
	// A stream that is closed meanwhile keeps its own.
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 200 {
				s := must(r.dev.NewStream())
				r.failed(errors.Join(k.Launch(oneThread.On(s), nil, nil, 2), s.Close()), 2)
			}
		})
	}
	group.Wait()
	if n := strings.Count(fmt.Sprint(r.dev.Wait(t.Context())), "failure 1"); n < 150 || n > 450 {
		t.Errorf("the device kept %d of 600 failures", n)
	}
}

// The first replay is known to be done, and the host looks at the fault before it knows that of the second.
func TestFakeFaultOfAReplayIsReadOnlyWhole(t *testing.T) {
	r := newRig(t)
	k := r.checked()
	for _, failures := range [][2]int32{{0, -1}, {1, 0}} {
		s, failure := r.stream(), kiln.NewVar(failures[0])
		g := must(kiln.Record(r.dev, func(s *kiln.Stream) error { return k.Launch(oneThread.On(s), nil, nil, failure) }))
		r.ok(g.Replay(s))
		first := must(s.Record())
		failure.Set(failures[1])
		r.ok(g.Replay(s))
		last := must(s.Record())
		r.soon("both have run", func() bool { return must(last.Done()) })
		if err := first.Wait(t.Context()); failures[0] != 0 {
			r.failed(err, 1)
		} else {
			r.ok(err)
			r.failed(s.Wait(t.Context()), -1)
		}
	}
}
