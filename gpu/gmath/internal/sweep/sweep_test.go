package sweep

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
	"github.com/kiln/kiln/gpu/gputest"
	"github.com/kiln/kiln/internal/prim"
)

var (
	singles = flag.Int("float32", 16, "try 2^`N` float32 inputs; 32 tries every one, and 2^28 pairs")
	doubles = flag.Int("float64", 10, "try 2^`N` float64 inputs")
)

// TestAccuracy measures the host, or the device that KILN_TEST_DEVICE names. With -v it prints the table.
func TestAccuracy(t *testing.T) {
	var device *kiln.Device
	if name := os.Getenv("KILN_TEST_DEVICE"); name != "" {
		var err error
		if device, err = kiln.Open(kiln.Named(name)); err != nil {
			t.Fatal(err)
		}
		defer device.Close()
	}
	var table strings.Builder
	for _, f := range functions {
		t.Run(f.name, func(t *testing.T) {
			single := measure(t, &f, *singles, runnerFor(t, device, f.name, f.single))
			double := measure(t, &f, *doubles, runnerFor(t, device, f.name, f.double))
			fmt.Fprintf(&table, "| %s | %g | %.2f | %.2f |\n", f.name, f.bound, single, double)
		})
	}
	if testing.Verbose() {
		fmt.Printf("| Function | Bound | float32 | float64 |\n|---|---|---|---|\n%s", &table)
	}
}

// runner computes a function of each x and y.
type runner[F gmath.Float] func(x, y []F) ([]F, error)

func runnerFor[F gmath.Float](t *testing.T, device *kiln.Device, name string, host func(gpu.Thread, []F, []F, []F)) runner[F] {
	if device == nil {
		return func(x, y []F) ([]F, error) {
			out := make([]F, len(x))
			return out, gputest.Run(gputest.Grid(1).Block(1), func(t gpu.Thread) { host(t, x, y, out) })
		}
	}
	name = fmt.Sprintf("%s[%T]", name, F(0))
	module, err := device.Compile(t.Context(), kiln.Files(Source, "kernels.go"), kiln.Instantiate(name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { module.Close() })
	kernel, err := module.Kernel(name)
	if err != nil {
		t.Fatal(err)
	}
	return func(x, y []F) ([]F, error) {
		var buffers [3]*kiln.Buffer[F]
		for i, values := range [][]F{x, y, x} {
			buffer, err := kiln.Upload(device, values)
			if err != nil {
				return nil, err
			}
			defer buffer.Close()
			buffers[i] = buffer
		}
		if err := kernel.Launch(kiln.For(len(x)), buffers[0], buffers[1], buffers[2]); err != nil {
			return nil, err
		}
		return buffers[2].Download()
	}
}

// sample is a result and its error.
type sample struct{ x, y, got, want, ulps float64 }

// measure returns the worst error over 2^logCount inputs, and fails the test if it is out of bounds.
func measure[F gmath.Float](t *testing.T, f *function, logCount int, run runner[F]) float64 {
	exhaustive := logCount == 32 && prim.SizeOf[F]() == 4
	if exhaustive && f.binary {
		logCount, exhaustive = 28, false
	}
	size := 1 << min(max(logCount-6, 0), 18)
	var (
		group errgroup.Group
		mutex sync.Mutex
		worst sample
	)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for batch := range 1 << logCount / size {
		group.Go(func() error {
			x, y := inputs[F](f, batch, size, exhaustive)
			out, err := run(x, y)
			found := worstOf(f, x, y, out)
			mutex.Lock()
			defer mutex.Unlock()
			if found.ulps > worst.ulps {
				worst = found
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	// A reference in float64 is itself a hair off.
	if worst.ulps > f.bound*1.000001 {
		t.Errorf("%s(%v, %v) in %T is %v, not %v: %.2f ULP off", f.name, F(worst.x), F(worst.y), F(0), F(worst.got), worst.want, worst.ulps)
	}
	return worst.ulps
}

func inputs[F gmath.Float](f *function, batch, size int, exhaustive bool) (x, y []F) {
	if batch == 0 && !exhaustive {
		size += f.fixed(len(landmarks(formatOf[F]())))
	}
	x, y = make([]F, size), make([]F, size)
	if !exhaustive {
		fill(f, batch, x, y)
		return x, y
	}
	for i := range x {
		x[i] = F(math.Float32frombits(uint32(batch*size + i)))
	}
	return x, y
}

func worstOf[F gmath.Float](f *function, x, y, out []F) (worst sample) {
	format := formatOf[F]()
	for i, got := range out {
		s := sample{x: float64(x[i]), y: float64(y[i]), got: float64(got)}
		s.want = f.plain(s.x, s.y)
		var rest number
		if prim.SizeOf[F]() == 8 {
			if exact, ok := f.exact(s.x, s.y); ok {
				if s.want = exact.float(); !math.IsInf(s.want, 0) {
					rest = exact.sub(from(s.want))
				}
			}
		}
		size := math.Abs(s.want)
		if f.floor != nil {
			size = max(size, f.floor(s.x, s.y))
		}
		if s.ulps = format.distance(s.got, s.want, rest, size); s.ulps > worst.ulps {
			worst = s
		}
	}
	return worst
}

// exact is the precise reference, unless the case is a special one.
func (f *function) exact(x, y float64) (result number, ok bool) {
	ordinary := func(x float64) bool { return x != 0 && x-x == 0 }
	if f.precise == nil || !ordinary(x) || f.binary && !ordinary(y) {
		return number{}, false
	}
	defer func() {
		if problem := recover(); problem != nil {
			if _, outside := problem.(big.ErrNaN); !outside {
				panic(problem)
			}
		}
	}()
	return f.precise(from(x), from(y)), true
}

// distance is from got to want + rest, in the ULP of size. Infinity is one step past the greatest number. A
// wrong NaN, and a zero of the wrong sign, are infinitely far.
func (f format) distance(got, want float64, rest number, size float64) float64 {
	switch {
	case math.IsNaN(got) && math.IsNaN(want):
		return 0
	case math.IsNaN(got) || math.IsNaN(want), got == 0 && size == 0 && math.Signbit(got) != math.Signbit(want):
		return math.Inf(1)
	}
	_, exponent := math.Frexp(max(min(size, f.greatest), math.SmallestNonzeroFloat64))
	unit := max(exponent-f.digits, f.least)
	steps := func(x float64) float64 {
		if math.Abs(x) > f.greatest {
			return math.Copysign(min(math.Ldexp(math.Abs(x), -unit), math.Ldexp(1, f.limit-unit)), x)
		}
		return math.Ldexp(x, -unit)
	}
	distance := steps(got) - steps(want)
	if rest.v != nil {
		distance -= rest.shift(-unit).float()
	}
	return math.Abs(distance)
}
