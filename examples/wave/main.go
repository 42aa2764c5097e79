// Command wave sends a ripple through two slits, and writes it as an animated GIF.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/kiln/kiln"
)

func main() {
	out := flag.String("out", "wave.gif", "the file to write")
	size := flag.Int("size", 0, "the side of the grid (default: as suits the device)")
	frames := flag.Int("frames", 100, "how many frames")
	steps := flag.Int("steps", 0, "the even number of steps in a frame (default: as suits the size)")
	repeat := flag.Int("repeat", 1, "how often to do the device's work, to time it")
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("%s is not a flag; -h lists them", flag.Arg(0))
	}
	if err := run(context.Background(), *out, *size, *frames, *steps, *repeat); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out string, size, frames, steps, repeat int) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if dev.Info().GPU {
		size = cmp.Or(size, 512)
	}
	size = cmp.Or(size, 256)
	steps = cmp.Or(steps, 2*max(1, size/50))
	if size < 3 || size > 1<<14 || frames < 1 || frames > 1<<32/(size*size) || steps < 2 || steps > 1<<16 || steps%2 != 0 {
		return errors.New("the size must be from 3 to 16384, the steps even and from 2 to 65536, and the frames at least one and at most 4 GiB")
	}

	heights, stiffness := twoSlits(size)
	s, err := newSimulation(dev, size, steps, frames)
	if err != nil {
		return err
	}
	var film []uint8
	for range max(repeat, 1) {
		start := time.Now()
		if film, err = s.run(ctx, heights, stiffness); err != nil {
			return err
		}
		fmt.Printf("%s, %d steps of %d × %[3]d, on %v took %v\n", out, frames*steps, size, dev, time.Since(start))
	}
	go dev.Close() // That takes a while too, and pinned values outlive it.
	return save(out, film, size)
}

func twoSlits(size int) (heights, stiffness []float32) {
	heights, stiffness = make([]float32, size*size), make([]float32, size*size)
	for row := 1; row < size-1; row++ {
		for column := 1; column < size-1; column++ {
			x, y := (float64(column)+0.5)/float64(size), (float64(row)+0.5)/float64(size)
			if wall := math.Abs(x-0.4) < 0.01 && math.Abs(math.Abs(y-0.5)-0.08) > 0.025; !wall {
				heights[row*size+column] = float32(12 * math.Exp(-4000*((x-0.2)*(x-0.2)+(y-0.5)*(y-0.5))))
				stiffness[row*size+column] = 0.25
			}
		}
	}
	return heights, stiffness
}
