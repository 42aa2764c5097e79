package ops

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/scalar"
)

var thorough = flag.Bool("thorough", false, "give the debugger more sizes, and every kernel for products")

// debug gives the interpreter's kernels Go's checks and the debugger, and any other options.
func debug(dev *kiln.Device, options ...kiln.Option) *kiln.Device {
	if dev.Info().Name == "interp:0" {
		stateOf(dev).checking = append(options, kiln.Debug())
	}
	return dev
}

func checkSort[T float32 | float64](t *testing.T, dev *kiln.Device, c Sort) {
	t.Helper()
	random, in := rand.New(rand.NewPCG(5, 6)), make([]T, c.Rows*c.N)
	for i := range in {
		if in[i] = T(random.IntN(4000)-2000) / 7; i/c.N == 1 {
			in[i] = T(-i) // Each beats those before it.
		}
	}
	c.Indices, c.Values = true, true
	got, err := result[int](dev, c, 2*c.Rows*c.Kept, bytesOf(dev, in))
	if err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
	for row := range c.Rows {
		want := make([]int, c.N)
		for i := range want {
			want[i] = i
		}
		slices.SortStableFunc(want, func(i, j int) int { return cmp.Compare(in[row*c.N+i], in[row*c.N+j]) })
		if !slices.Equal(got[row*c.Kept:][:c.Kept], want[:c.Kept]) {
			t.Errorf("%+v: row %d is out of order", c, row)
		}
	}
}

func TestSortByDigits(t *testing.T) {
	dev := debug(oneDevice(t))
	if dev.Info().Name != "interp:0" && !isCUDA(dev) {
		t.Skip("only CUDA sorts so")
	}
	checkSort[float32](t, dev, Sort{Type: scalar.Float32, Rows: 2, N: 10007, Kept: 10007, radix: true})
	if *thorough {
		for _, n := range []int{2305, 3328, 3329, 4608, 8193} {
			checkSort[float32](t, dev, Sort{Type: scalar.Float32, Rows: 3, N: n, Kept: n - 1, radix: true})
			checkSort[float64](t, dev, Sort{Type: scalar.Float64, Rows: 3, N: n, Kept: 1152, radix: true})
		}
	}
}

func TestSortInBuckets(t *testing.T) {
	sizes := [][3]int{{30, 1, 1}, {9, 48, 48}, {3, 49, 49}, {3, 700, 700}, {3, 3000, 40}}
	if *thorough {
		sizes = append(sizes, [][3]int{{5, 257, 256}, {3, 9001, 1}, {3, 9001, 2900}, {2, 200_001, 200_001}, {2, 200_001, 70_000}}...)
	}
	eachDevice(t, func(t *testing.T, dev *kiln.Device) {
		for _, s := range sizes {
			checkSort[float32](t, debug(dev), Sort{Type: scalar.Float32, Rows: s[0], N: s[1], Kept: s[2], buckets: true, cores: 7})
			checkSort[float64](t, debug(dev), Sort{Type: scalar.Float64, Rows: s[0], N: s[1], Kept: s[2], buckets: true, cores: 7})
		}
		if isCPU(dev) { // The row is in three parts, and the last is not wanted.
			checkSort[float32](t, dev, Sort{Type: scalar.Float32, Rows: 1, N: 100_003, Kept: 50_000, cores: 7})
		}
	})
}

func TestSortsPassTheDebugger(t *testing.T) {
	dev := debug(oneDevice(t))
	sizes := [][3]int{{30, 10, 9}, {2, 4609, 4609}, {2, 4097, 128}}
	if *thorough {
		sizes = append(sizes, [][3]int{
			{257, 1, 1}, {257, 9, 9}, {3, 1153, 1}, {2, 2304, 2304}, {2, 2305, 1152}, {2, 2305, 1151}, {2, 4608, 4607}, {2, 6913, 6913},
			{2, 11521, 2000}, {2, 4096, 1}, {2, 8192, 129}, {1, 8193, 1151}, {1, 8200, 128}, {2, 20481, 700},
		}...)
	}
	for _, s := range sizes {
		checkSort[float32](t, dev, Sort{Type: scalar.Float32, Rows: s[0], N: s[1], Kept: s[2]})
		if *thorough {
			checkSort[float64](t, dev, Sort{Type: scalar.Float64, Rows: s[0], N: s[1], Kept: s[2]})
		}
	}
}

// The kernel of GPUs forms addresses that it does not read, so Go's checks are left out. The debugger still sees each access.
func TestProductsPassTheDebugger(t *testing.T) {
	if !*thorough {
		t.Skip("this needs -thorough")
	}
	dev := debug(oneDevice(t), kiln.Unchecked())
	for _, option := range tiles {
		for _, tile := range slices.Compact([]tile{option.tile, option.turned()}) {
			for _, flips := range []int{1, 2} {
				for _, c := range []MatMul{contiguous(tile.rows()+1, tile.step()+1, tile.columns()-1, flips), contiguous(2, 3, 2, flips)} {
					c.tile = tile
					checkMatMul(t, dev, c.divided(flips, tile.step()))
				}
			}
		}
	}
}
