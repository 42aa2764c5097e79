package cpu

import (
	"errors"
	"sync/atomic"

	"github.com/kiln/kiln/internal/backend/host"
)

const (
	// scratchGranule is what sizes are rounded up to. At least one is left over, where a small overrun does no harm.
	scratchGranule = 64 << 10
	// maxScratch bounds the scratch of a launch's workers together, unless one alone needs more.
	maxScratch = 4 << 30
	// maxKept is the largest scratch that is kept for reuse.
	maxKept = 256 << 20
)

// scratch is a worker's memory. Only the pages that it touches take any.
type scratch struct {
	pages []byte
	// frame holds the arguments of the worker's calls.
	frame [4]uintptr
}

// scratchPool keeps at most one scratch in each slot. A worker looks first in the slot of its seat.
type scratchPool []scratchSlot

type scratchSlot struct {
	atomic.Pointer[scratch]
	_ [120]byte
}

func (p scratchPool) get(seat int, size uint64) (*scratch, error) {
	size = (size/scratchGranule + 2) * scratchGranule
	var s *scratch
	for i := 0; i < len(p) && s == nil; i++ {
		s = p[(seat+i)%len(p)].Swap(nil)
	}
	if s != nil && uint64(len(s.pages)) >= size {
		return s, nil
	}
	if err := s.unmap(); err != nil {
		return nil, err
	}
	pages, err := host.MapPages(int(size))
	return &scratch{pages: pages}, err
}

func (p scratchPool) put(seat int, s *scratch) {
	for i := 0; i < len(p) && len(s.pages) <= maxKept; i++ {
		if p[(seat+i)%len(p)].CompareAndSwap(nil, s) {
			return
		}
	}
	_ = s.unmap() // The kernel has run, whether or not this works.
}

func (p scratchPool) trim() (err error) {
	for i := range p {
		err = errors.Join(err, p[i].Swap(nil).unmap())
	}
	return err
}

func (s *scratch) unmap() error {
	if s == nil {
		return nil
	}
	return host.UnmapPages(s.pages)
}
