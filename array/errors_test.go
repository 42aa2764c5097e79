package array_test

import (
	"context"
	"errors"
	"math"
	"path"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

func TestAnErrorNamesItsLineAndSticks(t *testing.T) {
	dev := sharedDevice(t)
	_, _, line, _ := runtime.Caller(0)
	bad := counting(dev, 2, 3).Add(counting(dev, 4))
	later := counting(dev, 3).Mul(bad.Exp().Sum(1).Keep()).Softmax(0)
	_, err := array.Values[float32](later)
	failure, ok := errors.AsType[*array.Error](err)
	if !ok || path.Base(failure.File) != "errors_test.go" || failure.Line != line+1 {
		t.Fatalf("the error is %#v, want one of line %d", err, line+1)
	}
	refused(t, err, "add: float32[2,3] and float32[4] do not broadcast")
	for _, again := range []error{later.Err(), array.Eval(t.Context(), later), counting(dev, 3).Set(later), later.Save(t.TempDir() + "/a.npy")} {
		if !errors.Is(again, err) {
			t.Errorf("the error is %v, want %v", again, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	dev := sharedDevice(t)
	x, whole, huge := counting(dev, 2, 3), array.From(dev, []int32{1, 2}), array.Zeros(dev, array.Int8, 1<<40)
	for words, a := range map[string]*array.Array{
		"int32[2] and uint64[2]":            whole.Add(whole.Cast(array.Uint64)),
		"float32[2,3] and 1: it takes":      x.BitwiseAnd(1),
		"it takes integers":                 x.Gcd(x),
		"cast the bools":                    x.Gt(0).Neg(),
		"exponent must be an integer":       x.Ldexp(0.5),
		"string is neither":                 x.Add("1"),
		"nil is neither":                    x.Add(nil),
		"on no device":                      array.Number(1).Add(2),
		"has no axis 2":                     x.Sum(2),
		"axis 1 of float32[2,3] is named":   x.Sum(1, -1),
		"no elements to choose":             x.Slice(0, 0, 0).Max(0),
		"not the result of a reduction":     x.Keep(),
		"cannot take the shape [4,-1]":      x.Reshape(4, -1),
		"cannot take the shape [-1,-1]":     x.Reshape(-1, -1),
		"cannot take the shape [0,-1]":      x.Slice(0, 0, 0).Reshape(0, -1),
		"not an order of the axes":          x.Transpose(0),
		"does not broadcast to [3,3]":       x.Broadcast(3, 3),
		"2 is out of range":                 x.Index(0, 2),
		"the step is zero":                  x.Step(0, 0),
		"differ in more than axis 0":        array.Concat(0, x, x.Transpose()),
		"there are no arrays":               array.Concat(0),
		"not integers":                      x.Take(0, x),
		"temperature is 0":                  x.Softmax(1, array.Temperature(0)),
		"needs integers of shape [3]":       x.Softmax(0, array.Lengths(whole)),
		"epsilon is negative":               x.LayerNorm(-1),
		"Type(99) is not a type":            x.Cast(99),
		"3 elements cannot take":            array.From(dev, []int{1, 2, 3}, 2, 2),
		"negative size":                     array.Zeros(dev, array.Int8, -1),
		"at most 64 axes":                   array.Zeros(dev, array.Int8, make([]int, 65)...),
		"[0,4294967296,4294967296] has too": array.Zeros(dev, array.Int8, 0, 1<<32, 1<<32),
		"1099511627776] has too many":       huge.Add(huge.Reshape(-1, 1)),
		"range has too many":                array.Arange[int64](dev, math.MinInt64, math.MaxInt64, 1),
		"must be finite":                    array.Arange(dev, 0, math.NaN(), 1),
		"300 does not fit":                  array.Full(dev, array.Uint8, 300, 2),
		"not a float type":                  array.Normal(dev, array.Int8, 1, 2),
		"do not fit in int8":                array.Integers(dev, array.Int8, 1, 0, 129, 2),
		"or is nil":                         array.Zeros((*array.Scope)(nil), array.Int8),
		"the place is not":                  array.Zeros(array.NewScope(nil), array.Int8),
		"float32[2,3] is on":                x.Add(counting(privateDevice(t), 3)),
		`no function "sine"`:                array.Call(dev, "sine", x),
		"takes 2 arguments, not 1":          array.Call(dev, "pow", x),
		"is the float64 0, not an int64":    array.Call(dev, "max", x, 0.0),
		"not a plain number":                array.Call(dev, "softmax", x, x),
	} {
		refused(t, a.Err(), words, "errors_test.go:")
	}
	_, err := array.Values[float64](x)
	refused(t, err, "float32[2,3], not float64")
	_, err = array.Item[float32](x)
	refused(t, err, "6 elements, not 1")
	if _, err = array.Values[int8](huge.Broadcast(1024, 1<<40)); !errors.Is(err, kiln.ErrOutOfMemory) {
		t.Errorf("reading a pebibyte gives %v", err)
	}
}

func TestTakeOutOfRangeNamesItsLine(t *testing.T) {
	dev := sharedDevice(t)
	_, err := array.Values[float32](counting(dev, 3).Take(0, array.From(dev, []uint64{1, math.MaxUint64})))
	if failure, ok := errors.AsType[*kiln.CheckError](err); !ok || path.Base(failure.File) != "errors_test.go" {
		t.Errorf("the error is %v", err)
	}
	_ = dev.Wait(t.Context()) // The stream reports it too.
}

func TestBadTakeLeavesOtherArraysAlone(t *testing.T) {
	dev := sharedDevice(t)
	x := counting(dev, 3)
	bad, good := x.Take(0, array.From(dev, []int32{3})), x.Take(0, array.From(dev, []int32{2, 1})).CumSum(0)
	for _, a := range []*array.Array{bad, good} {
		if err := array.Eval(t.Context(), a); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := array.Values[float32](good); err != nil || !slices.Equal(got, []float32{2, 3}) {
		t.Errorf("the good array is %v, %v", got, err)
	}
	_, err := array.Values[float32](bad.Add(good))
	refused(t, err, "index 3 is out of range")
	_ = dev.Wait(t.Context()) // The stream reports it too.
}

func TestOverwritingEndsAFailure(t *testing.T) {
	dev := sharedDevice(t)
	x := counting(dev, 3)
	for _, between := range []func(y *array.Array){
		func(*array.Array) {},
		func(*array.Array) { refused(t, dev.Wait(t.Context()), "out of range") },
		func(y *array.Array) {
			sum := y.Sum()
			defer sum.Close()
			_, err := array.Item[float32](sum)
			refused(t, err, "out of range")
		},
	} {
		y, z := floats32(dev, 7, 7, 7), floats32(dev, 7, 7, 7)
		succeed(t, y.Set(x.Take(0, array.From(dev, []int32{3, 0, 0}))))
		between(y)
		succeed(t, array.Assign(t.Context(), array.Assignment{To: y, From: x}, array.Assignment{To: z, From: x.Add(1)}))
		holds(t, y, "float32[3]", 0, 1, 2)
		holds(t, z, "float32[3]", 1, 2, 3)
		_ = dev.Wait(t.Context()) // The stream reports it too.
	}
}

func TestConcurrentReadsAllSeeAFailure(t *testing.T) {
	dev := sharedDevice(t)
	x, indices := counting(dev, 3), array.From(dev, []int32{3})
	for round := 0; round < 500 && !t.Failed(); round++ {
		bad := x.Take(0, indices)
		succeed(t, array.Eval(t.Context(), bad))
		var readers sync.WaitGroup
		for _, a := range []*array.Array{bad, bad, bad.Add(1), bad, bad.Add(2), bad} {
			readers.Go(func() {
				_, err := array.Values[float32](a)
				refused(t, err, "index 3 is out of range")
			})
		}
		readers.Wait()
	}
	_ = dev.Wait(t.Context()) // The stream reports it too.
}

func TestReadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := array.Read(ctx, counting(sharedDevice(t), 2).Exp(), make([]float32, 2)); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

// TestNoMethodPanics calls each with zero arguments, on arrays that are nil, zero, failed, closed, plain and empty.
func TestNoMethodPanics(t *testing.T) {
	dev := sharedDevice(t)
	closed := counting(dev, 2)
	closed.Close()
	for i, a := range []*array.Array{nil, {}, closed.Sum(5), closed, array.Number(1), array.Number(1).On(dev), counting(dev), counting(dev, 0, 2)} {
		for name, method := range reflect.ValueOf(a).Methods() {
			var args []reflect.Value
			for param := range method.Type().Ins() {
				args = append(args, reflect.Zero(param))
			}
			call := method.Call
			if method.Type().IsVariadic() {
				call = method.CallSlice
			}
			if name.Name == "Close" && i > 3 {
				continue
			}
			for _, result := range call(args) {
				if result, ok := result.Interface().(*array.Array); ok && i < 3 && result.Err() == nil {
					t.Errorf("%s of array %d has no error", name.Name, i)
				}
			}
		}
		for _, name := range array.Names() {
			for count := range 5 {
				_ = array.Call(dev, name, []array.Operand{a, 0, 1, a}[:count]...).String()
			}
		}
	}
	var none *array.Array
	_, valuesErr := array.Values[bool](none)
	_, bufferErr := array.Buffer[bool](t.Context(), none)
	_, explainErr := array.Explain(none)
	value, _ := array.Gradient((func(*array.Array) *array.Array)(nil), counting(dev, 1))
	for _, err := range []error{
		valuesErr, bufferErr, explainErr, value.Err(), array.Wrap[int8](nil).Err(), array.FromNPY(dev, nil).Err(), array.Concat(0, none).Err(),
		counting(dev, 2).Softmax(0, array.Lengths(nil)).Err(),
	} {
		refused(t, err, "nil")
	}
}

func TestAFailedTakeStaysWithWhatCameFromIt(t *testing.T) {
	dev := privateDevice(t)
	x := counting(dev, 3)
	bad, good := x.Take(0, array.From(dev, []int{0, 9, 1})), x.Add(1)
	succeed(t, array.Eval(t.Context(), bad, good))
	holds(t, good, "float32[3]", 1, 2, 3)
	before, target := bad.Neg(), counting(dev, 6)
	fails := func(a *array.Array) {
		t.Helper()
		_, err := array.Values[float32](a)
		refused(t, err, "index 9 is out of range")
	}
	fails(bad)
	succeed(t, target.Slice(0, 0, 3).Set(bad))
	for _, a := range []*array.Array{bad, before, bad.Sum(), array.Concat(0, x, bad), target} {
		fails(a)
	}
	succeed(t, bad.Set(7))
	holds(t, bad, "float32[3]", 7, 7, 7)
	holds(t, x.Take(0, array.From(dev, []int{2})), "float32[1]", 2)
}
