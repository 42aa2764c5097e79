package main

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/bench/kernels"
)

// parallel hands out chunks of a range to a goroutine for each core, as each becomes free.
func parallel(n, chunk int, body func(start, end int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() {
			for {
				start := int(next.Add(int64(chunk))) - chunk
				if start >= n {
					return
				}
				body(start, min(start+chunk, n))
			}
		})
	}
	group.Wait()
}

// The rest are the kernels of the same names, as plain Go with package math. They are no
// function literals, in which the compiler may leave math.Sqrt a call.

func gravity(out []float32, bodies []kernels.Body, start, end int) {
	for i := start; i < end; i++ {
		self := bodies[i]
		var ax, ay, az float32
		for _, other := range bodies {
			dx, dy, dz := other.X-self.X, other.Y-self.Y, other.Z-self.Z
			inverse := 1 / float32(math.Sqrt(float64(dx*dx+dy*dy+dz*dz+0.01)))
			pull := other.M * inverse * inverse * inverse
			ax, ay, az = ax+dx*pull, ay+dy*pull, az+dz*pull
		}
		out[3*i], out[3*i+1], out[3*i+2] = ax, ay, az
	}
}

func normal(x float64) float64 { return 0.5 * math.Erfc(-0.70710678*x) }

func blackScholes(out, prices, strikes, years []float32, rate, volatility float64, start, end int) {
	for i := start; i < end; i++ {
		price, strike, time := float64(prices[i]), float64(strikes[i]), float64(years[i])
		spread := volatility * math.Sqrt(time)
		d := (math.Log(price/strike) + (rate+0.5*volatility*volatility)*time) / spread
		out[i] = float32(price*normal(d) - strike*math.Exp(-rate*time)*normal(d-spread))
	}
}

func mandelbrot(out []float32, n, limit, row int) {
	for column := range n {
		cx, cy := 3*float32(column)/float32(n)-2, 3*float32(row)/float32(n)-1.5
		var x, y float32
		steps := 0
		for ; steps < limit && x*x+y*y <= 4; steps++ {
			x, y = x*x-y*y+cx, 2*x*y+cy
		}
		out[row*n+column] = float32(steps)
	}
}
