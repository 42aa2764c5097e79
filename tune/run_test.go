package tune

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
)

var (
	kernels = kiln.File("testdata/kernels.go")
	// device is that of the tests that do not depend on speed.
	device = cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "interp")
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T, name string) *kiln.Device {
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))
	dev := must(kiln.Open(kiln.Named(name), kiln.WithCompiler(compiler)))
	t.Cleanup(func() {
		if err := errors.Join(dev.Close(), compiler.Close()); err != nil {
			t.Error(err)
		}
	})
	return dev
}

func ramp(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i + 1)
	}
	return values
}

func modes(names ...string) Param {
	for i := range names {
		names[i] = `"` + names[i] + `"`
	}
	return Define("Mode", names...)
}

func threads(n int) func(Config) kiln.Shape {
	return func(Config) kiln.Shape { return kiln.For(n).Block(32) }
}

// outcomes checks each candidate: "" stands for a right one, and anything else is part of its status and error.
func outcomes(t *testing.T, r *Report, want ...string) {
	t.Helper()
	if len(r.Candidates) != len(want) {
		t.Fatalf("%d candidates, want %d", len(r.Candidates), len(want))
	}
	for i, c := range r.Candidates {
		if got := string(c.Status) + ": " + c.Error; c.Status.right() != (want[i] == "") || !strings.Contains(got, want[i]) {
			t.Errorf("%v is %s; want %q", c.Config, got, want[i])
		}
	}
}

func holds(t *testing.T, b *kiln.Buffer[float32], want []float32) {
	t.Helper()
	if got := must(b.Download()); !slices.Equal(got, want) {
		t.Errorf("the buffer holds %.8v, not its inputs", got[:8])
	}
}

// eachCheck runs a test with the host's comparison alone, and with the device's first.
func eachCheck(t *testing.T, test func(t *testing.T)) {
	defer func(was func(kiln.Info, int) bool) { scanned = was }(scanned)
	for name, scan := range map[string]bool{"host": false, "scan": true} {
		scanned = func(kiln.Info, int) bool { return scan }
		t.Run(name, test)
	}
}

func TestWrongCandidatesNeverWin(t *testing.T) {
	dev, values := open(t, device), ramp(100)
	x, y := must(kiln.Upload(dev, values)), must(kiln.Upload(dev, values))
	eachCheck(t, func(t *testing.T) {
		r := must(Run(t.Context(), dev, Job{
			Source: kernels, Kernel: "Saxpy", Shape: threads(100), Args: []any{2, x, y},
			Params: []Param{modes(`"`, "right", "wrong", "nan", "idle", "vandal", "unguarded", "rounded")},
		}))
		outcomes(t, r, "failed: compile", "", "wrong: y[7] is 25, not 24", "wrong: y[7] is NaN", "wrong: y[0] is still 1, not 3",
			"wrong: x[0] is -1, not 1", "index out of range", "")
		if !r.Candidates[1].Reference || !r.Complete || r.Name != "Saxpy" || !slices.Equal(r.Size, []int{100}) {
			t.Errorf("got %+v", r)
		}
		holds(t, x, values)
		holds(t, y, values)
	})
}

func TestFastestWins(t *testing.T) {
	dev := open(t, "interp")
	x, y := must(kiln.Upload(dev, ramp(64))), must(kiln.Alloc[float32](dev, 64))
	turns := map[int]int{}
	r := must(Run(t.Context(), dev, Job{
		Source: kernels, Kernel: "Saxpy", Args: []any{2, x, y},
		Params: []Param{Define("Work", 1000, 0, 2000), Vary("block", 32, 64, 4096)},
		Where:  func(c Config) bool { return c.Int("block") < 4096 || c.Int("Work") == 0 },
		Shape:  func(c Config) kiln.Shape { return kiln.For(64).Block(c.Int("block")) },
		Progress: func(_ *Report, c *Candidate) {
			if c.Running {
				turns[c.Config.Int("Work")]++
			}
		},
	}))
	outcomes(t, r, "", "", "", "", "failed: launch", "", "")
	if best, _ := r.Best(); best.Config.Int("Work") != 0 || best.Status != Timed || r.Candidates[6].Status != Dropped || turns[2000] != 2 {
		t.Errorf("got %+v, after the turns %v", r.Candidates, turns)
	}
	if svg := string(r.SVG()); strings.Count(svg, "<circle") != 3*6 || strings.Contains(svg, "NaN") {
		t.Errorf("the plot is %s", svg)
	}
}

func TestOverrunsAreFound(t *testing.T) {
	eachCheck(t, func(t *testing.T) {
		dev := open(t, device)
		all := must(kiln.Upload(dev, ramp(200)))
		r := must(Run(t.Context(), dev, Job{
			Source: kernels, Kernel: "Saxpy", Options: []kiln.Option{kiln.Unchecked()}, Shape: threads(99),
			Args: []any{2, must(kiln.Upload(dev, ramp(99))), must(all.Slice(1, 100))}, Params: []Param{modes("unguarded", "right", "rounded")},
		}))
		outcomes(t, r, "wrong: it wrote past the end of y", "", "")
		holds(t, all, ramp(200))
	})
}

