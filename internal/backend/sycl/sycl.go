// Package sycl is the devices of Intel's DPC++. Its runtime has only a C++ interface, so a shim is compiled
// for it, once. Kernels are SPIR-V, which the runtime builds for a device.
package sycl

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/ir"
)

const (
	// WarpSize is that of every device.
	WarpSize = 32
	// NoSubGroups ends the target of a device whose warps meet in local memory, for want of sound sub-groups of that size.
	NoSubGroups = "nosubgroups"
	// maxThreads is the most in a block, as on other devices.
	maxThreads = 1024
)

type family struct {
	keep      Keep
	compilers []driver.Compiler

	mu    sync.Mutex
	shim  *shim
	found []description
}

// description is the shim's Description.
type description struct {
	gpu, float64, subGroups, memory, units, shared, threads uint64
	block                                                   [3]uint64
	name                                                    [256]byte
	version, driver                                         [64]byte
}

// New returns the driver.
func New(keep Keep, compilers ...driver.Compiler) driver.Driver {
	return &family{keep: keep, compilers: compilers}
}

func (f *family) Compilers() []driver.Compiler { return slices.Clone(f.compilers) }

// MayHaveGPU reports whether the system has one of Intel's, or under WSL any, without starting the runtime.
func (*family) MayHaveGPU() bool {
	return slices.ContainsFunc([]string{"/sys/bus/pci/drivers/i915/*/drm", "/sys/bus/pci/drivers/xe/*/drm", "/dev/dxg"}, func(pattern string) bool {
		found, _ := filepath.Glob(pattern) // The patterns are well formed.
		return len(found) > 0
	})
}

// start loads the runtime. A failure is not kept.
func (f *family) start() ([]description, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.found != nil {
		return f.found, nil
	}
	tool, err := cc.Find(cc.SYCL)
	if err != nil {
		return nil, err
	}
	if f.shim == nil {
		if f.shim, err = loadShim(tool, f.keep); err != nil {
			return nil, fmt.Errorf("starting the SYCL runtime of %s, which must be DPC++ 2025.3 or later: %w", tool.Description, err)
		}
	}
	var found []description
	err = isolated(func() error {
		count, err := f.shim.get(f.shim.count)
		found = make([]description, count)
		for i := 0; i < len(found) && err == nil; i++ {
			found[i], err = ffi.Out[description](func(out uintptr) error { return f.shim.call(f.shim.describe, uintptr(i), out) })
			// A CPU's sub-groups work only in a kernel that its compiler happens to vectorise. In others they give wrong results.
			found[i].subGroups *= found[i].gpu
		}
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("listing the devices: %w", err)
	case len(found) == 0:
		return nil, fmt.Errorf("a device is %w: the runtime of %s lists none of Level Zero or OpenCL with unified shared memory; see what sycl-ls says",
			driver.ErrAbsent, tool.Description)
	}
	f.found = found
	return found, nil
}

func (f *family) Devices() (infos []driver.Info, err error) {
	found, err := f.start()
	for i := range found {
		infos = append(infos, found[i].info())
	}
	return infos, err
}

func (d *description) info() driver.Info {
	text := func(field []byte) string { return string(bytes.Trim(field, "\x00 ")) }
	threads := func(n uint64) int { return int(min(n, d.threads, maxThreads)) }
	info := driver.Info{
		Model: text(d.name[:]), GPU: d.gpu != 0, Target: "sycl", Capability: text(d.version[:]), DriverVersion: text(d.driver[:]),
		Memory: int64(d.memory), Multiprocessors: int(d.units), WarpSize: WarpSize, CostlyModules: true, NoFloat64: d.float64 == 0,
		// Dynamic shared memory is given room to be aligned.
		SharedMemory: int(d.shared) - ir.Align,
		MaxThreads:   threads(d.threads), MaxBlock: [3]int{threads(d.block[0]), threads(d.block[1]), threads(d.block[2])},
		MaxGrid: [3]int{math.MaxInt32, math.MaxUint16, math.MaxUint16},
	}
	if d.subGroups == 0 {
		info.Target += ":" + NoSubGroups
	}
	return info
}

func (f *family) Open(index int) (driver.Device, error) {
	found, err := f.start()
	if err != nil {
		return nil, err
	}
	if index >= len(found) {
		return nil, fmt.Errorf("SYCL device %d is %w: there are %d", index, driver.ErrAbsent, len(found))
	}
	d := &device{shim: f.shim, about: found[index], sizes: map[driver.Pointer]int64{}}
	err = isolated(func() (err error) {
		d.handle, err = ffi.Out[uintptr](func(out uintptr) (err error) {
			d.context, err = d.get(d.open, uintptr(index), out)
			return err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}
