package sycl

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/emit/clike"
	"github.com/kiln/kiln/internal/ffi"
)

// Format is that of an image whose Code is the JSON of some [Module]s.
const Format driver.Format = "sycl"

// Module is kernels that are built together.
type Module struct {
	// Kernels are by their symbols.
	Kernels map[string]clike.SYCLEntry `json:"kernels"`
	SPIRV   []byte                     `json:"spirv"`
}

// loaded is an image. Each of its modules is built by the time that one of its kernels is wanted.
type loaded struct {
	driver.ModuleDefaults
	device  *device
	modules []Module
	keep    Keep

	mu                sync.Mutex
	programs, kernels []uintptr
}

func (d *device) Load(image *driver.Image) (driver.Module, error) {
	if image.Format != Format {
		return nil, fmt.Errorf("a SYCL device cannot run code of format %q", image.Format)
	}
	l := &loaded{device: d}
	if err := json.Unmarshal(image.Code, &l.modules); err != nil {
		return nil, fmt.Errorf("reading code for SYCL: %w", err)
	}
	l.programs = make([]uintptr, len(l.modules))
	return l, nil
}

// check refuses a kernel that needs what the device lacks.
func (d *device) check(name string, k clike.SYCLEntry) error {
	switch info := d.about.info(); {
	case k.Float64 && d.about.float64 == 0:
		return fmt.Errorf("%s uses float64, which %s lacks; use float32", name, info.Model)
	case k.Warps && d.about.subGroups == 0:
		return fmt.Errorf("%s needs sub-groups of %d, which %s lacks; compile it for %s", name, WarpSize, info.Model, info.Target)
	case k.Shared > info.SharedMemory:
		return fmt.Errorf("a block has %d bytes of shared memory, and %s declares %d", info.SharedMemory, name, k.Shared)
	}
	return nil
}

func (d *device) runs(m Module) bool {
	for symbol, k := range m.Kernels {
		if d.check(symbol, k) != nil {
			return false
		}
	}
	return true
}

func (l *loaded) Function(k *driver.Kernel) (driver.Function, error) {
	i := slices.IndexFunc(l.modules, func(m Module) bool { return m.Kernels[k.Symbol].Name != "" })
	if i < 0 {
		return nil, fmt.Errorf("the code has no kernel %s", k.Symbol)
	}
	d, f := l.device, &function{SYCLEntry: l.modules[i].Kernels[k.Symbol], about: &l.device.about}
	if err := d.check(k.Name, f.SYCLEntry); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.programs[i] == 0 {
		if l.programs[i], err = l.program(l.modules[i].SPIRV); err != nil {
			return nil, fmt.Errorf("building %s: %w", k.Name, err)
		}
	}
	err = isolated(func() (err error) {
		var pins ffi.Arena
		defer pins.Release()
		f.threads, err = d.get(d.kernel, d.handle, l.programs[i], pins.String(f.Name), ffi.Ref(&pins, &f.handle))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", k.Name, err)
	}
	l.kernels = append(l.kernels, f.handle)
	return f, nil
}

func (l *loaded) Close() (err error) {
	for _, k := range l.kernels {
		err = errors.Join(err, l.device.call(l.device.closeKernel, k))
	}
	for _, p := range l.programs {
		err = errors.Join(err, l.device.call(l.device.closeProgram, p))
	}
	return err
}

type function struct {
	driver.FunctionDefaults
	clike.SYCLEntry
	about *description
	// handle is the address of a sycl::kernel.
	handle, threads uintptr
}

func (f *function) Handle() uintptr { return f.handle }

func (f *function) Attributes() driver.Attributes {
	a := driver.Attributes{MaxThreads: int(min(f.threads, maxThreads)), StaticShared: f.Shared, Local: f.Local}
	if f.about.gpu == 0 {
		// A core runs a row in the lanes of its vectors.
		a.BestThreads = a.MaxThreads
	}
	return a
}
