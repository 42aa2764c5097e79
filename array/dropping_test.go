package array_test

import (
	"runtime/debug"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

// Each has two arrays in use, and there is room for five. Some allocate buffers instead.
func TestGoroutinesThatDropArraysAllFindRoom(t *testing.T) {
	const goroutines, n = 8, 64
	dev, err := kiln.Open(kiln.Named("interp"), kiln.WithMemoryLimit(5*goroutines*4*n))
	succeed(t, err)
	defer dev.Close()
	var group errgroup.Group
	for g := range goroutines {
		group.Go(func() (err error) {
			for i := 0; i < 40 && err == nil; i++ {
				if g%4 == 0 {
					_, err = kiln.Alloc[float32](dev, n)
				} else {
					err = array.Eval(t.Context(), array.From(dev, make([]float32, n)).Add(1))
				}
			}
			return err
		})
	}
	succeed(t, group.Wait())
}

func TestStreamsOfDroppedArraysDoNotPileUp(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	dev, err := kiln.Open(kiln.Named("interp"))
	succeed(t, err)
	defer dev.Close()
	var before, after debug.GCStats
	debug.ReadGCStats(&before)
	const streams, most = 8000, 500
	for range streams {
		s, err := dev.NewStream()
		succeed(t, err)
		succeed(t, array.From(s, []float32{1}).Err())
	}
	if debug.ReadGCStats(&after); after.NumGC-before.NumGC < 2*streams/most {
		t.Errorf("there were only %d collections", after.NumGC-before.NumGC)
	}
}
