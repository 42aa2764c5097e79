package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

// launcher returns a function that launches the small kernel on buffers of its own.
func (b *bench) launcher(k *kiln.Kernel, stream *kiln.Stream) (func() error, error) {
	x, errX := kiln.Upload(stream, randomFloats())
	y, errY := kiln.Upload(stream, randomFloats())
	a, n := rand.Float32(), x.Len()
	return func() error { return k.Launch(kiln.For(n).On(stream), a, x, y, n) }, cmp.Or(errX, errY)
}

func randomFloats() []float32 {
	values := make([]float32, 256)
	for i := range values {
		values[i] = -rand.Float32()
	}
	return values
}

func timeLaunches(b *bench) error {
	const batch, goroutines = 16_000, 16
	k, err := b.kernel(b.dev, kiln.Text("k.cu", source("")))
	if err != nil {
		return err
	}
	launch, err := b.launcher(k, b.dev.Stream())
	if err != nil {
		return err
	}
	wait := func() error { return b.dev.Stream().Wait(b.ctx) }
	err = errors.Join(
		b.record("launch", 9, batch, func() error { return cmp.Or(repeat(batch, launch), wait()) }),
		b.record("launch and wait", 2001, 1, func() error { return cmp.Or(launch(), wait()) }))
	b.results[cell{allocations, us}] = testing.AllocsPerRun(1000, func() { err = cmp.Or(err, launch()) })

	for work, newStream := range map[string]func() (*kiln.Stream, error){
		"launch from 16 threads, one stream":    func() (*kiln.Stream, error) { return b.dev.Stream(), nil },
		"launch from 16 threads, a stream each": func() (*kiln.Stream, error) { return b.dev.NewStream() },
	} {
		var launches []func() error
		for range goroutines {
			stream, err := newStream()
			if err != nil {
				return err
			}
			launch, err := b.launcher(k, stream)
			if err != nil {
				return err
			}
			launches = append(launches, launch)
		}
		err = errors.Join(err, b.record(work, 9, batch, func() error {
			var group errgroup.Group
			for _, launch := range launches {
				group.Go(func() error { return repeat(batch/goroutines, launch) })
			}
			return cmp.Or(group.Wait(), b.dev.Wait(b.ctx))
		}))
	}
	return err
}

// copySizes are the peers' too.
var copySizes = []struct {
	name         string
	bytes, times int
}{{"4 KiB", 4 << 10, 1001}, {"256 KiB", 256 << 10, 301}, {"4 MiB", 4 << 20, 101}, {"64 MiB", 64 << 20, 21}, {"1 GiB", 1 << 30, 7}}

func timeCopies(b *bench) error {
	for _, size := range copySizes {
		src, dst := make([]byte, size.bytes), make([]byte, size.bytes)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src) // It never fails.
		buffer, err := kiln.AllocUninitialized[byte](b.dev, size.bytes)
		if err != nil {
			return err
		}
		err = errors.Join(
			b.record("upload "+size.name, size.times, 1, func() error { return cmp.Or(buffer.Write(b.ctx, src), b.dev.Stream().Wait(b.ctx)) }),
			b.record("download "+size.name, size.times, 1, func() error { return buffer.Read(b.ctx, dst) }),
			buffer.Close())
		if err == nil && !bytes.Equal(src, dst) {
			err = fmt.Errorf("%s came back changed", size.name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func timeAllocs(b *bench) error {
	const batch = 10_000
	return b.record("allocate and free 4 MB", 9, batch, func() error {
		return cmp.Or(repeat(batch, func() error {
			buffer, err := kiln.AllocUninitialized[byte](b.dev, 4<<20)
			return cmp.Or(err, buffer.Close())
		}), b.dev.Stream().Wait(b.ctx))
	})
}
