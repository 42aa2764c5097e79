package librarytest

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/kiln/kiln"
)

const blockSize = 128

// A row holds the arguments a, b and c of one call.
type row [3]uint64

// A function is one use of the library, with its reference.
type function struct {
	// code is an expression of a, b and c, or statements that return.
	code   string
	result kind
	args   []kind
	want   func(row) uint64
	// together is the reference for what threads do together.
	together func(block []row, thread int) uint64
	// A result may be off by ulps, or by absolute.
	ulps     uint64
	absolute float64
	// domain says which arguments have a result that CUDA defines.
	domain func(row) bool
	// exhaustive tries every value of one 16-bit argument.
	exhaustive bool
	// onHost marks what the toolkit's headers have for hosts too.
	onHost bool

	known struct {
		once sync.Once
		sample
	}
}

// A group is the functions that are compiled as one source.
type group struct {
	name, prelude string
	functions     []*function
	options       []kiln.Option
}

var groups = sync.OnceValue(func() []*group {
	return []*group{mathGroup(), intrinsicsGroup(), narrowGroup(), atomicGroup(), warpGroup(), fastMathGroup()}
})

// add takes a reference on bits.
func (g *group) add(code string, result kind, want func(row) uint64, args ...kind) *function {
	f := &function{code: code, result: result, args: args, want: want}
	g.functions = append(g.functions, f)
	return f
}

// real takes a reference on doubles, whose result is rounded.
func (g *group) real(code string, result kind, want func(a, b, c float64) float64, args ...kind) *function {
	f := g.add(code, result, nil, args...)
	f.want = func(r row) uint64 {
		return result.nearest(want(f.floats(r)))
	}
	return f
}

func (g *group) integer(code string, result kind, want func(a, b, c int64) int64, args ...kind) *function {
	return g.add(code, result, func(r row) uint64 {
		var x [3]int64
		for i, k := range args {
			x[i] = k.integer(r[i])
		}
		return uint64(want(x[0], x[1], x[2]))
	}, args...)
}

func (g *group) conversion(code string, to, from kind, mode big.RoundingMode) *function {
	return g.add(code, to, func(r row) uint64 {
		x := from.exact(r[0])
		if x == nil && from == f64 && !to.real() {
			return to.top()
		}
		return to.round(x, mode)
	}, from)
}

func (f *function) floats(r row) (a, b, c float64) {
	var x [3]float64
	for i, k := range f.args {
		x[i] = k.float(r[i])
	}
	return x[0], x[1], x[2]
}

func (f *function) within(ulps uint64, absolute float64) *function {
	f.ulps, f.absolute = ulps, absolute
	return f
}

func (f *function) where(domain func(a, b, c float64) bool) {
	f.domain = func(r row) bool { return domain(f.floats(r)) }
}

// rows makes n sets of arguments, from the edges of their kinds and at random.
func (f *function) rows(n int) []row {
	const paired = 14
	random := rand.New(rand.NewPCG(1, uint64(n)))
	rows := make([]row, pick(f.exhaustive, 1<<16, n))
	var edges [3][]uint64
	for j, k := range f.args {
		edges[j] = k.edges()
	}
	for i := range rows {
		for j, k := range f.args {
			switch e := edges[j]; {
			case len(f.args) == 1 && (f.exhaustive || k.bits == 8):
				rows[i][j] = uint64(i) & k.mask()
			case j < 2 && i < paired*paired:
				rows[i][j] = e[pick(j == 0, i%paired, i/paired)]
			case j == 0 && i < paired*paired+len(e), random.IntN(16) == 0:
				rows[i][j] = e[(i+j)%len(e)]
			default:
				rows[i][j] = k.random(random)
			}
		}
	}
	return rows
}

// reference computes the results for rows.
func (f *function) reference(rows []row) []uint64 {
	results := make([]uint64, len(rows))
	for i, r := range rows {
		if f.together != nil {
			results[i] = f.together(rows[i/blockSize*blockSize:][:blockSize], i%blockSize)
		} else if f.domain == nil || f.domain(r) {
			results[i] = f.want(r)
		}
		results[i] &= f.result.mask()
	}
	return results
}

// differences describes the results that are further apart than the function's bounds times slack.
func (f *function) differences(rows []row, got, want []uint64, slack uint64) string {
	var wrong []int
	distance := func(i int) uint64 { return f.result.distance(got[i], want[i]) }
	for i, r := range rows {
		near := f.absolute > 0 && math.Abs(f.result.float(got[i])-f.result.float(want[i])) <= f.absolute*float64(slack)
		if distance(i) > f.ulps*slack && !near && (f.domain == nil || f.domain(r)) {
			wrong = append(wrong, i)
		}
	}
	if wrong == nil {
		return ""
	}
	worst := slices.MaxFunc(wrong, func(i, j int) int { return pick(distance(i) > distance(j), 1, -1) })
	text := fmt.Sprintf("%s: %d of %d results are wrong", f, len(wrong), len(rows))
	for _, i := range slices.Compact([]int{wrong[0], wrong[len(wrong)/2], worst}) {
		text += fmt.Sprintf("\n  row %d:", i)
		for j, k := range f.args {
			text += " " + k.format(rows[i][j])
		}
		text += fmt.Sprintf(" gives %s, not %s", f.result.format(got[i]), f.result.format(want[i]))
	}
	return text
}

func (f *function) String() string {
	return f.args[0].name + ": " + f.code
}

// source defines call, which also insists on the type of each result.
func (g *group) source() string {
	var text strings.Builder
	text.WriteString(g.prelude + `
typedef unsigned long long word;
template <class T> __device__ T from(word w) { T x; memcpy((void*)&x, &w, sizeof x); return x; }
template <class T> struct to {
  static __device__ word bits(T x) { word w = 0; memcpy(&w, &x, sizeof x); return w; }
  template <class Other> static __device__ word bits(Other) = delete;
};
__device__ word call(int function, const word* row, void* cell) {
  switch (function) {
`)
	for i, f := range g.functions {
		fmt.Fprintf(&text, "case %d: {", i)
		for j, k := range f.args {
			fmt.Fprintf(&text, " auto %c = from<%s>(row[%d]);", 'a'+j, k.name, j)
		}
		code := pick(strings.HasSuffix(f.code, ";"), "[&] { "+f.code+" }()", f.code)
		fmt.Fprintf(&text, " return to<%s>::bits(%s); }\n", f.result.name, code)
	}
	return text.String() + "  }\n  return 0;\n}\n"
}

func (g *group) kernel() string {
	return g.source() + `
__global__ void run(int function, const word* rows, word* results) {
  int i = blockIdx.x * blockDim.x * blockDim.y + threadIdx.y * blockDim.x + threadIdx.x;
  results[i] = call(function, rows + 3 * i, results + i);
}`
}

type sample struct {
	rows []row
	want []uint64
}

// sample is computed once for all devices and compilers.
func (f *function) sample() sample {
	f.known.once.Do(func() {
		f.known.rows = f.rows(6 * blockSize)
		f.known.want = f.reference(f.known.rows)
	})
	return f.known.sample
}
