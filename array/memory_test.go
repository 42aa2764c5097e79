package array_test

import (
	"context"
	"errors"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

// cramped is the elements of an array that takes two thirds of a crampedDevice.
const cramped = 1 << 13

func crampedDevice(t *testing.T) *kiln.Device {
	dev, err := newDevice(kiln.WithMemoryLimit(6 * cramped))
	succeed(t, err)
	t.Cleanup(func() { dev.Close() })
	return dev
}

func TestUpdatesNeedNoSecondCopy(t *testing.T) {
	for name, create := range map[string]func(*kiln.Device) *array.Array{
		"own": func(dev *kiln.Device) *array.Array { return array.Zeros(dev, array.Float32, cramped/4, 4) },
		"wrapped": func(dev *kiln.Device) *array.Array {
			b, err := kiln.Alloc[float32](dev, cramped)
			succeed(t, err)
			return array.Wrap(b, cramped/4, 4)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dev := crampedDevice(t)
			x := create(dev)
			succeed(t, x.Set(floats32(dev, 0, 1, 2, 3)))
			pending := x.Mul(2).Max()
			succeed(t, x.Accumulate(1))
			succeed(t, x.Set(x.Mul(2).Add(x)))
			succeed(t, x.Accumulate(x.Neg().Div(3)))
			holds(t, x.Index(0, 5), "float32[4]", 2, 4, 6, 8)
			next := x.Div(x.Square().Max(0))
			succeed(t, x.Set(next))
			holds(t, next.Max(0), "float32[4]", 1./2, 1./4, 1./6, 1./8)
			holds(t, x.Index(0, -1), "float32[4]", 1./2, 1./4, 1./6, 1./8)
			holds(t, pending, "float32[]", 6)

			// Old values that are still wanted, or that are read elsewhere than they are written, do need room.
			if err := x.Set(0); !errors.Is(err, kiln.ErrOutOfMemory) {
				t.Errorf("overwriting what another array is gives %v", err)
			}
			next.Close()
			if err := x.Set(x.Step(1, -1).Neg()); !errors.Is(err, kiln.ErrOutOfMemory) {
				t.Errorf("reversing gives %v", err)
			}
			holds(t, x.Min(0), "float32[4]", 1./2, 1./4, 1./6, 1./8)
		})
	}
}

func TestAWriteThatCannotStartChangesNothing(t *testing.T) {
	dev := crampedDevice(t)
	first, second := floats32(dev, 1, 2), floats32(dev, 3, 4, 5)
	tooLarge := array.Full(dev, array.Float32, 1, 2*cramped).CumSum(0).Slice(0, 0, 3)
	err := array.Assign(t.Context(), array.Assignment{To: first, From: 1, Mode: array.Add}, array.Assignment{To: second, From: tooLarge})
	if !errors.Is(err, kiln.ErrOutOfMemory) {
		t.Errorf("the error is %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := array.Assign(ended, array.Assignment{To: first, From: first.Neg()}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	holds(t, first, "float32[2]", 1, 2)
	holds(t, second, "float32[3]", 3, 4, 5)
}

func TestAWriteIsNotLeftHalfDoneByAnOperator(t *testing.T) {
	dev := crampedDevice(t)
	first, second := floats32(dev, 1, 2), floats32(dev, 3, 4, 5)
	// There is room for its input and its result, but not for its scratch memory.
	least := counting(dev, cramped/2).Sort(0).Slice(0, 0, 3)
	err := array.Assign(t.Context(), array.Assignment{To: first, From: 1, Mode: array.Add}, array.Assignment{To: second, From: least})
	if !errors.Is(err, kiln.ErrOutOfMemory) {
		t.Errorf("the error is %v", err)
	}
	holds(t, first, "float32[2]", 1, 2)
	holds(t, second, "float32[3]", 3, 4, 5)
}

func TestWritingARowTakesNoMemory(t *testing.T) {
	dev := crampedDevice(t)
	x := counting(dev, cramped/2, 2)
	other, same := x.Index(0, 0).Neg(), x.Index(0, 1).Neg()
	succeed(t, x.Index(0, 1).Accumulate(x.Index(0, 2)))
	if kernels, err := array.Explain(other); len(kernels) != 1 {
		t.Errorf("what reads another row was evaluated: %v", err)
	}
	holds(t, same, "float32[2]", -2, -3)
	holds(t, x.Slice(0, 0, 3), "float32[3,2]", 0, 1, 6, 8, 4, 5)
}

func TestSmallLazyArraysDoNotKeepEveryOldValue(t *testing.T) {
	dev := crampedDevice(t)
	x := counting(dev, cramped/2+1)
	var sums []*array.Array
	for range 6 {
		sums = append(sums, x.Slice(0, 0, 2).Sum().Reshape(1))
		succeed(t, x.Accumulate(1))
	}
	holds(t, array.Concat(0, sums...), "float32[6]", 1, 3, 5, 7, 9, 11)
}

func TestClosingAnArrayKeepsWhatCameFromItsBuffer(t *testing.T) {
	dev := privateDevice(t)
	a := counting(dev, cramped)
	b, err := array.Buffer[float32](t.Context(), a)
	succeed(t, err)
	wrapped := array.Wrap(b)
	most := wrapped.Max()
	wrapped.Close()
	a.Close()
	succeed(t, array.Eval(t.Context(), most))
	holds(t, most, "float32[]", cramped-1)
	if used := bytesInUse(t, dev); used >= cramped {
		t.Errorf("%d bytes are in use", used)
	}
}

func TestOldValuesDoNotPileUp(t *testing.T) {
	const steps, bytes = 16, 8 << 20
	dev := privateDevice(t)
	x := array.Zeros(dev, array.Float64, bytes/8)
	var firsts []*array.Array
	for range steps {
		firsts = append(firsts, x.Index(0, 0).Neg())
		succeed(t, x.Accumulate(1))
		if used := bytesInUse(t, dev); used > 10*bytes {
			t.Fatalf("%d copies are in use", used/bytes)
		}
	}
	holds(t, firsts[3], "float64[]", -3)
	holds(t, firsts[steps-1], "float64[]", 1-steps)
}
