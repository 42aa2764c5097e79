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

// copySuite moves bytes between the device and ordinary memory, and waits. Where the device is the host, the peer is Go's copy.
func copySuite(b *bench) error {
	b.besideCUDA()
	for _, size := range b.copySizes() {
		var targets []target
		if size.count == 1 {
			targets = []target{faster(2.5, bare)}
		}
		b.measure(7,
			work{fmt.Sprintf("upload %d KiB", size.kib), size.count, copies(size.kib<<10, true), targets},
			work{fmt.Sprintf("download %d KiB", size.kib), size.count, copies(size.kib<<10, false), targets})
	}
	return nil
}

func copies(size int, up bool) preparation {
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
		step := func() error { return buffer.Read(b.ctx, dst) }
		if up {
			step = func() error { return cmp.Or(buffer.Write(b.ctx, src), b.dev.Stream().Wait(b.ctx)) }
		}
		entrants := []entrant{b.timed(us, repeated(step))}
		if !b.Info.GPU {
			entrants = append(entrants, stopwatch(goLoop, repeated(func() error { copy(dst, src); return nil })))
		}
		return entrants, err
	}
}
