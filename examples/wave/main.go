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
	"github.com/kiln/kiln/examples/wave/kernels"
)

// simulation starts at rest on a square grid.
type simulation struct {
	size               int
	heights, stiffness []float32
	// steps is the even number of them between two frames.
	steps int
}

func main() {
	out := flag.String("out", "wave.gif", "the file to write")
	size := flag.Int("size", 0, "the side of the grid (default: as suits the device)")
	frames := flag.Int("frames", 100, "how many frames")
	steps := flag.Int("steps", 0, "the even number of steps in a frame (default: as suits the size)")
	repeat := flag.Int("repeat", 1, "how often to do the device's work, to time it")
	flag.Parse()
	log.SetFlags(0)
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

	scene, film := twoSlits(size, steps), make([]uint8, frames*size*size)
	for range max(repeat, 1) {
		start := time.Now()
		if err := scene.film(ctx, dev, film); err != nil {
			return err
		}
		fmt.Printf("%s, %d steps of %d × %[3]d, on %v took %v\n", out, frames*steps, size, dev, time.Since(start))
	}
	go dev.Close() // That takes a while too.
	return save(out, film, size)
}

func twoSlits(size, steps int) simulation {
	s := simulation{size, make([]float32, size*size), make([]float32, size*size), steps}
	for row := 1; row < size-1; row++ {
		for column := 1; column < size-1; column++ {
			x, y := (float64(column)+0.5)/float64(size), (float64(row)+0.5)/float64(size)
			if wall := math.Abs(x-0.4) < 0.01 && math.Abs(math.Abs(y-0.5)-0.08) > 0.025; !wall {
				s.heights[row*size+column] = float32(12 * math.Exp(-4000*((x-0.2)*(x-0.2)+(y-0.5)*(y-0.5))))
				s.stiffness[row*size+column] = 0.25
			}
		}
	}
	return s
}

// film fills some frames, which lie end to end. It records the work of the first, and replays that for each.
func (s simulation) film(ctx context.Context, dev *kiln.Device, frames []uint8) error {
	cells := s.size * s.size
	now, nowErr := kiln.Upload(dev, s.heights)
	defer now.Close()
	before, beforeErr := kiln.Upload(dev, s.heights)
	defer before.Close()
	stiffness, stiffnessErr := kiln.Upload(dev, s.stiffness)
	defer stiffness.Close()
	film, filmErr := kiln.AllocUninitialized[uint8](dev, len(frames))
	defer film.Close()
	first, firstErr := film.Slice(0, cells)
	if err := cmp.Or(nowErr, beforeErr, stiffnessErr, filmErr, firstErr); err != nil {
		return err
	}

	graph, err := kiln.Record(dev, func(at *kiln.Stream) error {
		for range s.steps {
			if err := kernels.LaunchStep(at, kiln.For(s.size, s.size), now, before, stiffness, s.size); err != nil {
				return err
			}
			now, before = before, now
		}
		return kernels.LaunchShade(at, kiln.For(cells), now, stiffness, first)
	})
	if err != nil {
		return err
	}
	defer graph.Close()
	for start := 0; start < len(frames); start += cells {
		frame, err := film.Slice(start, start+cells)
		if err := cmp.Or(err, graph.Bind(first, frame), graph.Replay(dev)); err != nil {
			return err
		}
	}
	return film.Read(ctx, frames)
}
