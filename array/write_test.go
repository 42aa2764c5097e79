package array_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

func TestAssignHasThreeModes(t *testing.T) {
	dev := sharedDevice(t)
	x, written, added, skipped := counting(dev, 2, 2), counting(dev, 2), counting(dev, 2), counting(dev, 2)
	succeed(t, array.Assign(t.Context(),
		array.Assignment{To: written, From: x.Sum(0)},
		array.Assignment{To: added, From: x.Max(0).Keep(), Mode: array.Add},
		array.Assignment{To: skipped, From: x.Min(0), Mode: array.Skip},
		array.Assignment{Mode: array.Skip}))
	holds(t, written, "float32[2]", 2, 4)
	holds(t, added, "float32[2]", 2, 4)
	holds(t, skipped, "float32[2]", 0, 1)

	succeed(t, array.Assign(t.Context(), array.Assignment{To: written, From: skipped}, array.Assignment{To: skipped, From: written}))
	holds(t, written, "float32[2]", 0, 1)
	holds(t, skipped, "float32[2]", 2, 4)
}

func TestWritesGoThroughViews(t *testing.T) {
	dev := sharedDevice(t)
	x := array.Zeros(dev, array.Int16, 2, 3)
	column := x.Index(1, 1)
	succeed(t, x.Index(0, 1).Step(0, -1).Set(array.From(dev, []int8{1, 2, 3})))
	succeed(t, column.Accumulate(10))
	holds(t, x, "int16[2,3]", 0, 10, 0, 3, 12, 1)
	succeed(t, x.Set(7))
	holds(t, column, "int16[2]", 7, 7)

	square := counting(dev, 2, 2)
	succeed(t, square.Accumulate(square.Transpose()))
	holds(t, square, "float32[2,2]", 0, 3, 3, 6)

	refused(t, x.Set(0.5), "0.5 needs a Cast", "int16[2,3]")
	refused(t, x.Set(column), "int16[2] does not broadcast to int16[2,3]")
	refused(t, x.Set(1<<20), "does not fit")
	refused(t, column.Broadcast(2, 2).Set(1), "broadcast")
	refused(t, array.Assign(t.Context(), array.Assignment{To: x, From: 1, Mode: 9}), "not a mode")
}

func TestLazyArraysKeepTheValuesTheyWereBuiltFrom(t *testing.T) {
	dev := sharedDevice(t)
	values := []float32{1, 2}
	x := array.From(dev, values)
	values[0] = 9
	copied, doubled, total := x.Copy(), x.Mul(2), x.Exp().Log().Sum()
	succeed(t, x.Index(0, 0).Set(5))
	later := x.Add(1)
	succeed(t, x.Set(0))
	x.Close()
	holds(t, copied, "float32[2]", 1, 2)
	holds(t, doubled, "float32[2]", 2, 4)
	holds(t, total, "float32[]", 3)
	holds(t, later, "float32[2]", 6, 3)
}

func TestArraysMixWithKernels(t *testing.T) {
	dev := sharedDevice(t)
	module, err := dev.Compile(t.Context(), kiln.Text("negate.go", `package p
		import "github.com/kiln/kiln/gpu"
		func Negate(t gpu.Thread, x []float32) { for i := range t.Stride(len(x)) { x[i] = -x[i] } }`))
	succeed(t, err)
	negate, err := module.Kernel("Negate")
	succeed(t, err)

	own, err := kiln.Upload(dev, []float32{1, 2, 3, 4})
	succeed(t, err)
	wrapped := array.Wrap(own, 2, 2)
	before := wrapped.Sum(1)
	succeed(t, negate.Launch(kiln.For(4), own))
	holds(t, before, "float32[2]", 3, 7)
	holds(t, wrapped, "float32[2,2]", -1, -2, -3, -4)
	same, err := array.Buffer[float32](t.Context(), wrapped.Index(0, 1))
	if succeed(t, err); same.Pointer() != own.Pointer()+8 || same.Len() != 2 {
		t.Errorf("the second row is %d elements at %#x, and the buffer at %#x", same.Len(), same.Pointer(), own.Pointer())
	}
	_, err = array.Buffer[float32](t.Context(), wrapped.Transpose())
	refused(t, err, "not contiguous")
	succeed(t, wrapped.Set(8))
	wrapped.Close()
	holds(t, array.Wrap(own), "float32[4]", 8, 8, 8, 8)

	result := before.Add(1)
	memory, err := array.Buffer[float32](t.Context(), result)
	succeed(t, err)
	pending := result.Mul(10)
	succeed(t, negate.Launch(kiln.For(2), memory))
	holds(t, result, "float32[2]", -4, -8)
	holds(t, pending, "float32[2]", 40, 80)
}

