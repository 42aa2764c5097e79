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

// A standing wave keeps its shape, and swings at the frequency that the wave equation gives it.
func TestAStandingWaveFollowsItsSolution(t *testing.T) {
	const size, steps, frames, speed = 65, 8, 20, 0.5
	const across, down = math.Pi / (size - 1), 2 * math.Pi / (size - 1)
	shape := func(i int) float64 { return math.Sin(across*float64(i%size)) * math.Sin(down*float64(i/size)) }
	s := simulation{size, make([]float32, size*size), slices.Repeat([]float32{speed * speed}, size*size), steps}
	for i := range s.heights {
		s.heights[i] = float32(shape(i))
	}
	got, want := make([]uint8, frames*size*size), make([]float64, frames*size*size)
	check.OK(t, s.film(t.Context(), check.Device(t), got))
	for i := range want {
		// The first two steps are alike, so it was at rest between them.
		time := float64((i/(size*size)+1)*steps) + 0.5
		want[i] = 128 + 127*shape(i%(size*size))*math.Cos(speed*math.Hypot(across, down)*time)
	}
	check.Near(t, "the colours", got, want, 0.8)
}

func TestTheAnimationHasEveryFrame(t *testing.T) {
	const size, steps, frames = 50, 4, 12
	want, out := make([]uint8, frames*size*size), filepath.Join(t.TempDir(), "wave.gif")
	check.OK(t, twoSlits(size, steps).film(t.Context(), check.Device(t), want))
	check.OK(t, run(t.Context(), out, size, frames, steps, 1))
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
