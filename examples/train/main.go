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

const inputs, classes = 2, 5

var (
	points = flag.Int("points", 1<<16, "how many points to learn from")
	hidden = flag.Int("hidden", 0, "the width of the two hidden layers (default: as suits the device)")
	batch  = flag.Int("batch", 256, "how many points a step draws")
	epochs = flag.Int("epochs", 8, "how often to draw as many points as there are")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("%s is not a flag; -h lists them", flag.Arg(0))
	}
	if min(*points, *batch, *epochs) < 1 || *hidden < 0 {
		log.Fatal("the sizes must be positive")
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, 1))
	rows := spirals(random, *points)
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	width := cmp.Or(*hidden, 32)
	if dev.Info().GPU {
		width = cmp.Or(*hidden, 128)
	}

	weights, data := newNetwork(dev, random, inputs, width, width, classes), array.From(dev, rows, *points, inputs+classes)
	t, err := newTrainer(ctx, weights, data, *batch)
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
	scores, targets := forward(weights, data)
	accuracy, err := array.Item[float32](scores.ArgMax(1).Eq(targets.ArgMax(1)).Mean())
	if err != nil {
		return err
	}
	fmt.Printf("accuracy %.4f on %v\n", accuracy, dev)
	return nil
}

// spirals returns a row for each point: its place in the plane, and then targets, which are 1 at its class.
func spirals(random *rand.Rand, n int) (rows []float32) {
	for i := range n {
		class, radius := i%classes, 0.2+1.8*random.Float64()
		sin, cos := math.Sincos(2*math.Pi/classes*float64(class) + 3*radius + 0.25*random.NormFloat64())
		row := [inputs + classes]float32{float32(radius * cos), float32(radius * sin)}
		row[inputs+class] = 1
		rows = append(rows, row[:]...)
	}
	return rows
}
