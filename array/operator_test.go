package array_test

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"
	"weak"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

// operators take a square matrix that is too large for a fused product, and keep its shape.
var operators = map[string]unaryFunc{
	"matmul": func(x *array.Array) *array.Array { return x.MatMul(x.Transpose()) },
	"sort":   func(x *array.Array) *array.Array { return x.Sort(1) },
	"topk": func(x *array.Array) *array.Array {
		values, _ := x.TopK(side, 1)
		return values
	},
	"scatter_add": func(x *array.Array) *array.Array { return x.ScatterAdd(0, x.Index(0, 0).Cast(array.Int64), x) },
}

const side = 52

func TestOperatorsReadWhatTheirInputsHeld(t *testing.T) {
	dev := sharedDevice(t)
	for name, f := range operators {
		own, wrapped := small(dev, array.Float32, side, side), small(dev, array.Float32, side, side)
		buffer, err := array.Buffer[float32](t.Context(), wrapped)
		succeed(t, err)
		want := asFloats(t, f(own))
		check := func(what string, a *array.Array) {
			if !slices.Equal(asFloats(t, a), want) {
				t.Errorf("%s of %s is wrong", name, what)
			}
		}
		copied := own.Copy()
		ofOwn, ofCopy, ofBuffer := f(own), f(copied), f(wrapped.Copy())
		succeed(t, copied.Index(0, 1).Set(0))
		succeed(t, wrapped.Set(f(wrapped)))
		check("its own target", wrapped)
		succeed(t, buffer.Fill(1))
		succeed(t, own.Index(0, 2).Set(1))
		check("an array that was written", ofOwn)
		check("a copy that was written", ofCopy)
		check("a buffer that was written", ofBuffer)
	}
}

func TestOperatorsPassOnAFailedCheck(t *testing.T) {
	dev := privateDevice(t)
	x := small(dev, array.Float32, side, side)
	for name, f := range operators {
		_, err := array.Values[float32](f(x.Take(0, array.Arange(dev, 1, side+1, 1))))
		if _, failed := errors.AsType[*kiln.CheckError](err); !failed {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

// With -large on CUDA, streams share a handle of cuBLAS, and each device has a new one.
func TestProductsOnTwoStreamsOfOneDeviceAfterAnother(t *testing.T) {
	sizes := productSizes()
	s := sizes[min(1, len(sizes)-1)]
	for range 2 {
		t.Run("device", func(t *testing.T) {
			dev := privateDevice(t)
			for i := range 2 {
				t.Run(strconv.Itoa(i), func(t *testing.T) {
					t.Parallel()
					stream, err := dev.NewStream()
					succeed(t, err)
					checkProduct(t, small(stream, array.Float32, s[0]+i, s[1]), small(stream, array.Float32, s[1], s[2]))
				})
			}
			t.Cleanup(func() { succeed(t, dev.Close()) })
		})
	}
}

func TestOperatorsLetGoOfAClosedDevice(t *testing.T) {
	dev, err := newDevice()
	succeed(t, err)
	asFloats(t, operators["matmul"](small(dev, array.Float32, side, side)))
	succeed(t, dev.Close())
	closed := weak.Make(dev)
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(10 * time.Millisecond) {
		if runtime.GC(); closed.Value() == nil {
			return
		}
	}
	t.Error("the device is still reachable")
}
