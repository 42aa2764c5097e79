package interp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln/internal/ir"
)

func typesOf(set ir.TypeSet) (types []ir.Type) {
	for t := ir.Bool; t <= ir.Ptr; t++ {
		if set.Has(t) {
			types = append(types, t)
		}
	}
	return types
}

func edges(t ir.Type) (values []int64) {
	if t.IsFloat() {
		for _, x := range []float64{
			0, 0.5, 1, 1.5, 2.5, 1 + 0x1p-23, 1 + 0x1p-12, 0x1p-24, 0x1p-60, 127.5, 128, 255.9, 256, 32768, 65504, 65520, 65536, 0x1p31 - 128, 0x1p31,
			0x1p32, 0x1p63, 0x1p64, 0x1p-75, 0x1p-126, 0x1p-149, 0x1p-1074, math.MaxFloat32, math.MaxFloat64, math.Inf(1), math.NaN(),
		} {
			values = append(values, ir.FloatBits(t, x), ir.FloatBits(t, -x))
		}
		return values
	}
	for _, shift := range []int{0, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63} {
		values = append(values, ir.Wrap(t, 1<<shift), ir.Wrap(t, 1<<shift-1), ir.Wrap(t, 1<<shift+1), ir.Wrap(t, -1<<shift))
	}
	return values
}

// operands returns every pair of edge values, and then random ones.
func operands(random *rand.Rand, types []ir.Type) (columns [3][]int64) {
	const cases = 6 * 1024
	stride := 1
	for n, t := range types {
		special := edges(t)
		for i := range cases {
			x := ir.Wrap(t, int64(random.Uint64())>>random.UintN(64))
			switch {
			case i < 4096 && n < 2:
				x = special[i/stride%len(special)]
			case i < 4096:
				x = special[random.IntN(len(special))]
			case t.IsFloat() && i%2 == 0:
				x = ir.FloatBits(t, random.NormFloat64()*100)
			}
			columns[n] = append(columns[n], x)
		}
		stride *= len(special)
	}
	for n := len(types); n < len(columns); n++ {
		columns[n] = make([]int64, cases)
	}
	return columns
}

// signatures lists the types that an operation can take to give a result of type t.
func signatures(op ir.Op, t ir.Type) (all [][]ir.Type) {
	sets := op.Info().Operands
	firsts := typesOf(sets[0])
	if sets[0] == ir.Same {
		firsts = []ir.Type{t}
	}
	for _, first := range firsts {
		types := []ir.Type{first}
		for _, set := range sets[1:] {
			switch set {
			case ir.Same:
				types = append(types, t)
			case ir.AsFirst:
				types = append(types, first)
			default:
				types = append(types, typesOf(set)[0])
			}
		}
		if op != ir.Bitcast || first.Size() == t.Size() {
			all = append(all, types)
		}
	}
	return all
}

func TestPureOperationsAgreeWithEval(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for op := range ir.Ops {
		if op.Info().Effect != ir.Pure || op == ir.Offset || op == ir.Aligned {
			continue
		}
		for _, result := range typesOf(op.Info().Result) {
			for _, types := range signatures(op, result) {
				t.Run(fmt.Sprintf("%v %v %v", op, result, types), func(t *testing.T) {
					compareWithEval(newRig(t), op, result, types, operands(random, types))
				})
			}
		}
	}
}

// compareWithEval gives each case a thread, and then a block, which makes its operands uniform.
func compareWithEval(r *rig, op ir.Op, result ir.Type, types []ir.Type, columns [3][]int64) {
	n := len(columns[0])
	for _, threads := range []int{512, 1} {
		out, outAddress := zeros[int64](r, n)
		args := []uint64{outAddress}
		for _, column := range columns {
			_, address := buffer(r, column...)
			args = append(args, address)
		}
		r.load(build(func(b builder) {
			i := b.block()
			if threads > 1 {
				i = b.index()
			}
			var values []*ir.Instr
			for n, t := range types {
				values = append(values, b.Op(ir.Load, t, b.element(ir.I64, b.pointer(1+n), i)))
			}
			b.Op(ir.Store, ir.Void, b.element(ir.I64, b.pointer(0), i), b.Op(op, result, values...))
		})).run(n/threads, threads, args...)
		for i, bits := range out {
			x, y, z := columns[0][i], columns[1][i], columns[2][i]
			got, want := ir.Wrap(result, bits), ir.Eval(op, result, types[0], x, y, z)
			if got != want && (!result.IsFloat() || !math.IsNaN(ir.FloatOf(result, got)) || !math.IsNaN(ir.FloatOf(result, want))) {
				r.Fatalf("with %d threads, %#x, %#x and %#x give %#x, want %#x", threads, x, y, z, got, want)
			}
		}
	}
}

func TestFMARoundsOnce(t *testing.T) {
	// Each product is halfway between two float32s, and the addend is too small for a float64 to keep.
	var columns [3][]int64
	for i := range 512 {
		x, tiny := 1+float64(2*i+1)*0x1p-12, math.Copysign(0x1p-80, float64(i%3-1))
		for n, value := range []float64{x, 1 + 0x1p-12, tiny} {
			columns[n] = append(columns[n], ir.FloatBits(ir.F32, value))
		}
	}
	compareWithEval(newRig(t), ir.FMA, ir.F32, []ir.Type{ir.F32, ir.F32, ir.F32}, columns)
}
