// Command montecarlo prices two Asian calls by simulation, and checks one against its closed form.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/examples/montecarlo/kernels"
)

// option is a call on the mean price of a share, over evenly spaced dates.
type option struct{ spot, strike, rate, volatility, years float64 }

// estimate is a price and its standard error.
type estimate struct{ price, error float64 }

func main() {
	var o option
	flag.Float64Var(&o.spot, "spot", 100, "today's price")
	flag.Float64Var(&o.strike, "strike", 100, "the strike")
	flag.Float64Var(&o.rate, "rate", 0.05, "the yearly interest rate")
	flag.Float64Var(&o.volatility, "volatility", 0.2, "the yearly volatility")
	flag.Float64Var(&o.years, "years", 1, "the time to expiry")
	paths := flag.Int("paths", 0, "how many paths to follow (default: as suits the device)")
	seed := flag.Uint64("seed", 1, "the seed")
	repeat := flag.Int("repeat", 1, "how often to do the work, to time it")
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("%s is not a flag; -h lists them", flag.Arg(0))
	}
	if err := run(o, *paths, *seed, *repeat); err != nil {
		log.Fatal(err)
	}
}

func run(o option, paths int, seed uint64, repeat int) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if dev.Info().GPU {
		paths = cmp.Or(paths, 1<<24)
	}
	paths = cmp.Or(paths, 1<<16)

	var arithmetic, geometric estimate
	for range max(repeat, 1) {
		start := time.Now()
		if arithmetic, geometric, err = o.simulate(dev, paths, seed); err != nil {
			return err
		}
		fmt.Printf("%d paths on %v took %v\n", paths, dev, time.Since(start))
	}
	fmt.Printf("arithmetic %.5f ± %.5f\n", arithmetic.price, arithmetic.error)
	fmt.Printf("geometric %.5f ± %.5f; its closed form gives %.5f\n", geometric.price, geometric.error, o.closedForm())
	return nil
}

// simulate prices the calls on the arithmetic and on the geometric mean.
func (o option) simulate(dev *kiln.Device, paths int, seed uint64) (arithmetic, geometric estimate, err error) {
	if !(min(o.spot, o.strike, o.volatility, o.years) > 0 && o.spot+o.strike+o.volatility+o.years+math.Abs(o.rate) < math.MaxFloat32) || paths < 2 {
		return arithmetic, geometric, errors.New("the terms must be finite and, but for the rate, positive; and the paths at least 2")
	}
	step := o.years / kernels.Dates
	walk := kernels.Walk{
		Spot:      float32(o.spot),
		Mean:      float32((o.rate - o.volatility*o.volatility/2) * step),
		Deviation: float32(o.volatility * math.Sqrt(step)),
	}
	onDevice, err := kiln.Alloc[kernels.Sums](dev, 2)
	if err != nil {
		return arithmetic, geometric, err
	}
	defer onDevice.Close()
	if err := kernels.LaunchAsian(dev, kiln.For(paths), walk, float32(o.strike), seed, paths, onDevice); err != nil {
		return arithmetic, geometric, err
	}
	sums, err := onDevice.Download()
	if err != nil {
		return arithmetic, geometric, err
	}
	return o.discount(sums[0], float64(paths)), o.discount(sums[1], float64(paths)), nil
}

func (o option) discount(s kernels.Sums, paths float64) estimate {
	mean, factor := s.Payoff/paths, math.Exp(-o.rate*o.years)
	return estimate{factor * mean, factor * math.Sqrt(max(s.Square/paths-mean*mean, 0)/(paths-1))}
}

// closedForm prices the call on the geometric mean, whose logarithm is normal.
func (o option) closedForm() float64 {
	const n = float64(kernels.Dates)
	mean := math.Log(o.spot) + (o.rate-o.volatility*o.volatility/2)*o.years*(n+1)/(2*n)
	deviation := o.volatility * math.Sqrt(o.years*(n+1)*(2*n+1)/(6*n*n))
	below := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	d := (mean - math.Log(o.strike)) / deviation
	return math.Exp(-o.rate*o.years) * (math.Exp(mean+deviation*deviation/2)*below(d+deviation) - o.strike*below(d))
}