func TestScopesCloseWhatCameFromThem(t *testing.T) {
	dev := privateDevice(t)
	outer := array.NewScope(dev)
	weights := counting(outer, 1000)
	var kept, lost *array.Array
	var settled int64
	for step := range 20 {
		scope := array.NewScope(outer)
		lost = weights.Mul(counting(scope, 1000))
		kept.Close()
		kept = lost.Max().Retain()
		succeed(t, array.Eval(t.Context(), lost, kept, weights.On(scope).Exp()))
		scope.Close()
		if used := bytesInUse(t, dev); step > 1 && used != settled {
			t.Fatalf("step %d leaves %d bytes in use, and the one before %d", step, used, settled)
		} else {
			settled = used
		}
	}
	holds(t, weights.Max(), "float32[]", 999)
	outer.Close()
	holds(t, kept.Sqrt(), "float32[]", 999)
	for _, a := range []*array.Array{lost, weights.Add(1), counting(outer, 1)} {
		if _, err := array.Values[float32](a); !errors.Is(err, kiln.ErrClosed) {
			t.Errorf("an array of a closed scope gives %v", err)
		}
	}
}

func TestCompositesLeaveNothingOpen(t *testing.T) {
	dev := privateDevice(t)
	const n = 1 << 14
	x := counting(dev, 4, n/4)
	results := []*array.Array{x.Softmax(1), x.LayerNorm(0), x.PNorm(3), x.Std(0), x.LogSumExp(), x.NanSum(), x.CumSum(1)}
	succeed(t, array.Eval(t.Context(), results...))
	for _, a := range append(results, x) {
		a.Close()
	}
	if used := bytesInUse(t, dev); used >= n {
		t.Errorf("%d bytes are in use", used)
	}
}

func TestStreamsAndGoroutinesShareArrays(t *testing.T) {
	dev := sharedDevice(t)
	shared, totals := counting(dev, 100).Add(1), array.Zeros(dev, array.Float32, 8)
	var group sync.WaitGroup
	for i := range 8 {
		stream, err := dev.NewStream()
		succeed(t, err)
		defer stream.Close()
		group.Go(func() {
			for range 10 {
				if err := totals.Index(0, i).Accumulate(shared.On(stream).Mul(i).Sum()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	holds(t, totals.Div(50500), "float32[8]", 0, 1, 2, 3, 4, 5, 6, 7)
}

func TestConcatWhileItsInputIsWritten(t *testing.T) {
	b, err := kiln.Upload(privateDevice(t), []float32{5, 5})
	succeed(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for ctx.Err() == nil && b.Fill(5) == nil {
			runtime.Gosched()
		}
	})
	pieces := slices.Repeat([]*array.Array{array.Wrap(b)}, 30)
	for range 100 {
		holds(t, array.Concat(0, pieces...).Eq(5).All(), "bool[]", 1)
	}
}

func TestSoftmaxOfPrimitivesIsOneKernel(t *testing.T) {
	a := counting(sharedDevice(t), 64, 1024)
	e := a.Sub(a.Max(1).Keep()).Exp()
	for _, p := range []*array.Array{e.Div(e.Sum(1).Keep()), a.Softmax(1), a.LogSoftmax(1), a.LayerNorm(1e-5)} {
		kernels, err := array.Explain(p)
		if succeed(t, err); len(kernels) != 1 || kernels[0].Read != 4*64*1024 || kernels[0].Written != 4*64*1024 {
			t.Errorf("the kernels are %+v", kernels)
		}
	}
}

func BenchmarkBuildSoftmax(b *testing.B) {
	dev := sharedDevice(b)
	a := counting(dev, 64, 1024)
	b.Run("method", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			a.Softmax(1).Close()
		}
	})
	b.Run("primitives", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			scope := array.NewScope(dev)
			x := a.On(scope)
			e := x.Sub(x.Max(1).Keep()).Exp()
			e.Div(e.Sum(1).Keep())
			scope.Close()
		}
	})
}
