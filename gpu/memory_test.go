package gpu_test

import (
	"testing"

	"github.com/kiln/kiln/gpu"
)

var kept []float32

func TestReinterpretGivesWholeElements(t *testing.T) {
	for n := range 10 {
		kept = make([]float32, n) // On the heap, where -race checks conversions of pointers.
		vectors := gpu.Reinterpret[[4]float32](kept)
		if len(vectors) != n/4 || cap(vectors) != n/4 {
			t.Fatalf("%d floats give %d vectors, with room for %d", n, len(vectors), cap(vectors))
		}
		for i := range vectors {
			vectors[i][3] = 1
			if kept[4*i+3] != 1 {
				t.Errorf("vector %d of %d floats is not in their memory", i, n)
			}
		}
	}
}
