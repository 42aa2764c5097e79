package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/kiln/kiln"
)

// copySize is in KiB, and has the count of a round.
type copySize struct{ kib, count int }

func (b *bench) copySizes() []copySize {
	all := []copySize{{4, 1000}, {256, 300}, {4 << 10, 50}, {64 << 10, 4}, {1 << 20, 1}}
	if !b.Info.GPU {
		all = all[:4]
	}
	for i := range all {
		all[i].kib = b.size(all[i].kib, 1)
	}
	return all
}

// copySuite moves bytes between the device and ordinary memory, and waits.
func copySuite(b *bench) error {
	b.besideCUDA()
	sycl := newSYCLPeer(b)
	for _, size := range b.copySizes() {
		var targets []target
		if size.count == 1 {
			targets = []target{faster(2.5, bare)}
		}
		b.measure(7,
			work{fmt.Sprintf("upload %d KiB", size.kib), size.count, copies(size.kib<<10, true, sycl), targets},
			work{fmt.Sprintf("download %d KiB", size.kib), size.count, copies(size.kib<<10, false, sycl), targets})
	}
	return nil
}

func copies(size int, up bool, sycl syclPeer) preparation {
	return func(b *bench) ([]entrant, error) {
		src, dst := make([]byte, size), make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src) // It never fails.
		buffer, err := kiln.Upload(b.dev, src)
		if err == nil {
			err = buffer.Read(b.ctx, dst)
		}
		if err == nil && !bytes.Equal(src, dst) {
			err = errors.New("the bytes came back changed")
		}
		step, places := func() error { return buffer.Read(b.ctx, dst) }, []any{dst, buffer}
		if up {
			step, places = func() error { return cmp.Or(buffer.Write(b.ctx, src), b.dev.Stream().Wait(b.ctx)) }, []any{buffer, src}
		}
		ours := b.timed(us, repeated(step))
		switch {
		case err == nil && b.kind() == "sycl":
			theirs, err := sycl.action(b, "Copies", append(places, uintptr(size))...)
			return []entrant{ours, b.timed(byHand, theirs)}, err
		case b.kind() == "cpu":
			return []entrant{ours, stopwatch(goLoop, repeated(func() error { copy(dst, src); return nil }))}, err
		}
		return []entrant{ours}, err
	}
}
