// Package kernels filters grey pictures, which are stored row by row. Each kernel has a thread for each pixel of its result.
package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

//go:generate go run github.com/kiln/kiln/cmd/kiln gen

// Size is that of a picture, which has under 2³¹ pixels. An int would cost a GPU twice the instructions.
type Size struct{ Width, Height int32 }

// at is the index of the pixel nearest to a point.
func (s Size) at(x, y int32) int32 {
	return gmath.Clip(y, 0, s.Height-1)*s.Width + gmath.Clip(x, 0, s.Width-1)
}

// tent is the weights, along one axis, of the old pixels that make a new one. Those from first up to end count.
type tent struct {
	first, end    int32
	centre, slope float32
}

// newTent widens the tent where the picture shrinks, so that every pixel counts.
func newTent(i, from, to int32) tent {
	scale := float32(from) / float32(to)
	centre, radius := (float32(i)+0.5)*scale-0.5, max(scale, 1)
	return tent{max(int32(centre-radius+1), 0), min(int32(centre+radius+1), from), centre, 1 / radius}
}

func (t tent) weight(i int32) float32 { return max(1-gmath.Abs(float32(i)-t.centre)*t.slope, 0) }

// Resize interpolates linearly, without aliasing.
func Resize(t gpu.Thread, in []uint8, from Size, out []float32, to Size) {
	x, y := int32(t.Index()), int32(t.IndexY())
	if x >= to.Width || y >= to.Height {
		return
	}
	across, down := newTent(x, from.Width, to.Width), newTent(y, from.Height, to.Height)
	var sum, weights float32
	for j := down.first; j < down.end; j++ {
		for i := across.first; i < across.end; i++ {
			weight := across.weight(i) * down.weight(j)
			sum += weight * float32(in[j*from.Width+i])
			weights += weight
		}
	}
	out[y*to.Width+x] = sum / weights
}

// Blur takes weighted sums along the direction (dx, dy). The weights are odd in number.
func Blur(t gpu.Thread, in, out []float32, size Size, weights []float32, dx, dy int32) {
	x, y := int32(t.Index()), int32(t.IndexY())
	if x >= size.Width || y >= size.Height {
		return
	}
	var sum float32
	for i, weight := range weights {
		offset := int32(i - len(weights)/2)
		sum += weight * in[size.at(x+offset*dx, y+offset*dy)]
	}
	out[y*size.Width+x] = sum
}

// Sobel gives the length of the gradient, by Sobel's operator, up to 255.
func Sobel(t gpu.Thread, in []float32, out []uint8, size Size) {
	x, y := int32(t.Index()), int32(t.IndexY())
	if x >= size.Width || y >= size.Height {
		return
	}
	p := func(dx, dy int32) float32 { return in[size.at(x+dx, y+dy)] }
	across := p(1, -1) - p(-1, -1) + 2*(p(1, 0)-p(-1, 0)) + p(1, 1) - p(-1, 1)
	down := p(-1, 1) - p(-1, -1) + 2*(p(0, 1)-p(0, -1)) + p(1, 1) - p(1, -1)
	out[y*size.Width+x] = uint8(min(gmath.Sqrt(across*across+down*down)+0.5, 255))
}
