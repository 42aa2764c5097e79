package ops

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln"
)

// described is a CPU of some level with so many cores.
func described(level string, cores int) *kiln.Info {
	return &kiln.Info{Target: "cpu:" + level, Multiprocessors: cores, SharedMemory: 48 << 10}
}

// thinProducts reach each way of reading B, with ragged edges, several steps, and parts.
var thinProducts = []MatMul{
	contiguous(13, 261, 70, 0), contiguous(13, 261, 70, 3), contiguous(13, 7, 70, 2), contiguous(29, 5, 3, 0),
	contiguous(3, 70, 275, 0), contiguous(1, 21, 1600, 0), contiguous(67, 21, 1, 1), contiguous(11, 8300, 1, 0), contiguous(3, 70, 9, 2),
}

func TestProductsInPanels(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		info := debug(dev).Info()
		if info.GPU {
			t.Skip("it has tiles")
		}
		for _, c := range thinProducts {
			checkMatMul(t, dev, c.inPanels(&info))
		}
	})
}

func TestRandomProductsInPanels(t *testing.T) {
	dev, random, count := debug(oneDevice(t)), rand.New(rand.NewPCG(7, 8)), 12
	if *thorough {
		count = 600
	}
	size := func(most int) int { return 1 + random.IntN(1+random.IntN(1+random.IntN(most))) }
	for range count {
		c := contiguous(size(60), size(700), size(600), random.IntN(4))
		if random.IntN(4) == 0 {
			c.A.Line, c.B.Batch = 0, 0
		}
		level := []string{"x86-64", "x86-64-v3", "x86-64-v4", "armv8-a"}[random.IntN(4)]
		checkMatMul(t, dev, c.inPanels(described(level, 1+random.IntN(64))))
	}
}

// The columns that only fill a strip hold other elements of B, which must not reach the result.
func TestProductsKeepNaNInItsPlaceAndDoNotDependOnCores(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		info, random := dev.Info(), rand.New(rand.NewPCG(9, 10))
		for _, c := range []MatMul{contiguous(13, 600, 166, 0), contiguous(11, 8300, 1, 0)} {
			a, b := make([]float32, 2*c.M*c.K), make([]float32, 2*c.K*c.N)
			for _, values := range [][]float32{a, b} {
				for i := range values {
					values[i] = random.Float32()
				}
			}
			a[c.K], b[c.K*c.N+c.N] = float32(math.Inf(1)), float32(math.NaN())
			var results [][]uint32
			for _, info.Multiprocessors = range []int{1, 200} {
				c := c.inPanels(&info)
				results = append(results, must(result[uint32](dev, c, c.Parts*2*c.M*c.N, bytesOf(dev, a), bytesOf(dev, b))))
			}
			if !slices.Equal(results[0], results[1]) {
				t.Errorf("%+v depends on the cores", c)
			}
			for i, bits := range results[0][:2*c.M*c.N] {
				x := float64(math.Float32frombits(bits))
				if math.IsInf(x, 1) != (i/c.N == 1) || math.IsNaN(x) != (i >= c.M*c.N && i%c.N == 0) {
					t.Fatalf("%+v: element %d is %v", c, i, x)
				}
			}
		}
	})
}
