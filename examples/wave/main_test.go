package main

import (
	"bytes"
	"image/gif"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kiln/kiln/examples/internal/check"
)

func simulate(t *testing.T, size, steps, frames int, heights, stiffness []float32) []uint8 {
	s, err := newSimulation(check.Device(t), size, steps, frames)
	check.OK(t, err)
	film, err := s.run(t.Context(), heights, stiffness)
	check.OK(t, err)
	return film
}

// A standing wave keeps its shape, and swings at the frequency that the wave equation gives it.
func TestAStandingWaveFollowsItsSolution(t *testing.T) {
	const size, steps, frames, speed = 65, 8, 20, 0.5
	const across, down = math.Pi / (size - 1), 2 * math.Pi / (size - 1)
	shape := func(i int) float64 { return math.Sin(across*float64(i%size)) * math.Sin(down*float64(i/size)) }
	heights, stiffness := make([]float32, size*size), make([]float32, size*size)
	for i := range heights {
		if min(i%size, i/size) > 0 && max(i%size, i/size) < size-1 {
			heights[i], stiffness[i] = float32(shape(i)), speed*speed
		}
	}
	got, want := simulate(t, size, steps, frames, heights, stiffness), make([]float64, frames*size*size)
	for i := range want {
		// The first two steps are alike, so it was at rest between them.
		time := float64((i/(size*size)+1)*steps) + 0.5
		if cell := i % (size * size); stiffness[cell] > 0 {
			want[i] = 128 + 127*shape(cell)*math.Cos(speed*math.Hypot(across, down)*time)
		}
	}
	check.Near(t, "the colours", got, want, 0.8)
}

func TestTheAnimationHasEveryFrame(t *testing.T) {
	const size, steps, frames = 50, 4, 12
	heights, stiffness := twoSlits(size)
	want, out := simulate(t, size, steps, frames, heights, stiffness), filepath.Join(t.TempDir(), "wave.gif")
	check.OK(t, run(t.Context(), out, size, frames, steps, 2))
	file, err := os.ReadFile(out)
	check.OK(t, err)
	film, err := gif.DecodeAll(bytes.NewReader(file))
	check.OK(t, err)
	var got []uint8
	for _, frame := range film.Image {
		got = append(got, frame.Pix...)
	}
	if !slices.Equal(got, want) || film.LoopCount != 0 || !slices.Equal(film.Image[frames-1].Palette, palette()) {
		t.Errorf("the file has %d frames and the loop count %d, or other colours than were computed", len(film.Image), film.LoopCount)
	}
	if err := run(t.Context(), out, size, frames, 3, 1); err == nil {
		t.Error("an odd number of steps was taken")
	}
}
