package array_test

import (
	"math"
	"testing"

	"github.com/kiln/kiln/array"
)

func TestScatterAdd(t *testing.T) {
	dev := sharedDevice(t)
	x, at := counting(dev, 2, 3), array.From(dev, []int8{2, 0, -1, 2}, 2, 2)
	holds(t, x.ScatterAdd(1, at, counting(dev, 2, 2, 2)), "float32[2,3]", 1, 1, 7, 8, 4, 22)
	holds(t, x.ScatterAdd(-1, at, floats32(dev, 10, 100)), "float32[2,3]", 100, 1, 122, 103, 4, 125)
	holds(t, x.ScatterAdd(0, array.Number(1).On(dev), 0.5), "float32[2,3]", 0, 1, 2, 3.5, 4.5, 5.5)
	holds(t, x, "float32[2,3]", 0, 1, 2, 3, 4, 5)
	holds(t, x.ScatterAdd(0, array.From(dev, []int{}), 1), "float32[2,3]", 0, 1, 2, 3, 4, 5)
	holds(t, array.Zeros(dev, array.Uint8, 3).ScatterAdd(0, at, 100), "uint8[3]", 100, 0, 44)
	holds(t, array.Zeros(dev, array.Bool, 3).ScatterAdd(0, at, true), "bool[3]", 1, 0, 1)
	holds(t, array.Zeros(dev, array.Int32, 3).ScatterAdd(0, at, 0.5), "float32[3]", 0.5, 0, 1.5)
	holds(t, array.Zeros(dev, array.Float16, 1).ScatterAdd(0, array.Zeros(dev, array.Int64, 3000), 1), "float16[1]", 3000)
	holds(t, floats32(dev, 0, 0).Neg().ScatterAdd(0, array.From(dev, []int{1}), 2).Reciprocal(), "float32[2]", math.Inf(-1), 0.5)
	zero := floats32(dev, 0).Neg()
	holds(t, zero.ScatterAdd(0, array.Zeros(dev, array.Int64, 300), zero).Reciprocal(), "float32[1]", math.Inf(-1))

	refused(t, x.ScatterAdd(1, at, counting(dev, 3)).Err(), "scatter_add", "do not broadcast to [2,2,2]")
	refused(t, x.ScatterAdd(1, x, 1).Err(), "not integers")
	refused(t, counting(dev, 0).ScatterAdd(0, at, 1).Err(), "out of range")
	refused(t, x.ScatterAdd(0, array.Zeros(dev, array.Int8, 1<<31), 1).Err(), "at most 2147483647")
	_, err := array.Values[float32](counting(privateDevice(t), 2).ScatterAdd(0, array.Number(2), 1))
	refused(t, err, "out of range")
}

func TestGradientOfScatterAdd(t *testing.T) {
	at := array.From(sharedDevice(t), []int{1, 1, -3})
	agreesWithDifferences(t, func(x *array.Array) *array.Array {
		return x.Square().ScatterAdd(1, at, x.Index(0, 1).Sin())
	}, []float64{1, 2, 3, 4, 5, 6}, 2, 3)
}
