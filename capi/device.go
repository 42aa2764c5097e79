//go:build unix

package main

// #include "private.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln"
)

type device struct {
	*kiln.Device
	// streams are made as they are needed.
	streams [C.KILN_STREAMS]atomic.Pointer[kiln.Stream]

	// mu guards the rest, and the counts of the device's programs and kernels.
	mu sync.Mutex
	// entries has its own and those of all that was made on it. It is nil once the device is closed.
	entries  map[*entry]bool
	programs map[recipe]*entry
	pinned   []*kiln.Pinned[kiln.Raw]
	preferL1 bool
}

// opened has the handles of the open devices. Its lock is held while one opens or closes.
var opened = struct {
	sync.Mutex
	devices map[handle]*device
}{devices: map[handle]*device{}}

func deviceOf(h C.kiln_device) (*device, error) {
	e, err := find(C.KILN_DEVICE, h.id)
	if err != nil {
		return nil, err
	}
	return e.device, nil
}

// fromDevice is giving for a function of a device.
func fromDevice[T any](t *thread, h C.kiln_device, result *T, body func(d *device) (T, error)) status {
	return giving(t, result, func() (none T, err error) {
		d, err := deviceOf(h)
		if err != nil {
			return none, err
		}
		return body(d)
	})
}

//export kiln_go_open
func kiln_go_open(t *thread, kind *C.kiln_text, number, rank C.int, result *C.kiln_device) status {
	return giving(t, result, func() (h C.kiln_device, err error) {
		opened.Lock()
		defer opened.Unlock()
		if followHost(); rank == C.KILN_LOCAL_RANK {
			rank = C.int(localRank())
		}
		if number < 0 || rank < 0 {
			return h, fmt.Errorf("the device's number %d or the rank %d is negative", number, rank)
		}
		// A device on the host counts its cores as it opens.
		useCores(true)
		defer func() { useCores(anyOnHost()) }()
		dev, err := asParent(func() (*kiln.Device, error) {
			return kiln.Open(kiln.Named(text(kind)), kiln.ForRank(int(number)+int(rank)))
		})
		if err != nil {
			return h, err
		}
		d, e := &device{Device: dev, entries: map[*entry]bool{}, programs: map[recipe]*entry{}}, new(entry)
		d.streams[0].Store(dev.Stream())
		if err := d.add(C.KILN_DEVICE, e); err != nil {
			return h, errors.Join(err, dev.Close())
		}
		opened.devices[e.id] = d
		return C.kiln_device{e.id}, nil
	})
}

func anyOnHost() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(opened.devices)), func(d *device) bool { return !d.Info().GPU })
}

//export kiln_go_device_count
func kiln_go_device_count(t *thread, kind *C.kiln_text, result *C.int) status {
	return giving(t, result, func() (C.int, error) {
		followHost()
		count, err := asParent(func() (int, error) { return kiln.Count(text(kind)) })
		return C.int(count), err
	})
}

//export kiln_go_local_rank
func kiln_go_local_rank(t *thread, result *C.int) status {
	return giving(t, result, func() (C.int, error) {
		followHost()
		return C.int(localRank()), nil
	})
}

//export kiln_go_describe
func kiln_go_describe(t *thread, h C.kiln_device, result *C.kiln_device_info) status {
	return fromDevice(t, h, result, func(d *device) (C.kiln_device_info, error) {
		info := d.Info()
		memory, err := d.Memory()
		_, suffix, _ := strings.Cut(info.Name, ":")
		number, _ := strconv.Atoi(suffix) // Kiln has made the name.
		c := C.kiln_device_info{
			memory: C.int64_t(info.Memory), free_memory: C.int64_t(memory.Free), shared_memory: C.int64_t(info.SharedMemory), number: C.int32_t(number),
			multiprocessors: C.int32_t(info.Multiprocessors), max_threads: C.int32_t(info.MaxThreads), warp_size: C.int32_t(info.WarpSize),
		}
		if info.GPU {
			c.is_gpu = 1
		}
		for axis := range 3 {
			c.max_block[axis], c.max_grid[axis] = C.int64_t(info.MaxBlock[axis]), C.int64_t(info.MaxGrid[axis])
		}
		putText(c.name[:], info.Name)
		putText(c.model[:], info.Model)
		putText(c.capability[:], info.Capability)
		putText(c.driver_version[:], info.DriverVersion)
		return c, err
	})
}

//export kiln_go_context
func kiln_go_context(t *thread, h C.kiln_device, result *C.uintptr_t) status {
	return fromDevice(t, h, result, func(d *device) (C.uintptr_t, error) { return C.uintptr_t(d.Context()), nil })
}

//export kiln_go_close
func kiln_go_close(t *thread, h C.kiln_device) status {
	return call(t, func() error {
		opened.Lock()
		defer opened.Unlock()
		return closeDevice(h.id)
	})
}

func closeDevice(id handle) error {
	err := locked(C.KILN_DEVICE, id, func(own *entry) error {
		d := own.device
		for e := range d.entries {
			if e.release(); e.program != nil {
				e.program.freeLog()
			}
		}
		d.entries, d.programs = nil, nil
		return nil
	})
	if err != nil {
		return err
	}
	d := opened.devices[id]
	delete(opened.devices, id)
	defer useCores(anyOnHost())
	return d.Close()
}

//export kiln_go_shutdown
func kiln_go_shutdown(t *thread) status {
	return call(t, func() (err error) {
		opened.Lock()
		defer opened.Unlock()
		for id := range opened.devices {
			err = errors.Join(err, closeDevice(id))
		}
		if compiler, unusable := kiln.DefaultCompiler(); unusable == nil {
			err = errors.Join(err, compiler.Close())
		}
		return err
	})
}

// stream takes a number of the pool, or KILN_CURRENT_STREAM.
func (d *device) stream(t *thread, number C.int) (*kiln.Stream, error) {
	if number == C.KILN_CURRENT_STREAM {
		number = t.stream
	}
	if number < 0 || number >= C.KILN_STREAMS {
		return nil, fmt.Errorf("there are streams 0 to %d, and no %d", C.KILN_STREAMS-1, number)
	}
	if s := d.streams[number].Load(); s != nil {
		return s, nil
	}
	s, err := d.NewStream()
	if err == nil && !d.streams[number].CompareAndSwap(nil, s) {
		err = s.Close()
	}
	return d.streams[number].Load(), err
}

func (d *device) current(t *thread) (*kiln.Stream, error) { return d.stream(t, C.KILN_CURRENT_STREAM) }

//export kiln_go_stream_handle
func kiln_go_stream_handle(t *thread, h C.kiln_device, number C.int, result *C.uintptr_t) status {
	return fromDevice(t, h, result, func(d *device) (C.uintptr_t, error) {
		s, err := d.stream(t, number)
		if err != nil {
			return 0, err
		}
		return C.uintptr_t(s.Handle()), nil
	})
}

//export kiln_go_wait
func kiln_go_wait(t *thread, h C.kiln_device, number C.int) status {
	return call(t, func() error {
		d, err := deviceOf(h)
		if err != nil {
			return err
		}
		if number == C.KILN_ALL_STREAMS {
			return d.Wait(context.Background())
		}
		s, err := d.stream(t, number)
		if err != nil {
			return err
		}
		return s.Wait(context.Background())
	})
}
