package lazy

import "slices"

// MaxRank is the most axes of a value.
const MaxRank = 64

// Layout places the elements of a view among those of its storage, which are numbered from 0. Its slices are never changed.
type Layout struct {
	Shape []int
	// Strides are in elements. They are nil where the elements follow each other, with the last axis varying fastest.
	Strides []int
	Offset  int
}

// Size counts the elements.
func (l Layout) Size() int { return product(l.Shape) }

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

// Steps returns the strides, even if they are implied.
func (l Layout) Steps() []int {
	if l.Strides != nil {
		return l.Strides
	}
	strides, next := make([]int, len(l.Shape)), 1
	for axis, size := range slices.Backward(l.Shape) {
		strides[axis], next = next, next*size
	}
	return strides
}

// Contiguous reports whether the elements follow each other.
func (l Layout) Contiguous() bool {
	next := 1
	for axis, stride := range slices.Backward(l.Strides) {
		if l.Shape[axis] != 1 && stride != next {
			return l.Size() == 0
		}
		next *= l.Shape[axis]
	}
	return true
}

// Broadcast repeats the elements to fill a shape that NumPy's rule allows.
func (l Layout) Broadcast(shape []int) Layout {
	if slices.Equal(l.Shape, shape) {
		return l
	}
	strides, next := make([]int, len(shape)), 1
	for axis, size := range slices.Backward(l.Shape) {
		if l.Strides != nil {
			next = l.Strides[axis]
		}
		if size != 1 {
			strides[axis+len(shape)-len(l.Shape)] = next
		}
		next *= size
	}
	return Layout{shape, strides, l.Offset}
}

// Reshape gives the elements, in their order, another shape of the same size. It reports whether strides can do that.
func (l Layout) Reshape(shape []int) (Layout, bool) {
	if l.Contiguous() {
		return Layout{Shape: shape, Offset: l.Offset}, true
	}
	return compose(Layout{Shape: shape}, l)
}

// extent returns the least element that a layout reaches, and one more than the greatest.
func (l Layout) extent() (first, end int) {
	if size := l.Size(); size == 0 || l.Strides == nil {
		return l.Offset, l.Offset + size
	}
	first, end = l.Offset, l.Offset+1
	for axis, stride := range l.Strides {
		first, end = first+min(stride, 0)*(l.Shape[axis]-1), end+max(stride, 0)*(l.Shape[axis]-1)
	}
	return first, end
}

// Span is the contiguous run of elements that a layout lies in.
func (l Layout) Span() Layout {
	first, end := l.extent()
	return Layout{Shape: []int{end - first}, Offset: first}
}

// repeats reports whether a layout reaches some element twice, as only broadcasting makes it do.
func (l Layout) repeats() bool {
	for axis, stride := range l.Strides {
		if stride == 0 && l.Shape[axis] > 1 {
			return true
		}
	}
	return false
}

// same reports whether two layouts of one shape reach the same elements.
func (l Layout) same(o Layout) bool {
	a, b := l.Steps(), o.Steps()
	for axis, size := range l.Shape {
		if size > 1 && a[axis] != b[axis] {
			return false
		}
	}
	return l.Offset == o.Offset
}

// coalesce drops axes of size 1, and joins the neighbours that all the lists of strides step through evenly.
func coalesce(shape []int, strides ...[]int) (sizes []int, steps [][]int) {
	steps = make([][]int, len(strides))
	for axis, size := range shape {
		if size == 1 {
			continue
		}
		last := len(sizes) - 1
		joins := last >= 0
		for i := 0; joins && i < len(strides); i++ {
			joins = steps[i][last] == strides[i][axis]*size
		}
		if joins {
			size *= sizes[last]
			sizes = sizes[:last]
		}
		for i := range steps {
			steps[i] = append(steps[i][:len(sizes)], strides[i][axis])
		}
		sizes = append(sizes, size)
	}
	return sizes, steps
}

// compose takes a view of the elements of another, numbered in their order, and returns it as a view
// of the other's storage. It fails if a step along one of its axes would sometimes carry into another.
func compose(outer, inner Layout) (Layout, bool) {
	result := Layout{outer.Shape, make([]int, len(outer.Shape)), inner.Offset}
	sizes, steps := coalesce(inner.Shape, inner.Steps())
	// The outer view starts at these places along the inner axes, and reaches from low to high.
	low, high := make([]int, len(sizes)), make([]int, len(sizes))
	digits := func(n int, visit func(axis, digit int)) {
		for axis := len(sizes) - 1; axis > 0; axis-- {
			visit(axis, n%sizes[axis])
			n /= sizes[axis]
		}
		if len(sizes) > 0 {
			visit(0, n)
		}
	}
	if inner.Size() == 0 || outer.Size() == 0 {
		return result, true
	}
	digits(outer.Offset, func(axis, digit int) {
		low[axis], high[axis] = digit, digit
		result.Offset += digit * steps[0][axis]
	})
	for i, stride := range outer.Steps() {
		if outer.Shape[i] == 1 {
			continue
		}
		digits(stride, func(axis, digit int) {
			low[axis] += min(digit, 0) * (outer.Shape[i] - 1)
			high[axis] += max(digit, 0) * (outer.Shape[i] - 1)
			result.Strides[i] += digit * steps[0][axis]
		})
	}
	for axis, size := range sizes {
		if low[axis] < 0 || high[axis] >= size {
			return result, false
		}
	}
	return result, true
}
