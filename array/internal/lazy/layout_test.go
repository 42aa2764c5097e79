package lazy

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// elements lists where each of a layout's is.
func elements(l Layout) []int {
	list := []int{l.Offset}
	for axis, stride := range l.Steps() {
		var longer []int
		for _, at := range list {
			for i := range l.Shape[axis] {
				longer = append(longer, at+i*stride)
			}
		}
		list = longer
	}
	return list
}

// randomView factors a size into axes, and then slices, reverses, repeats and permutes them.
func randomView(random *rand.Rand, size int) Layout {
	var l Layout
	for size > 1 {
		if factor := 2 + random.IntN(size-1); size%factor == 0 {
			l.Shape, size = append(l.Shape, factor), size/factor
		}
	}
	l.Strides = l.Steps()
	for axis, n := range l.Shape {
		switch random.IntN(8) {
		case 0:
			l.Offset, l.Shape[axis] = l.Offset+l.Strides[axis], n-1
		case 1:
			l.Offset, l.Strides[axis] = l.Offset+(n-1)*l.Strides[axis], -l.Strides[axis]
		case 2:
			l.Strides[axis] = 0
		case 3:
			l.Shape[axis], l.Strides[axis] = (n+1)/2, 2*l.Strides[axis]
		}
	}
	if random.IntN(2) == 0 {
		random.Shuffle(len(l.Shape), func(i, j int) {
			l.Shape[i], l.Shape[j], l.Strides[i], l.Strides[j] = l.Shape[j], l.Shape[i], l.Strides[j], l.Strides[i]
		})
	}
	return l
}

func TestComposeAgreesWithIndexing(t *testing.T) {
	const tries = 20_000
	random, composed := rand.New(rand.NewPCG(1, 2)), 0
	for range tries {
		inner := randomView(random, []int{24, 60, 72, 210}[random.IntN(4)])
		outer := randomView(random, inner.Size())
		both, ok := compose(outer, inner)
		if !ok {
			continue
		}
		composed++
		want, places := elements(outer), elements(inner)
		for i, at := range want {
			want[i] = places[at]
		}
		if got := elements(both); !slices.Equal(got, want) {
			t.Fatalf("%v of %v is %v, which reaches %v, want %v", outer, inner, both, got, want)
		}
	}
	if composed < tries/3 {
		t.Errorf("only %d of %d views could be composed", composed, tries)
	}
}
