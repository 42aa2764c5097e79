// Package kernels solves the wave equation on a square grid, which is stored row by row.
package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

//go:generate go run github.com/kiln/kiln/cmd/kiln gen

// Step replaces the heights of the step before with those of the next.
// Stiffness is the square of the waves' speed in cells a step, and at most 1/2. It is 0 in walls, and on the border.
func Step(t gpu.Thread, now, before, stiffness []float32, size int) {
	if i := t.Index(); i >= size && i < len(now)-size {
		curvature := now[i-1] + now[i+1] + now[i-size] + now[i+size] - 4*now[i]
		before[i] = 2*now[i] - before[i] + stiffness[i]*curvature
	}
}

// Shade turns heights from -1 to 1 into the colours 1 to 255, and walls into the colour 0.
func Shade(t gpu.Thread, heights, stiffness []float32, frame []uint8) {
	if i := t.Index(); i < len(frame) {
		colour := uint8(128.5 + 127*gmath.Clip(heights[i], -1, 1))
		if stiffness[i] == 0 {
			colour = 0
		}
		frame[i] = colour
	}
}
