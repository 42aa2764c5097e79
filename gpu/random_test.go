package gpu_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln/gpu"
)

func TestRandCountsThroughPhilox(t *testing.T) {
	block := func(counter uint32) [4]uint32 {
		return gpu.Philox([4]uint32{counter, 0, 4, 3}, [2]uint32{2, 1})
	}
	r := gpu.NewRand(1<<32|2, 3<<32|4)
	if got := [4]uint32{r.Uint32(), r.Uint32(), r.Uint32(), r.Uint32()}; got != block(0) {
		t.Errorf("the first words are %x, want %x", got, block(0))
	}
	one, two := block(1), block(2)
	got := []uint64{uint64(r.Uint32()), r.Uint64(), r.Uint64(), uint64(r.Uint32())}
	// A Uint64 passes over a lone word.
	want := []uint64{uint64(one[0]), uint64(one[2])<<32 | uint64(one[1]), uint64(two[1])<<32 | uint64(two[0]), uint64(two[2])}
	if !slices.Equal(got, want) {
		t.Errorf("the next are %x, want %x", got, want)
	}
}

func normalBelow(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// Each draw goes through its distribution function, after which the
// Kolmogorov-Smirnov statistic passes 1.95 once in 1000 times.
func TestDistributions(t *testing.T) {
	const n, huge = 100_000, 3 << 61 // For this size, a quarter of IntN's draws are refused.
	for name, draw := range map[string]func(*gpu.Rand) float64{
		"Float32":     func(r *gpu.Rand) float64 { return float64(r.Float32()) },
		"Float64":     (*gpu.Rand).Float64,
		"IntN":        func(r *gpu.Rand) float64 { return float64(r.IntN(huge)) / huge },
		"IntN's ends": func(r *gpu.Rand) float64 { return (float64(r.IntN(huge)%3) + r.Float64()) / 3 },
		"Source":      func(r *gpu.Rand) float64 { return rand.New(r).Float64() },
		"NormFloat32": func(r *gpu.Rand) float64 { return normalBelow(float64(r.NormFloat32())) },
		"NormFloat64": func(r *gpu.Rand) float64 { return normalBelow(r.NormFloat64()) },
		"a pair of NormFloat32": func(r *gpu.Rand) float64 {
			return normalBelow(float64(r.NormFloat32()+r.NormFloat32()) / math.Sqrt2)
		},
		"a pair of NormFloat64": func(r *gpu.Rand) float64 {
			return normalBelow((r.NormFloat64() + r.NormFloat64()) / math.Sqrt2)
		},
	} {
		for _, perStream := range []int{1, n} {
			var r gpu.Rand
			draws := make([]float64, n)
			for i := range draws {
				if i%perStream == 0 {
					r = gpu.NewRand(7, i)
				}
				draws[i] = draw(&r)
			}
			slices.Sort(draws)
			distance := 0.0
			for i, x := range draws {
				distance = max(distance, x-float64(i)/n, float64(i+1)/n-x)
			}
			if statistic := distance * math.Sqrt(n); !(statistic < 1.95) || draws[0] < 0 || draws[n-1] >= 1 {
				t.Errorf("%s, %d a stream: the statistic is %.2f, from %v to %v", name, perStream, statistic, draws[0], draws[n-1])
			}
		}
	}
}

func TestNormalsFollowBoxAndMuller(t *testing.T) {
	for stream := range 100_000 {
		words, single, wide := gpu.NewRand(3, stream), gpu.NewRand(3, stream), gpu.NewRand(3, stream)
		four := wide.NormFloat32x4()
		for pair := range slices.Chunk(four[:], 2) {
			a, b := words.Uint32(), words.Uint32()
			radius := math.Sqrt(-2 * math.Log(float64(float32(a)*0x1p-32+0x1p-33)))
			sin, cos := math.Sincos(math.Pi * (float64(int32(b))*0x1p-32 + float64(b&1)))
			for i, want := range [...]float64{radius * cos, radius * sin} {
				if alone := single.NormFloat32(); !(math.Abs(float64(pair[i])-want) < 5e-6) || alone != pair[i] {
					t.Fatalf("stream %d gives %v among four and %v alone, want %v", stream, pair[i], alone, want)
				}
			}
		}
		if got, want := wide.Uint32(), words.Uint32(); got != want {
			t.Fatalf("stream %d goes on with %x, want %x", stream, got, want)
		}
	}
}

func TestIntNNeedsARange(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("IntN(0) returned")
		}
	}()
	new(gpu.Rand).IntN(0)
}
