//go:build unix

package main

// #include <stdlib.h>
// #include "private.h"
import "C"

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"

	"github.com/kiln/kiln"
)

// recipe is what a program is remembered by. The paths in its flags start at the working folder.
type recipe struct{ path, flags, folder string }

type program struct {
	*kiln.Module
	recipe recipe
	log    *C.char
	// users counts the builds that have not been released. The module is closed when it has neither those nor kernels.
	users   int
	kernels map[string]*entry
}

type kernel struct {
	// current is replaced by kiln_prefer_l1.
	current atomic.Pointer[kiln.Kernel]
	params  []kiln.Param
	// program is nil for one that was adopted.
	program *program
	name    string
	users   int
}

//export kiln_go_build
func kiln_go_build(t *thread, h C.kiln_device, path, words *C.kiln_text, result *C.kiln_program) status {
	return fromDevice(t, h, result, func(d *device) (C.kiln_program, error) {
		file := text(path)
		if file == "" {
			return C.kiln_program{}, errors.New("build: the path is NULL or empty")
		}
		whole, err := filepath.Abs(file)
		if err != nil {
			return C.kiln_program{}, err
		}
		folder, _ := os.Getwd() // Whole paths need none.
		id, err := d.build(file, recipe{whole, text(words), folder})
		return C.kiln_program{id}, err
	})
}

// remembered counts another use of a program, if there is one. The device is locked.
func (d *device) remembered(r recipe) handle {
	e := d.programs[r]
	if e == nil {
		return 0
	}
	e.program.users++
	return e.id
}

func (d *device) build(path string, r recipe) (handle, error) {
	d.mu.Lock()
	id := d.remembered(r)
	if d.mu.Unlock(); id != 0 {
		return id, nil
	}
	options, err := optionsOf(r.flags)
	if err != nil {
		return 0, err
	}
	C.kiln_follow_signals() // The compiler may be a child.
	module, err := asParent(func() (*kiln.Module, error) { return d.Compile(context.Background(), kiln.File(path), options...) })
	if err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if id := d.remembered(r); id != 0 {
		return id, module.Close()
	}
	e := &entry{program: &program{Module: module, recipe: r, users: 1, kernels: map[string]*entry{}}}
	if err := d.add(C.KILN_PROGRAM, e); err != nil {
		return 0, errors.Join(err, module.Close())
	}
	d.programs[r], e.program.log = e, C.CString(module.Program().Warnings())
	return e.id, nil
}

func (p *program) freeLog() { C.free(unsafe.Pointer(p.log)) }

func (p *program) closeIfUnused() error {
	if p == nil || p.users > 0 || len(p.kernels) > 0 {
		return nil
	}
	return p.Close()
}

//export kiln_go_program_log
func kiln_go_program_log(t *thread, h C.kiln_program, result **C.kiln_text) status {
	return giving(t, result, func() (log *C.kiln_text, err error) {
		err = locked(C.KILN_PROGRAM, h.id, func(e *entry) error {
			log = e.program.log
			return nil
		})
		return log, err
	})
}

//export kiln_go_release_program
func kiln_go_release_program(t *thread, h C.kiln_program) status {
	return call(t, func() error {
		return locked(C.KILN_PROGRAM, h.id, func(e *entry) error {
			p := e.program
			if p.users--; p.users == 0 {
				e.device.remove(e)
				delete(e.device.programs, p.recipe)
				p.freeLog()
			}
			return p.closeIfUnused()
		})
	})
}

//export kiln_go_get_kernel
func kiln_go_get_kernel(t *thread, h C.kiln_program, name *C.kiln_text, result *C.kiln_kernel) status {
	return giving(t, result, func() (found C.kiln_kernel, err error) {
		err = locked(C.KILN_PROGRAM, h.id, func(e *entry) error {
			p, name := e.program, text(name)
			if p.kernels[name] == nil {
				k, err := asParent(func() (*kiln.Kernel, error) { return p.Kernel(name) })
				if err != nil {
					return err
				}
				added, err := e.device.addKernel(k, &kernel{program: p, name: name})
				if err != nil {
					return err
				}
				p.kernels[name] = added
			}
			p.kernels[name].kernel.users++
			found.id = p.kernels[name].id
			return nil
		})
		return found, err
	})
}

