package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln/examples/internal/check"
	"github.com/kiln/kiln/examples/montecarlo/kernels"
	"github.com/kiln/kiln/gpu"
)

// reference follows paths in float64, by multiplying prices.
func reference(o option, paths int, normals func(path int) func() float64) (arithmetic, geometric estimate) {
	var sums, squares [2]float64
	step, n := o.years/kernels.Dates, float64(paths)
	for path := range paths {
		normal, price, sum, product := normals(path), o.spot, 0.0, 1.0
		for range kernels.Dates {
			price *= math.Exp(o.rate*step + o.volatility*math.Sqrt(step)*normal() - o.volatility*o.volatility*step/2)
			sum, product = sum+price, product*price/o.spot
		}
		for i, mean := range []float64{sum / kernels.Dates, o.spot * math.Pow(product, 1.0/kernels.Dates)} {
			value := math.Max(mean-o.strike, 0) * math.Exp(-o.rate*o.years)
			sums[i], squares[i] = sums[i]+value, squares[i]+value*value
		}
	}
	of := func(i int) estimate {
		return estimate{sums[i] / n, math.Sqrt((squares[i] - sums[i]*sums[i]/n) / (n - 1) / n)}
	}
	return of(0), of(1)
}

func TestPricesAreThoseOfPlainGoOnTheSamePaths(t *testing.T) {
	const paths, seed = 777, 5
	o := option{spot: 90, strike: 85, rate: 0.03, volatility: 0.4, years: 2}
	a, g, err := o.simulate(check.Device(t), paths, seed)
	check.OK(t, err)
	wantA, wantG := reference(o, paths, func(path int) func() float64 {
		random := gpu.NewRand(seed, path)
		return func() float64 { return float64(random.NormFloat32()) }
	})
	check.Near(t, "prices and errors", []float64{a.price, a.error, g.price, g.error},
		[]float64{wantA.price, wantA.error, wantG.price, wantG.error}, 2e-4)
}

func TestPricesAgreeWithTheClosedForm(t *testing.T) {
	dev, random := check.Device(t), rand.New(rand.NewPCG(1, 2))
	for seed, o := range []option{
		{spot: 100, strike: 100, rate: 0.05, volatility: 0.2, years: 1},
		// These payoffs hardly vary, so that an error of one date would show.
		{spot: 100, strike: 50, rate: 0.2, volatility: 0.001, years: 3},
	} {
		_, g, err := o.simulate(dev, 8000, uint64(seed))
		check.OK(t, err)
		check.Near(t, "the device's price", []float64{g.price}, []float64{o.closedForm()}, 4*g.error)
		_, g = reference(o, 4000, func(int) func() float64 { return random.NormFloat64 })
		check.Near(t, "plain Go's price", []float64{g.price}, []float64{o.closedForm()}, 4*g.error)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	dev := check.Device(t)
	for _, o := range []option{{1, 1, 0, -1, 1}, {1, 1, 0, 1, 0}, {math.NaN(), 1, 0, 1, 1}, {1, 1, math.NaN(), 1, 1}, {1, math.Inf(1), 0, 1, 1}} {
		if _, _, err := o.simulate(dev, 100, 1); err == nil {
			t.Errorf("%+v was priced", o)
		}
	}
}
