// Package culike is the back end for NVIDIA's driver API and for AMD's HIP runtime, which mirrors it.
package culike

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ffi"
)

type family struct {
	*vendor
	compilers []driver.Compiler

	mu  sync.Mutex
	api *api
}

func (f *family) Compilers() []driver.Compiler { return f.compilers }

// start loads the first driver that has a GPU. A failure is not remembered.
func (f *family) start() (*api, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.api != nil {
		return f.api, nil
	}
	names, err := f.libraries()
	if err != nil {
		return nil, err
	}
	ffi.RetainHeap() // The driver's assembler frees megabytes after each module.
	ffi.FenceRaceHeap()
	var tried strings.Builder
	for _, name := range names {
		ffi.KeepSignals(func() { f.api, err = f.open(name) })
		if err == nil {
			return f.api, nil
		}
		if !errors.Is(err, driver.ErrAbsent) {
			return nil, err
		}
		tried.WriteString("\n  " + err.Error())
	}
	return nil, absent(fmt.Sprintf("no %s GPU: install %[1]s's %s or later. Tried:%s", f.maker, f.oldest, tried.String()))
}

// absent is a reason that wraps driver.ErrAbsent.
type absent string

func (a absent) Error() string { return string(a) }
func (absent) Unwrap() error   { return driver.ErrAbsent }

func (v *vendor) open(name string) (*api, error) {
	library, err := ffi.OpenGuarded(name)
	if err != nil {
		return nil, absent(err.Error())
	}
	a, err := v.bind(library)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return a, nil
}

func (f *family) Devices() ([]driver.Info, error) {
	a, err := f.start()
	if err != nil {
		return nil, err
	}
	count, err := out[int32](a, &a.deviceCount)
	if err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, absent("the " + f.maker + " driver reports no GPU")
	}
	infos := make([]driver.Info, count)
	for i := range infos {
		if infos[i], err = a.describe(i); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func (a *api) ordinal(index int) (uintptr, error) {
	ordinal, err := out[int32](a, &a.deviceGet, uintptr(index))
	return uintptr(ordinal), err
}

func (a *api) describe(index int) (driver.Info, error) {
	ordinal, err := a.ordinal(index)
	if err != nil {
		return driver.Info{}, err
	}
	name, nameErr := out[[256]byte](a, &a.deviceName, 256, ordinal)
	memory, memoryErr := out[int64](a, &a.deviceMemory, ordinal)
	version, versionErr := out[int32](a, &a.driverVersion)
	err = errors.Join(nameErr, memoryErr, versionErr)
	attribute := func(which uintptr) int {
		value, attrErr := out[int32](a, &a.deviceAttr, which, ordinal)
		if err == nil {
			err = attrErr
		}
		return int(value)
	}
	attrs := &a.vendor.attrs
	info := driver.Info{
		Model:           ffi.Text(name[:]),
		GPU:             true,
		Capability:      fmt.Sprintf("%d.%d", attribute(attrs.major), attribute(attrs.minor)),
		Memory:          memory,
		Multiprocessors: attribute(attrs.multiprocessors),
		WarpSize:        attribute(attrs.warpSize),
		SharedMemory:    attribute(attrs.shared),
		MaxThreads:      attribute(attrs.maxThreads),
		Cooperative:     attribute(attrs.cooperative) != 0,
		Multiprocessor: driver.Multiprocessor{
			Threads:      attribute(attrs.residentThreads),
			Registers:    attribute(attrs.residentRegisters),
			SharedMemory: attribute(attrs.residentShared),
		},
	}
	for axis := range uintptr(3) {
		info.MaxBlock[axis] = attribute(attrs.maxBlockX + axis)
		info.MaxGrid[axis] = attribute(attrs.maxGridX + axis)
	}
	rest := a.vendor.complete(a, &info, ordinal, version, attribute)
	return info, cmp.Or(err, rest)
}

func (f *family) Open(index int) (driver.Device, error) {
	a, err := f.start()
	if err != nil {
		return nil, err
	}
	count, err := out[int32](a, &a.deviceCount)
	if err != nil {
		return nil, err
	}
	d := &device{api: a, alone: count == 1, captors: make(chan *stream, 4)}
	if d.ordinal, err = a.ordinal(index); err != nil {
		return nil, err
	}
	if d.info, err = a.describe(index); err != nil {
		return nil, err
	}
	ffi.KeepSignals(func() { d.context, err = out[uintptr](a, &a.contextRetain, d.ordinal) })
	if err != nil {
		return nil, err
	}
	if err := d.Do(d.createPool); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return f.offer(d), nil
}