func TestUnwrittenOutputs(t *testing.T) {
	dev := open(t, device)
	x := must(kiln.Upload(dev, []int32{5, -1, 2, -3}))
	job := Job{Source: kernels, Kernel: "Clip[T]", Shape: threads(4), Params: []Param{Vary("T", "int32"), modes("right", "lazy", "same")}}
	// The second output holds the right values already.
	for _, y := range [][]int32{{0, 0, 0, 0}, {9, 0, 2, 0}} {
		job.Args = []any{x, must(kiln.Upload(dev, y))}
		eachCheck(t, func(t *testing.T) { outcomes(t, must(Run(t.Context(), dev, job)), "", "y[1] is not 0", "") })
	}
	y := must(kiln.Alloc[int32](dev, 4))
	job.Args, job.Arrays = []any{x, y}, []Array{{Buffer: y, Role: Input}}
	outcomes(t, must(Run(t.Context(), dev, job)), "", "", "")
	job.Arrays[0].Role = Output
	outcomes(t, must(Run(t.Context(), dev, job)), "", "y[1] is not 0", "")
}

func TestScratchAndAccumulators(t *testing.T) {
	dev := open(t, device)
	counter, total := must(kiln.Alloc[int32](dev, 1)), must(kiln.Alloc[float32](dev, 1))
	job := Job{Source: kernels, Kernel: "Count", Shape: threads(32), Args: []any{counter, total}, Params: []Param{modes("a", "b", "cc")}}
	eachCheck(t, func(t *testing.T) {
		job.Arrays = nil
		outcomes(t, must(Run(t.Context(), dev, job)), "", "", "counter[0] is 64, not 32")
		job.Arrays = []Array{{Buffer: counter, Role: Scratch}}
		outcomes(t, must(Run(t.Context(), dev, job)), "", "", "")
	})
}

func TestWantAndTolerance(t *testing.T) {
	dev := open(t, device)
	x, y, want := must(kiln.Upload(dev, ramp(8))), must(kiln.Alloc[float32](dev, 8)), must(kiln.Upload(dev, ramp(8)))
	job := Job{
		Source: kernels, Kernel: "Saxpy", Shape: threads(8), Args: []any{1, x, y},
		Params: []Param{modes("wrong", "rounded", "right")}, Arrays: []Array{{Buffer: y, Name: "sums", Want: want}},
	}
	outcomes(t, must(Run(t.Context(), dev, job)), "sums[7] is 9, not 8", "", "")
	job.Tolerance = &Tolerance{}
	outcomes(t, must(Run(t.Context(), dev, job)), "wrong", "wrong", "")
	job.Tolerance = &Tolerance{Absolute: 1}
	outcomes(t, must(Run(t.Context(), dev, job)), "", "", "")
}

// Buffers in a struct, and those that overlap, are used in place.
func TestCallersBuffersAreRestored(t *testing.T) {
	dev := open(t, device)
	x, y := must(kiln.Upload(dev, ramp(64))), must(kiln.Upload(dev, ramp(64)))
	job := Job{
		Source: kernels, Kernel: "Shift", Shape: threads(64), Params: []Param{modes("right", "idle", "same")},
		Args: []any{struct{ X, Y *kiln.Buffer[float32] }{x, y}},
	}
	outcomes(t, must(Run(t.Context(), dev, job)), "", "is still 1, not 2", "")
	holds(t, y, ramp(64))

	job.Kernel, job.Args = "Saxpy", []any{2, must(y.Slice(0, 32)), y}
	job.Shape = threads(32)
	outcomes(t, must(Run(t.Context(), dev, job)), "", "is still 1, not 3", "")
	holds(t, y, ramp(64))
}

func TestFinalsCheckAgain(t *testing.T) {
	dev := open(t, "interp")
	flag := must(kiln.Alloc[int32](dev, 1))
	r := must(Run(t.Context(), dev, Job{
		Source: kernels, Kernel: "Flaky", Shape: threads(32), Params: []Param{Define("Work", 2000, 0)},
		Args: []any{must(kiln.Alloc[float32](dev, 32)), flag}, Arrays: []Array{{Buffer: flag, Role: Scratch}},
		Progress: func(r *Report, _ *Candidate) {
			if r.Candidates[1].Status == Timed {
				_ = flag.Fill(1)
			}
		},
	}))
	outcomes(t, r, "", "y[0] is 3, not 2")
	if r.Candidates[0].Status != Timed {
		t.Errorf("got %+v", r.Candidates[0])
	}
}

