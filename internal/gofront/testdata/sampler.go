package k

import (
	"iter"
	"math"

	"github.com/kiln/kiln/gpu"
)

const (
	Tile = 8 << iota
	Wide
)

type vector[T ~float32] struct {
	x, y T
	tail [Wide]T
}

func (v *vector[T]) scale(by T) { v.x, v.y = v.x*by, v.y*by }

var weights = [...]float32{1, 2, 3}

func evens(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i += 2 {
		}
	}
}

//kiln:block Tile, 2
func Sampler(t gpu.Thread, v vector[float32], x []float32) {
	tile := gpu.Shared[[Tile]float32](t)
	var total float32
	add := func(y float32) { total += y }
rows:
	for i := range evens(len(x)) {
		switch y := x[i]; {
		case y < 0:
			continue rows
		case y > 9:
			goto done
		default:
			add(y * weights[i%3])
		}
	}
	v.scale(total)
done:
	tile[t.Index()] = float32(math.Sqrt(float64(v.x)))
	gpu.Printf("%v\n", tile[0])
}
