// Package kernels follows the paths of a share's price.
package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

//go:generate go run github.com/kiln/kiln/cmd/kiln gen

// Dates is how many prices an option averages. It is a multiple of four.
const Dates = 252

// Walk is a geometric Brownian motion. From one date to the next, the logarithm of the price moves by a normal number.
type Walk struct{ Spot, Mean, Deviation float32 }

// Sums holds the sum of some payoffs, and that of their squares.
type Sums struct{ Payoff, Square float64 }

// Asian adds up what two calls pay on some paths: that on a path's arithmetic mean in sums[0],
// and that on its geometric mean in sums[1].
func Asian(t gpu.Thread, walk Walk, strike float32, seed uint64, paths int, sums []Sums) {
	random := gpu.NewRand(seed, t.Index())
	var x, prices, logs float32
	for range Dates / 4 {
		for _, z := range random.NormFloat32x4() {
			x += walk.Mean + walk.Deviation*z
			prices += gmath.Exp(x)
			logs += x
		}
	}
	for i, mean := range [...]float32{prices / Dates, gmath.Exp(logs / Dates)} {
		var payoff float32
		if t.Index() < paths {
			payoff = max(walk.Spot*mean-strike, 0)
		}
		if sum, square := gpu.BlockSum(t, payoff), gpu.BlockSum(t, payoff*payoff); t.Rank() == 0 {
			gpu.AtomicAdd(&sums[i].Payoff, float64(sum))
			gpu.AtomicAdd(&sums[i].Square, float64(square))
		}
	}
}
