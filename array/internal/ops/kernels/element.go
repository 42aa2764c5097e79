// Package kernels holds the kernels of the array operations that are not fused. They are compiled at run time.
package kernels

import (
	"math"

	"github.com/kiln/kiln/gpu"
)

// Sum is a type that sums are kept in. Unsigned sums have the same bits as signed ones.
type Sum interface{ int64 | float32 | float64 }

// Converter converts the elements I of an input to sums, and sums to the elements O of a result.
type Converter[I any, S gpu.Number, O any] interface {
	load(I) S
	store(S) O
}

// Format is a [Converter] whose sums can be posted.
type Format[I any, S Sum, O any] interface {
	Converter[I, S, O]
	// bits and fromBits convert a sum to one or two words of 32 bits, and back.
	bits(S) uint64
	fromBits(uint64) S
	words() int
}

// Single is the format of float32.
type Single struct{}

func (Single) load(x float32) float32       { return x }
func (Single) store(x float32) float32      { return x }
func (Single) bits(x float32) uint64        { return uint64(math.Float32bits(x)) }
func (Single) fromBits(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }
func (Single) words() int                   { return 1 }

// Double is the format of float64.
type Double struct{}

func (Double) load(x float64) float64       { return x }
func (Double) store(x float64) float64      { return x }
func (Double) bits(x float64) uint64        { return math.Float64bits(x) }
func (Double) fromBits(bits uint64) float64 { return math.Float64frombits(bits) }
func (Double) words() int                   { return 2 }

// Half is the format of float16.
type Half struct{ Single }

func (Half) load(x gpu.Float16) float32  { return x.Float32() }
func (Half) store(x float32) gpu.Float16 { return gpu.ToFloat16(x) }

// Brain is the format of bfloat16.
type Brain struct{ Single }

func (Brain) load(x gpu.BFloat16) float32  { return x.Float32() }
func (Brain) store(x float32) gpu.BFloat16 { return gpu.ToBFloat16(x) }

// Whole is the format of an integer type.
type Whole[I gpu.Number] struct{}

func (Whole[I]) load(x I) int64             { return int64(x) }
func (Whole[I]) store(x int64) int64        { return x }
func (Whole[I]) bits(x int64) uint64        { return uint64(x) }
func (Whole[I]) fromBits(bits uint64) int64 { return int64(bits) }
func (Whole[I]) words() int                 { return 2 }

var (
	_ Format[float32, float32, float32]           = Single{}
	_ Format[float64, float64, float64]           = Double{}
	_ Format[gpu.Float16, float32, gpu.Float16]   = Half{}
	_ Format[gpu.BFloat16, float32, gpu.BFloat16] = Brain{}
	_ Format[int8, int64, int64]                  = Whole[int8]{}
)

// compensated adds x to a sum by Kahan's method. Excess is how much too large rounding has made the sum.
func compensated[S Sum](sum, excess, x S) (S, S) {
	x -= excess
	next := sum + x
	if excess = next - sum - x; excess*0 != 0 {
		excess = 0 // The sum is no longer finite.
	}
	return next, excess
}