// addKernel is called with the device locked.
func (d *device) addKernel(native *kiln.Kernel, k *kernel) (*entry, error) {
	k.params = native.Params()
	k.current.Store(native)
	if d.preferL1 {
		if err := k.preferL1(); err != nil {
			return nil, err
		}
	}
	e := &entry{kernel: k}
	return e, d.add(C.KILN_KERNEL, e)
}

func (k *kernel) preferL1() error {
	with, err := k.current.Load().With(kiln.PreferL1)
	if err == nil {
		k.current.Store(with)
	}
	return err
}

//export kiln_go_prefer_l1
func kiln_go_prefer_l1(t *thread, h C.kiln_device) status {
	return call(t, func() error {
		return locked(C.KILN_DEVICE, h.id, func(own *entry) (err error) {
			own.device.preferL1 = true
			for e := range own.device.entries {
				if e.kernel != nil {
					err = errors.Join(err, e.kernel.preferL1())
				}
			}
			return err
		})
	})
}

//export kiln_go_adopt_kernel
func kiln_go_adopt_kernel(t *thread, h C.kiln_device, function C.uintptr_t, symbol *C.kiln_text, result *C.kiln_kernel) status {
	return fromDevice(t, h, result, func(d *device) (C.kiln_kernel, error) {
		k, err := d.AdoptKernel(uintptr(function), text(symbol))
		if err != nil {
			return C.kiln_kernel{}, err
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		e, err := d.addKernel(k, &kernel{users: 1})
		if err != nil {
			return C.kiln_kernel{}, err
		}
		return C.kiln_kernel{e.id}, nil
	})
}

//export kiln_go_release_kernel
func kiln_go_release_kernel(t *thread, h C.kiln_kernel) status {
	return call(t, func() error {
		return locked(C.KILN_KERNEL, h.id, func(e *entry) error {
			k := e.kernel
			if k.users--; k.users > 0 {
				return nil
			}
			if e.device.remove(e); k.program != nil {
				delete(k.program.kernels, k.name)
			}
			return k.program.closeIfUnused()
		})
	})
}

//export kiln_go_describe_kernel
func kiln_go_describe_kernel(t *thread, h C.kiln_kernel, result *C.kiln_kernel_info) status {
	return giving(t, result, func() (C.kiln_kernel_info, error) {
		e, err := find(C.KILN_KERNEL, h.id)
		if err != nil {
			return C.kiln_kernel_info{}, err
		}
		a := e.kernel.current.Load().Attributes()
		return C.kiln_kernel_info{
			parameters: C.int32_t(len(e.kernel.params)), max_threads: C.int32_t(a.MaxThreads), registers: C.int32_t(a.Registers), local_memory: C.int32_t(a.Local),
			static_shared: C.int32_t(a.StaticShared), max_dynamic_shared: C.int32_t(a.MaxDynamicShared), constant_memory: C.int32_t(a.Constant),
			ptx_version: C.int32_t(a.PTXVersion), binary_version: C.int32_t(a.BinaryVersion),
		}, nil
	})
}

//export kiln_go_occupancy
func kiln_go_occupancy(t *thread, h C.kiln_kernel, threads C.int, shared C.int64_t, result *C.kiln_occupancy_info) status {
	return giving(t, result, func() (C.kiln_occupancy_info, error) {
		e, err := find(C.KILN_KERNEL, h.id)
		if err != nil {
			return C.kiln_occupancy_info{}, err
		}
		o, err := e.kernel.current.Load().Occupancy(kiln.OccupancyQuery{Threads: int(threads), Shared: int(shared)})
		return C.kiln_occupancy_info{threads: C.int32_t(o.Threads), blocks: C.int32_t(o.Blocks), grid: C.int64_t(o.Grid), fraction: C.double(o.Fraction)}, err
	})
}
