package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

func launchSuite(b *bench) error {
	if b.kind() == "sycl" {
		b.measure(101, work{"launch of a tiny kernel", 500, newSYCLPeer(b).launches, []target{addsUnder(1e-6)}})
		return nil
	}
	b.besideCUDA()
	noFall := []target{fasterThan(cell{"launch", us}, 1, "one thread")}
	b.measure(31,
		work{"launch", 16_000, only(launches), []target{faster(1/1.3, bare), faster(3, triton)}},
		work{"launch from 16 threads, a stream each", 16_000, only(crowd(true)), noFall},
		work{"launch from 16 threads, one stream", 16_000, only(crowd(false)), noFall},
		work{"launch and wait", 1000, only(launchesAndWaits), nil},
		work{"allocate and free 4 MB", 10_000, only(allocations), []target{under(3e-6)}})
	if b.kind() == "cpu" {
		b.measure(21,
			work{"launch and wait, a tiny Go kernel", 5000, only(tinyLaunches(goOnCPU)), []target{under(3e-6)}},
			work{"launch and wait, a tiny CUDA C++ kernel", 5000, only(tinyLaunches(cudaOnCPU, tiny)), []target{under(3e-6)}})
	}
	b.measureGraphs()
	b.measureTyped()
	return nil
}

func randomFloats() []float32 {
	values := make([]float32, 256)
	for i := range values {
		values[i] = -rand.Float32()
	}
	return values
}

// launchers returns, for each stream, a function that launches one small kernel on buffers of its own.
func (b *bench) launchers(streams ...*kiln.Stream) (list []func() error, err error) {
	k, err := b.kernel(cudaSource("")(), "")
	if err != nil {
		return nil, err
	}
	for _, stream := range streams {
		x, errX := kiln.Upload(stream, randomFloats())
		y, errY := kiln.Upload(stream, randomFloats())
		if err := cmp.Or(errX, errY); err != nil {
			return nil, err
		}
		a, n := rand.Float32(), x.Len()
		list = append(list, func() error { return k.Launch(kiln.For(n).On(stream), a, x, y, n) })
	}
	return list, nil
}

func launches(b *bench) (action, error) {
	list, err := b.launchers(b.dev.Stream())
	if err != nil {
		return nil, err
	}
	return repeated(list[0]), b.allocatesNothing(b.dev.Stream(), list[0])
}

// allocatesNothing makes two passes. In the first, the CPU's queue grows to hold the launches that are ahead of it.
func (b *bench) allocatesNothing(stream *kiln.Stream, launch func() error) (err error) {
	var count float64
	for range 2 {
		count = testing.AllocsPerRun(1000, func() { err = cmp.Or(err, launch()) })
		err = cmp.Or(err, stream.Wait(b.ctx))
	}
	if err == nil && count > 0 {
		err = fmt.Errorf("a launch makes %v allocations", count)
	}
	return err
}

func launchesAndWaits(b *bench) (action, error) {
	list, err := b.launchers(b.dev.Stream())
	return repeated(func() error { return cmp.Or(list[0](), b.dev.Stream().Wait(b.ctx)) }), err
}

func crowd(ownStreams bool) func(b *bench) (action, error) {
	return func(b *bench) (_ action, err error) {
		streams := make([]*kiln.Stream, 16)
		for i := range streams {
			if streams[i] = b.dev.Stream(); ownStreams && err == nil {
				streams[i], err = b.dev.NewStream()
			}
		}
		if err != nil {
			return nil, err
		}
		list, err := b.launchers(streams...)
		return func(count int) error {
			var group errgroup.Group
			for _, launch := range list {
				group.Go(func() error { return repeated(launch)(count / len(list)) })
			}
			return cmp.Or(group.Wait(), b.dev.Wait(b.ctx))
		}, err
	}
}

func allocations(b *bench) (action, error) {
	return repeated(func() error {
		buffer, err := kiln.AllocUninitialized[byte](b.dev, 4<<20)
		return cmp.Or(err, buffer.Close())
	}), nil
}

const tiny = 256

func tinyLaunches(source kiln.Source, more ...any) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		in, ones := &inputs{dev: b.dev}, slices.Repeat([]float32{1}, tiny)
		args := append([]any{2, upload(in, ones), upload(in, ones)}, more...)
		do, results, err := b.kernelAction(source, "Saxpy", launch{shape: kiln.For(tiny), results: tiny}, args)
		return repeated(func() error { return cmp.Or(do(1), b.dev.Stream().Wait(b.ctx)) }),
			cmp.Or(in.err, err, agree(results, slices.Repeat([]float32{3}, tiny), goLoop, 1e-7))
	}
}
