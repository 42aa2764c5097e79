package interp_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kiln/kiln"
)

func open(t testing.TB) *kiln.Device {
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
	dev := must(kiln.Open(kiln.Named("interp"), kiln.WithCompiler(compiler)))(t)
	t.Cleanup(func() { check(t, dev.Close()) })
	return dev
}

func compiled(t testing.TB, dev *kiln.Device, name string, options ...kiln.Option) *kiln.Kernel {
	return must(must(dev.Compile(t.Context(), kiln.File("testdata/kernels.go"), options...))(t).Kernel(name))(t)
}

// workload is a launch of a kernel in testdata, and a plain loop that does the same.
type workload struct {
	shape kiln.Shape
	args  []any
	plain func()
	// agree compares their results, after one run of each.
	agree func()
}

func randomFloats(n int) []float32 {
	random, values := rand.New(rand.NewPCG(4, 5)), make([]float32, n)
	for i := range values {
		values[i] = random.Float32()
	}
	return values
}

// near returns a check that a buffer is close to values.
func near[T float32 | int32](t testing.TB, b *kiln.Buffer[T], want []T) func() {
	return func() {
		for i, got := range must(b.Download())(t) {
			if math.Abs(float64(got-want[i])) > 1e-3*(1+math.Abs(float64(want[i]))) {
				t.Fatalf("element %d is %v, want %v", i, got, want[i])
			}
		}
	}
}

func saxpy(t testing.TB, dev *kiln.Device, n int) workload {
	x, y := randomFloats(n), randomFloats(n)
	out := must(kiln.Upload(dev, y))(t)
	return workload{kiln.For(n), []any{2, must(kiln.Upload(dev, x))(t), out}, func() {
		for i := range y {
			y[i] += 2 * x[i]
		}
	}, near(t, out, y)}
}

// sums adds up runs of elements, with a thread for every so many.
func sums(t testing.TB, dev *kiln.Device, n, run, each int) workload {
	x, want := randomFloats(n), make([]float32, n/run)
	out := must(kiln.Upload(dev, want))(t)
	return workload{kiln.For(n / each), []any{must(kiln.Upload(dev, x))(t), out}, func() {
		for i := range want {
			var sum float32
			for _, value := range x[i*run:][:run] {
				sum += value
			}
			want[i] = sum
		}
	}, near(t, out, want)}
}

func blockSums(t testing.TB, dev *kiln.Device, n int) workload { return sums(t, dev, n, 256, 1) }

func strideSum(t testing.TB, dev *kiln.Device, n int) workload { return sums(t, dev, n, n, 64) }

func nBody(t testing.TB, dev *kiln.Device, n int) workload {
	n = int(math.Sqrt(float64(4 * n)))
	values, bodies, forces := randomFloats(4*n), make([][4]float32, n), make([]float32, 3*n)
	for i := range bodies {
		bodies[i] = [4]float32(values[4*i:])
	}
	out := must(kiln.Alloc[[3]float32](dev, n))(t)
	return workload{kiln.For(n), []any{must(kiln.Upload(dev, bodies))(t), out}, func() {
		for i, me := range bodies {
			var x, y, z float32
			for j := range bodies {
				other := &bodies[j]
				dx, dy, dz := other[0]-me[0], other[1]-me[1], other[2]-me[2]
				square := dx*dx + dy*dy + dz*dz + 0.01
				pull := other[3] / (square * float32(math.Sqrt(float64(square))))
				x, y, z = x+dx*pull, y+dy*pull, z+dz*pull
			}
			forces[3*i], forces[3*i+1], forces[3*i+2] = x, y, z
		}
	}, near(t, must(kiln.Reinterpret[float32](out))(t), forces)}
}

func mandelbrot(t testing.TB, dev *kiln.Device, n int) workload {
	side := int(math.Sqrt(float64(n / 4)))
	counts := make([]int32, side*side)
	out := must(kiln.Upload(dev, counts))(t)
	// The conversions keep the Go compiler from fusing, which would change the counts.
	return workload{kiln.For(len(counts)), []any{side, out}, func() {
		for i := range counts {
			re, im := float32(float32(i%side)/float32(side)*3)-2, float32(float32(i/side)/float32(side)*3)-1.5
			var x, y float32
			var n int32
			for ; n < 256 && float32(x*x)+float32(y*y) < 4; n++ {
				x, y = float32(x*x)-float32(y*y)+re, float32(2*x*y)+im
			}
			counts[i] = n
		}
	}, near(t, out, counts)}
}

var workloads = []struct {
	kernel string
	make   func(t testing.TB, dev *kiln.Device, size int) workload
}{
	{"Saxpy", saxpy}, {"TreeSum", blockSums}, {"BlockSum", blockSums}, {"StrideSum", strideSum}, {"NBody", nBody}, {"Mandelbrot", mandelbrot},
}

func TestWorkloads(t *testing.T) {
	dev := open(t)
	for _, c := range workloads {
		t.Run(c.kernel, func(t *testing.T) {
			for _, options := range [][]kiln.Option{nil, {kiln.Debug()}, {kiln.Unchecked()}} {
				w := c.make(t, dev, 1<<15)
				check(t, compiled(t, dev, c.kernel, options...).Launch(w.shape, w.args...))
				w.plain()
				w.agree()
			}
		})
	}
}

// benchmark takes turns between a launch with its wait and the plain loop, and reports the best time of each.
func benchmark(b *testing.B, dev *kiln.Device, k *kiln.Kernel, w workload) {
	best := [2]time.Duration{time.Hour, time.Hour}
	launch := func() { check(b, errors.Join(k.Launch(w.shape, w.args...), dev.Wait(b.Context()))) }
	for b.Loop() {
		for i, run := range [...]func(){launch, w.plain} {
			start := time.Now()
			run()
			best[i] = min(best[i], time.Since(start))
		}
	}
	b.ReportMetric(float64(best[0]), "ns/op")
	b.ReportMetric(float64(best[1]), "plain-ns/op")
	b.ReportMetric(float64(best[0])/float64(best[1]), "x-plain")
}

func BenchmarkKernels(b *testing.B) {
	dev := open(b)
	for _, c := range workloads {
		b.Run(c.kernel, func(b *testing.B) { benchmark(b, dev, compiled(b, dev, c.kernel), c.make(b, dev, 1<<17)) })
	}
}

func BenchmarkDebugger(b *testing.B) {
	dev := open(b)
	for _, c := range workloads {
		b.Run(c.kernel, func(b *testing.B) { benchmark(b, dev, compiled(b, dev, c.kernel, kiln.Debug()), c.make(b, dev, 1<<17)) })
	}
}

func BenchmarkTinyLaunch(b *testing.B) {
	dev := open(b)
	k, w := compiled(b, dev, "Saxpy"), saxpy(b, dev, 32)
	for b.Loop() {
		if err := errors.Join(k.Launch(w.shape, w.args...), dev.Wait(b.Context())); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkDriverLaunch is BenchmarkTinyLaunch without package kiln.
func BenchmarkDriverLaunch(b *testing.B) {
	r := newRig(b)
	_, address := zeros[uint32](r, 32)
	k := r.load(build(func(b builder) { b.store(b.pointer(0), b.index(), b.index()) }))
	call := k.call(line(1), line(32), address)
	for b.Loop() {
		if err := errors.Join(r.stream.Launch(k.function, call), r.stream.Record(r.event), r.event.Wait()); err != nil {
			b.Fatal(err)
		}
	}
}
