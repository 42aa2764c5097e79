package culike

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ffi"
)

// device is a GPU's primary context.
type device struct {
	*api
	info    driver.Info
	ordinal uintptr
	context uintptr
	pool    uintptr // zero where the GPU has no memory pools
	// alone says that the driver has no other device.
	alone bool
	// admitted has, for the ordinal of each other GPU, the device that was last given access to this one.
	admitted sync.Map
	// captors are the idle streams on which graphs are captured.
	captors chan *stream
}

// numbers are out-parameters that cost no allocation.
var numbers = sync.Pool{New: func() any { return new([1]int32) }}

// Do leaves the thread as it was found. Meanwhile it is exempt from other libraries' captures: by default,
// one of those makes a call that allocates, frees or waits fail on any thread, and is spoilt by it.
func (d *device) Do(f func() error) error {
	return d.within(func() error {
		mode := numbers.Get().(*[1]int32)
		defer numbers.Put(mode)
		mode[0] = captureRelaxed
		// If this fails, as in a poisoned context, f may still have something to release.
		if exchange := d.captureMode.address; status(exchange.CallPinned(ffi.Address(mode[:]))) == success {
			defer exchange.CallPinned(ffi.Address(mode[:]))
		}
		return f()
	})
}

// within is Do for what only queues work, which no capture of another stream forbids.
func (d *device) within(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previous, err := d.vendor.enter(d)
	if err != nil {
		return err
	}
	defer d.vendor.leave(d, previous)
	return f()
}

// do calls one function in the context.
func (d *device) do(f *function, args ...uintptr) error {
	return d.Do(func() error { return d.call(f, args...) })
}

// queue is do for a function that only queues work.
func (d *device) queue(f *function, args ...uintptr) error {
	return d.within(func() error { return d.call(f, args...) })
}

// get calls one function in the context, and returns what its first parameter receives.
func get[T any](d *device, f *function, args ...uintptr) (result T, err error) {
	err = d.Do(func() error {
		result, err = out[T](d.api, f, args...)
		return err
	})
	return result, err
}

// createPool makes a pool of Kiln's own: the default pool's settings belong to the whole process.
func (d *device) createPool() error {
	supported, err := out[int32](d.api, &d.deviceAttr, d.vendor.attrs.memoryPools, d.ordinal)
	if err != nil || supported == 0 {
		return err
	}
	var arena ffi.Arena
	defer arena.Release()
	properties := &poolProperties{allocationType: allocationPinned, locationType: locationDevice, locationID: int32(d.ordinal)}
	if d.pool, err = out[uintptr](d.api, &d.poolCreate, ffi.Ref(&arena, properties)); err != nil {
		return err
	}
	return errors.Join(
		// Keep freed memory until Trim.
		d.call(&d.poolSet, d.pool, poolReleaseThreshold, ffi.Ref(&arena, new(uint64(math.MaxUint64)))),
		// Never make a stream wait for an unrelated one in order to reuse its memory.
		d.call(&d.poolSet, d.pool, poolInternalDependencies, ffi.Ref(&arena, new(int32(0)))),
	)
}

func (d *device) Context() uintptr { return d.context }

func (d *device) AllocPlain(size int64) (driver.Pointer, error) {
	return get[driver.Pointer](d, &d.alloc, uintptr(size))
}

func (d *device) FreePlain(p driver.Pointer) error { return d.do(&d.free, uintptr(p)) }

func (d *device) Pin(memory []byte) error {
	return d.do(&d.pin, ffi.Address(memory), uintptr(len(memory)), pinPortable|pinMapped)
}

func (d *device) Map(pinned []byte) (driver.Pointer, error) {
	return get[driver.Pointer](d, &d.mapped, ffi.Address(pinned), 0)
}

func (d *device) Unpin(memory []byte) error {
	// This may be the last use, and the pages must not be handed out while they are registered.
	defer runtime.KeepAlive(memory)
	return d.do(&d.unpin, ffi.Address(memory))
}

func (d *device) CheckRange(start driver.Pointer, size int64) error {
	ordinal, err := get[int32](d, &d.pointerAttr, pointerDeviceOrdinal, uintptr(start))
	if err != nil {
		return fmt.Errorf("the driver does not know the address: %w", err)
	}
	if uintptr(ordinal) != d.ordinal {
		return fmt.Errorf("the memory belongs to %s:%d", d.vendor.family, ordinal)
	}
	base, length, err := d.vendor.allocation(d, start)
	if err != nil {
		return err
	}
	if left := base + length - uint64(start); uint64(size) > left {
		return fmt.Errorf("the allocation ends after %d bytes", left)
	}
	return nil
}

func (d *device) FreeMemory() (int64, error) {
	var arena ffi.Arena
	defer arena.Release()
	return get[int64](d, &d.memoryInfo, ffi.Ref(&arena, new(int64)))
}

func (d *device) Trim() error {
	if d.pool == 0 {
		return nil
	}
	return d.do(&d.poolTrim, d.pool, 0)
}

func (d *device) Close() error {
	var err error
	for len(d.captors) > 0 {
		err = errors.Join(err, (<-d.captors).Close())
	}
	if d.pool != 0 {
		err = errors.Join(err, d.do(&d.poolDestroy, d.pool))
	}
	return errors.Join(err, d.call(&d.contextRelease, d.ordinal))
}
