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

func runtimeSets() []set {
	noFall := []target{{"of one thread's speed", cell{"launch", us}, 1}}
	sets := []set{{31, []work{
		{"launch", 16_000, only(launches), []target{{"of C++'s speed", cell{"launch", floor}, 1 / 1.3}, faster("launch", triton, 3)}},
		{"launch from 16 threads, a stream each", 16_000, only(crowd(true)), noFall},
		{"launch from 16 threads, one stream", 16_000, only(crowd(false)), noFall},
		{"launch and wait", 1000, only(launchesAndWaits), nil},
		{"allocate and free 4 MB", 10_000, only(allocations), []target{under(3e-6)}},
	}}}
	for _, size := range []struct{ bytes, count int }{{4 << 10, 1000}, {256 << 10, 300}, {4 << 20, 50}, {64 << 20, 4}, {1 << 30, 1}} {
		s := set{rounds: 7}
		for _, direction := range []string{"upload", "download"} {
			w := work{fmt.Sprintf("%s %d KiB", direction, size.bytes>>10), size.count, only(copies(size.bytes, direction == "upload")), nil}
			if size.bytes == 1<<30 {
				w.targets = []target{faster(w.name, floor, 2.5)}
			}
			s.works = append(s.works, w)
		}
		sets = append(sets, s)
	}
	return sets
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
	if count := testing.AllocsPerRun(1000, func() { err = cmp.Or(err, list[0]()) }); count > 0 {
		return nil, fmt.Errorf("a launch makes %v allocations", count)
	}
	return repeated(list[0]), err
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

func copies(size int, up bool) func(b *bench) (action, error) {
	return func(b *bench) (action, error) {
		src, dst := make([]byte, size), make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src) // It never fails.
		buffer, err := kiln.Upload(b.dev, src)
		if err == nil {
			err = buffer.Read(b.ctx, dst)
		}
		if err == nil && !bytes.Equal(src, dst) {
			err = errors.New("the bytes came back changed")
		}
		if up {
			return repeated(func() error { return cmp.Or(buffer.Write(b.ctx, src), b.dev.Stream().Wait(b.ctx)) }), err
		}
		return repeated(func() error { return buffer.Read(b.ctx, dst) }), err
	}
}
