package array

import (
	"slices"

	"github.com/kiln/kiln/array/internal/lazy"
	"github.com/kiln/kiln/internal/fused"
)

// MatMul returns the matrix product, as NumPy's matmul does. The last two axes of each array are matrices, and the others
// broadcast. A vector counts as a row on the left and as a column on the right, and the result lacks that axis.
// Types are promoted. The 16-bit floats accumulate in float32, integers wrap, and bools give the Or of Ands.
func (a *Array) MatMul(b *Array) *Array {
	operands := []*Array{a, b}
	w := begin("matmul", operands...)
	if w.err == nil && (a.Rank() == 0 || b.Rank() == 0) {
		w.failf("%s: each needs an axis; Mul takes a single number", listed(operands))
	}
	if w.err != nil {
		return w.failed()
	}
	t := w.commonType(operands, false)
	left, right := asMatrices(a.value.Layout, 0), asMatrices(b.value.Layout, 1)
	shape := w.productShape(left.Shape, right.Shape, operands)
	x, y := w.cast(a.value, t), w.cast(b.value, t)
	x.Layout, y.Layout = asMatrices(x.Layout, 0), asMatrices(y.Layout, 1)
	v := w.product(x, y, shape)
	if w.err != nil {
		return w.failed()
	}
	var added axisSet
	for i, operand := range operands {
		if operand.Rank() == 1 {
			added |= 1 << (len(shape) - 2 + i)
		}
	}
	if v.Layout = (lazy.Layout{Shape: added.drop(shape)}); !w.tracing(v) {
		return w.finish(v)
	}
	x, y = w.save(x), w.save(y)
	own := [2][]int{a.value.Shape, b.value.Shape}
	return w.finishWith(v, w.record(v, func(w *work, g lazy.Value, operand int) lazy.Value {
		if g = w.reshape(g, shape); w.err != nil {
			return noGradient
		}
		if operand == 0 {
			return w.reshape(w.summedProduct(g, transposed(y), x.Shape), own[0])
		}
		return w.reshape(w.summedProduct(transposed(x), g, y.Shape), own[1])
	}, a, b))
}

// asMatrices gives a vector an axis of size 1.
func asMatrices(l lazy.Layout, axis int) lazy.Layout {
	if len(l.Shape) > 1 {
		return l
	}
	return withAxis(l, axis)
}

func withAxis(l lazy.Layout, axis int) lazy.Layout {
	return lazy.Layout{Shape: slices.Insert(slices.Clip(l.Shape), axis, 1), Strides: slices.Insert(slices.Clip(l.Steps()), axis, 0), Offset: l.Offset}
}

func transposed(v lazy.Value) lazy.Value { return swapped(v, len(v.Shape)-2, len(v.Shape)-1) }

// matrices divides a shape into the batch and the sizes of a matrix.
func matrices(shape []int) (batch []int, rows, columns int) {
	n := len(shape) - 2
	return shape[:n:n], shape[n], shape[n+1]
}

func (w *work) productShape(left, right []int, operands []*Array) []int {
	s, m, k := matrices(left)
	t, rows, n := matrices(right)
	batch, ok := broadcastShapes(s, t)
	if k != rows {
		w.failf("%s: the first has %d columns, and the second %d rows", listed(operands), k, rows)
	} else if !ok {
		w.failf("%s: the batches do not broadcast", listed(operands))
	}
	shape := append(slices.Clip(batch), m, n)
	w.fail(checkShape(shape))
	return shape
}

// summedProduct is a product whose batch is summed down to that of a shape.
func (w *work) summedProduct(x, y lazy.Value, shape []int) lazy.Value {
	s, m, _ := matrices(x.Shape)
	t, _, n := matrices(y.Shape)
	batch, _ := broadcastShapes(s, t)
	return w.sumTo(w.product(x, y, append(slices.Clip(batch), m, n)), shape)
}

// product multiplies matrices of one type. Its result, of some shape, is contiguous and is the last storage that it makes.
func (w *work) product(x, y lazy.Value, shape []int) lazy.Value {
	if w.err != nil {
		return lazy.Value{}
	}
	t, sum := typeOf(x), Int64
	if t.IsFloat() {
		sum = t.wide()
	}
	x, y = w.cast(x, sum), w.cast(y, sum)
	x.Layout, y.Layout = withAxis(x.Layout, len(x.Shape)), withAxis(y.Layout, len(y.Shape)-2)
	v := w.cast(w.reduce(lazy.Reducer{Op: fused.Sum}, w.apply(fMul, x, y), 1<<(len(shape)-1)), t)
	v.Layout = lazy.Layout{Shape: shape}
	return v
}
