package main

import (
	"cmp"
	"context"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/examples/wave/kernels"
)

// simulation has the memory of a film, and a graph of the work for one frame. They live as long as the device.
type simulation struct {
	dev                    *kiln.Device
	now, before, stiffness *kiln.Buffer[float32]
	frames, first          *kiln.Buffer[uint8]
	film                   *kiln.Pinned[uint8]
	graph                  *kiln.Graph
}

// newSimulation takes an even number of steps, so that each replay leaves the buffers in their roles.
func newSimulation(dev *kiln.Device, size, steps, frames int) (*simulation, error) {
	s, cells := &simulation{dev: dev}, size*size
	var errs [7]error
	s.now, errs[0] = kiln.Alloc[float32](dev, cells)
	s.before, errs[1] = kiln.Alloc[float32](dev, cells)
	s.stiffness, errs[2] = kiln.Alloc[float32](dev, cells)
	s.frames, errs[3] = kiln.Alloc[uint8](dev, frames*cells)
	s.film, errs[4] = kiln.AllocPinned[uint8](dev, frames*cells)
	s.first, errs[5] = s.frames.Slice(0, cells)
	s.graph, errs[6] = kiln.Record(dev, func(at *kiln.Stream) (err error) {
		for range steps / 2 {
			err = cmp.Or(err,
				kernels.LaunchStep(at, kiln.For(cells), s.now, s.before, s.stiffness, size),
				kernels.LaunchStep(at, kiln.For(cells), s.before, s.now, s.stiffness, size))
		}
		return cmp.Or(err, kernels.LaunchShade(at, kiln.For(cells), s.now, s.stiffness, s.first))
	})
	return s, cmp.Or(errs[:]...)
}

// run starts at rest, and returns the frames end to end.
func (s *simulation) run(ctx context.Context, heights, stiffness []float32) ([]uint8, error) {
	err := cmp.Or(s.now.Write(ctx, heights), kiln.Copy(s.before, s.now), s.stiffness.Write(ctx, stiffness))
	for start := 0; start < s.frames.Len() && err == nil; start += len(heights) {
		frame, sliceErr := s.frames.Slice(start, start+len(heights))
		err = cmp.Or(sliceErr, s.graph.Bind(s.first, frame), s.graph.Replay(s.dev))
	}
	return s.film.Values(), cmp.Or(err, kiln.Copy(s.film, s.frames), s.film.Wait(ctx))
}
