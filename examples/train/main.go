// Command train teaches a small neural network to tell five spirals apart.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

const classes = 5

var (
	points = flag.Int("points", 1<<16, "how many points to learn from")
	hidden = flag.Int("hidden", 0, "the width of the two hidden layers (default: as suits the device)")
	batch  = flag.Int("batch", 256, "how many points a step draws")
	epochs = flag.Int("epochs", 8, "how often to draw as many points as there are")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if min(*points, *batch, *epochs) < 1 || *hidden < 0 {
		log.Fatal("the sizes must be positive")
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, 1))
	places, targets := spirals(random, *points)
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	width := cmp.Or(*hidden, 32)
	if dev.Info().GPU {
		width = cmp.Or(*hidden, 128)
	}

	net := network{2, width, width, classes}
	x, y := array.From(dev, places, *points, 2), array.From(dev, targets, *points, classes)
	t, err := newTrainer(ctx, net, array.From(dev, net.firstWeights(random)), x, y, *batch)
	if err != nil {
		return err
	}
	for epoch := range *epochs {
		start := time.Now()
		loss, err := t.train(max(*points / *batch, 1))
		if err != nil {
			return err
		}
		fmt.Printf("epoch %d: loss %.4f, took %v\n", epoch+1, loss, time.Since(start))
	}
	accuracy, err := array.Item[float32](net.scores(t.weights, x).ArgMax(1).Eq(y.ArgMax(1)).Mean())
	if err != nil {
		return err
	}
	fmt.Printf("accuracy %.4f on %v\n", accuracy, dev)
	return nil
}

// spirals returns points in the plane, and a row for each that is 1 at its class.
func spirals(random *rand.Rand, n int) (places, targets []float32) {
	targets = make([]float32, n*classes)
	for i := range n {
		class, radius := i%classes, 0.2+1.8*random.Float64()
		sin, cos := math.Sincos(2*math.Pi/classes*float64(class) + 3*radius + 0.25*random.NormFloat64())
		places, targets[i*classes+class] = append(places, float32(radius*cos), float32(radius*sin)), 1
	}
	return places, targets
}
