package culike

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ffi"
)

type stream struct {
	dev     *device
	handle  uintptr
	adopted bool
	// life guards closed, for the events that read the stream.
	life   sync.RWMutex
	closed bool
	// early says that the next launch may begin while the one before it ends. Only a graph sets it.
	early bool

	// The driver may read a launch's shape from wide, and writes a new allocation to result. The packer's arena pins both.
	packer
	wide   []wideLaunch
	result []driver.Pointer
	// frame holds the arguments of the launching function itself.
	frame ffi.LaunchFrame
}

func (d *device) NewStream() (driver.Stream, error) {
	s, err := d.newStream()
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d *device) newStream() (*stream, error) {
	handle, err := get[uintptr](d, &d.streamCreate, streamNonBlocking)
	if err != nil {
		return nil, err
	}
	return d.wrapStream(handle, false), nil
}

func (d *device) AdoptStream(handle uintptr) (driver.Stream, error) {
	switch handle {
	case streamPerThread:
		return nil, errors.New("the per-thread default stream cannot follow a goroutine from thread to thread")
	case 0, streamLegacy: // HIP would take the second for an address.
		handle = d.vendor.nullStream
	}
	owns, err := d.vendor.owns(d, handle)
	if err != nil {
		return nil, err
	}
	if !owns {
		return nil, errors.New("the stream is not of this device's primary context")
	}
	return d.wrapStream(handle, true), nil
}

func (d *device) wrapStream(handle uintptr, adopted bool) *stream {
	s := &stream{dev: d, handle: handle, adopted: adopted, packer: newPacker(), wide: make([]wideLaunch, 1), result: make([]driver.Pointer, 1)}
	ffi.Slice(s.arena, s.wide)
	ffi.Slice(s.arena, s.result)
	return s
}

func (s *stream) Alloc(size int64) (driver.Pointer, error) {
	d := s.dev
	if d.pool == 0 {
		return d.AllocPlain(size)
	}
	if err := d.do(&d.poolAlloc, ffi.Address(s.result), uintptr(size), d.pool, s.handle); err != nil {
		return 0, err
	}
	if s.result[0] == 0 { // So ROCm 6.0 tells of a full device.
		return 0, fmt.Errorf("%s: %w", d.poolAlloc.symbol, driver.ErrOutOfMemory)
	}
	return s.result[0], nil
}

func (s *stream) Free(p driver.Pointer) error {
	d := s.dev
	if d.pool == 0 {
		return errors.Join(d.do(&d.streamWait, s.handle), d.FreePlain(p))
	}
	return d.do(&d.poolFree, uintptr(p), s.handle)
}

func (s *stream) Upload(dst driver.Pointer, src []byte) error {
	return s.dev.queue(&s.dev.upload, uintptr(dst), ffi.Address(src), uintptr(len(src)), s.handle)
}

func (s *stream) Download(dst []byte, src driver.Pointer) error {
	return s.dev.queue(&s.dev.download, ffi.Address(dst), uintptr(src), uintptr(len(dst)), s.handle)
}

func (s *stream) Copy(dst, src driver.Pointer, size int64) error {
	return s.dev.queue(&s.dev.copy, uintptr(dst), uintptr(src), uintptr(size), s.handle)
}

func (s *stream) Fill(dst driver.Pointer, pattern uint32, width int, count int64) error {
	d := s.dev
	fill := [...]*function{1: &d.fill8, 2: &d.fill16, 4: &d.fill32}[width]
	// A C function may rely on a narrow argument's upper bits being zero.
	pattern &= math.MaxUint32 >> (32 - 8*width)
	return d.queue(fill, uintptr(dst), uintptr(pattern), uintptr(count), s.handle)
}

func (s *stream) Handle() uintptr { return s.handle }

func (s *stream) Close() error {
	s.life.Lock()
	s.closed = true
	s.life.Unlock()
	closeArena(s.arena)
	if s.adopted {
		return nil
	}
	return s.dev.do(&s.dev.streamDestroy, s.handle)
}
