package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/kiln/kiln"
)

// A count is of launches, so that a figure is the time of one. In the last two, the first launch of each replay gets a new scalar.
func (b *bench) measureGraphs() {
	var works []work
	add := func(name string, length int, source func() kiln.Source, varying bool) {
		works = append(works, work{fmt.Sprintf(name, length), 20_000, only(replays(length, source, varying)), []target{faster(1/1.1, bare)}})
	}
	for _, length := range []int{10, 100, 1000} {
		add("launch in a graph of %d", length, cudaSource(""), false)
		add("launch in a graph of %d, checked Go kernel", length, goSource, false)
	}
	for _, length := range []int{10, 100} {
		add("launch in a graph of %d, new scalar", length, cudaSource(""), true)
	}
	b.measure(21, works...)
	b.measure(11, work{"launch, traced", 16_000, only(tracedLaunches), nil})
}

func replays(length int, source func() kiln.Source, varying bool) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		k, err := b.kernel(source(), "")
		x, errX := kiln.Upload(b.dev, randomFloats())
		y, errY := kiln.Upload(b.dev, randomFloats())
		if err := cmp.Or(err, errX, errY); err != nil {
			return nil, err
		}
		first, rest := kiln.NewVar(float32(0.5)), kiln.NewVar(float32(0.5))
		g, err := kiln.Record(b.dev, func(s *kiln.Stream) (err error) {
			for i := range length {
				a := first
				if i > 0 {
					a = rest
				}
				err = cmp.Or(err, k.Launch(kiln.For(x.Len()).On(s), a, x, y, x.Len()))
			}
			return err
		})
		replay := repeated(func() error {
			if varying {
				first.Set(1 - first.Get()/2)
			}
			return g.Replay(b.dev)
		})
		return func(count int) error { return replay(count / length) }, err
	}
}

// tracedLaunches waits for its own device, which has the trace write its events.
func tracedLaunches(b *bench) (action, error) {
	dev, err := kiln.Open(kiln.Named(b.dev.Info().Name), kiln.WithTrace(kiln.NewTrace(io.Discard)))
	if err != nil {
		return nil, err
	}
	list, err := (&bench{ctx: b.ctx, dev: dev}).launchers(dev.Stream())
	return func(count int) error { return cmp.Or(repeated(list[0])(count), dev.Wait(b.ctx)) }, err
}
