package array_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/gpu"
)

func TestPromoteHasTheWholeTable(t *testing.T) {
	const table = `
		b
		i8  i8
		i16 i16 i16
		i32 i32 i32 i32
		i64 i64 i64 i64 i64
		u8  i16 i16 i32 i64 u8
		u16 i32 i32 i32 i64 u16 u16
		u32 i64 i64 i64 i64 u32 u32 u32
		u64 -   -   -   -   u64 u64 u64 u64
		f16 f16 f16 f16 f16 f16 f16 f16 f16 f16
		bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 f32 bf16
		f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32
		f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64`
	short := strings.NewReplacer("bool", "b", "uint", "u", "int", "i", "float", "f")
	for s, row := range strings.Split(strings.TrimSpace(table), "\n") {
		for u, want := range strings.Fields(row) {
			for _, pair := range [][2]array.Type{{array.Type(s), array.Type(u)}, {array.Type(u), array.Type(s)}} {
				if got, err := array.Promote(pair[0], pair[1]); (err != nil) != (want == "-") || err == nil && short.Replace(got.String()) != want {
					t.Errorf("%v gives %v, %v; want %s", pair, got, err, want)
				}
			}
		}
	}
}

func TestPlainNumbersTakeTheArraysType(t *testing.T) {
	dev := sharedDevice(t)
	small, flags := array.From(dev, []int8{-7, 100}), array.From(dev, []bool{true, false})
	half := array.From(dev, []gpu.Float16{gpu.ToFloat16(1.0)})
	holds(t, small.Add(uint64(100)), "int8[2]", 93, -56)
	holds(t, small.Div(time.Duration(2)), "int8[2]", -3, 50)
	holds(t, small.Mul(0.5), "float32[2]", -3.5, 50)
	holds(t, small.Hypot(1000).Floor(), "float32[2]", 1000, 1004)
	holds(t, array.Number(1).Sub(small), "int8[2]", 8, -99)
	holds(t, flags.Add(1), "int64[2]", 2, 1)
	holds(t, flags.Where(1.5, 0), "float32[2]", 1.5, 0)
	holds(t, flags.Where(small, 3), "int8[2]", -7, 3)
	holds(t, half.Mul(0.1).Cast(array.Float32), "float32[1]", 0.0999755859375)
	holds(t, half.Mul(array.Number(4).On(dev).Sqrt()), "float16[1]", 2)
	holds(t, array.From(dev, []uint64{math.MaxUint64}).Eq(uint64(math.MaxUint64)), "bool[1]", 1)
	holds(t, small.Mul(array.Number(100).On(dev).Mul(3)), "int64[2]", -2100, 30000)
	refused(t, small.Add(128).Err(), "int8[2]", "128 does not fit")
	refused(t, small.Cast(array.Uint64).Add(-1).Err(), "-1 does not fit")
	refused(t, small.Cast(array.Int64).Add(uint64(1<<63)).Err(), "9223372036854775808 does not fit")
}

func TestResultTypes(t *testing.T) {
	dev := sharedDevice(t)
	bytes, flags := array.From(dev, []uint8{200, 100}), array.From(dev, []bool{true, false})
	holds(t, bytes.Add(array.From(dev, []int8{100})), "int16[2]", 300, 200)
	holds(t, bytes.Sum(), "uint64[]", 300)
	holds(t, bytes.CumSum(0), "uint64[2]", 200, 300)
	holds(t, bytes.Mean(), "float32[]", 150)
	holds(t, bytes.Std(), "float32[]", 50)
	holds(t, bytes.Reciprocal(), "float32[2]", 0.005, 0.01)
	holds(t, bytes.And(0.5), "bool[2]", 1, 1)
	holds(t, flags.Sum(), "int64[]", 1)
	holds(t, flags.Add(flags), "bool[2]", 1, 0)
	holds(t, array.From(dev, []int32{1<<24 + 1, -1 << 24}).Mean(), "float32[]", 0.5)
	holds(t, floats32(dev, 1).Ldexp(array.From(dev, []int64{3, 1 << 32, -1 << 32})), "float32[3]", 8, math.Inf(1), 0)
	holds(t, floats32(dev, 300, -1.5, float32(math.NaN())).Cast(array.Int8), "int8[3]", 127, -1, 0)
}

func TestComparisonsSeeRoundedHalves(t *testing.T) {
	scaled := counting(sharedDevice(t), 4, 3).Cast(array.Float16).Mul(1.1)
	holds(t, scaled.Eq(scaled.Max(0)).Sum(1), "int64[4]", 0, 0, 0, 3)
	holds(t, scaled.Mul(10000).IsInf().Sum(1), "int64[4]", 0, 0, 3, 3)
}