func TestEarlyEndsKeepResults(t *testing.T) {
	dev := open(t, "interp")
	x, y := must(kiln.Upload(dev, ramp(32))), must(kiln.Upload(dev, ramp(32)))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := Job{
		Source: kernels, Kernel: "Shift", Shape: threads(32), Params: []Param{Define("Work", 0, 1, 2)},
		Args: []any{struct{ X, Y *kiln.Buffer[float32] }{x, y}},
		Progress: func(_ *Report, c *Candidate) {
			if c.Status != Pending {
				cancel()
			}
		},
	}
	r, err := Run(ctx, dev, job)
	if _, ok := r.Best(); !errors.Is(err, context.Canceled) || !ok || r.Complete {
		t.Errorf("got %+v, %v", r, err)
	}
	outcomes(t, r, "", "pending", "pending")
	holds(t, y, ramp(32))

	r.Candidates[1].Status, r.Candidates[1].Error = Failed, "earlier"
	job.Resume, job.Progress = r, nil
	outcomes(t, must(Run(t.Context(), dev, job)), "", "failed: earlier", "")

	job.Resume, job.Params, job.Timeout = nil, []Param{Define("Work", 100_000)}, time.Millisecond
	r, err = Run(t.Context(), dev, job)
	if !errors.Is(err, ErrHung) {
		t.Errorf("got %v", err)
	}
	outcomes(t, r, "failed: the kernel is still running after the limit of 1ms")
	holds(t, y, ramp(32))
}

func TestBadJobs(t *testing.T) {
	dev := open(t, device)
	x, zeros := must(kiln.Upload(dev, ramp(8))), must(kiln.Alloc[float32](dev, 8))
	many := make([]int, 2000)
	for i := range many {
		many[i] = i
	}
	for want, edit := range map[string]func(*Job){
		"no parameters":           func(j *Job) { j.Params = nil },
		"has no values":           func(j *Job) { j.Params = []Param{Vary[int]("a")} },
		"has a value twice":       func(j *Job) { j.Params = []Param{Vary("a", 1, 1)} },
		"given twice":             func(j *Job) { j.Params = append(j.Params, j.Params...) },
		"cannot be the name":      func(j *Job) { j.Params = []Param{Vary("a b", 1)} },
		"more than the limit":     func(j *Job) { j.Params = []Param{Vary("a", many...), Vary("b", many...)} },
		"meets the constraints":   func(j *Job) { j.Where = func(Config) bool { return false } },
		"needs a device and":      func(j *Job) { j.Shape = nil },
		"Tolerance is negative":   func(j *Job) { j.Tolerance = &Tolerance{Relative: math.NaN()} },
		"it has no Buffer":        func(j *Job) { j.Arrays = []Array{{Buffer: new(kiln.Buffer[int32])}} },
		"must have its size":      func(j *Job) { j.Arrays = []Array{{Buffer: x, Want: must(x.Slice(0, 1))}} },
		"none of input":           func(j *Job) { j.Arrays = []Array{{Buffer: x, Role: "both"}} },
		"list that among":         func(j *Job) { j.Args[1] = kiln.Span{Start: x.Pointer(), Len: 8} },
		"export the field":        func(j *Job) { j.Args[1] = struct{ x *kiln.Buffer[float32] }{x} },
		"given *kiln.Buffer[int3": func(j *Job) { j.Args[1] = must(kiln.Alloc[int32](dev, 8)) },
		"changes no array":        func(j *Job) { j.Args[0] = 0 },
		"more than the tolerance": func(j *Job) { j.Args = []any{1e-5, x, must(kiln.Upload(dev, ramp(8)))} },
		"no candidate is right":   func(j *Job) { j.Kernel = "Absent" },
	} {
		job := Job{Source: kernels, Kernel: "Saxpy", Shape: threads(8), Params: []Param{Vary("a", 1)}, Args: []any{2, x, zeros}}
		edit(&job)
		if r, err := Run(t.Context(), dev, job); err == nil || !strings.Contains(err.Error(), want) || r.Complete {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCandidates(t *testing.T) {
	job := Job{Kernel: "N<T, N, 2N,NN>", Params: []Param{Vary("T", "float", "N"), Define("D", true, false), Vary("N", 1, 2, 3), Vary("block", 1, 2)}}
	all := must(job.Candidates())
	var pointers []*Candidate
	for i := range all {
		pointers = append(pointers, &all[i])
	}
	if last := all[23]; last.Kernel != "N<N, 3, 2N,NN>" || last.Config.String() != "D=false N=3 T=N block=2" || len(groups(pointers)) != 12 {
		t.Errorf("got %+v, and %d compiles", last, len(groups(pointers)))
	}
	job.Sample = 5
	some, again := must(job.Candidates()), must(job.Candidates())
	same := func(a, b Candidate) bool { return a.Config.String() == b.Config.String() }
	if len(some) != 5 || !same(some[0], all[0]) || !slices.EqualFunc(some, again, same) || slices.EqualFunc(some, all[:5], same) {
		t.Errorf("the sample is %v", some)
	}
}
