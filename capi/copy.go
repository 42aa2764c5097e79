//go:build unix

package main

// #include "private.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"unsafe"

	"github.com/kiln/kiln"
)

type pinned = *kiln.Pinned[kiln.Raw]

func addressOf(host []kiln.Raw) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(host))) }

// checkRoom refuses what the system would, as under a job's ulimit -v. Pinned memory is Go's, which ends the process if it gets none.
func checkRoom(size int) error {
	const arena = 64 << 20 // Go's heap grows by these, and maps another to align them.
	if size < 0 {
		return fmt.Errorf("allocate pinned memory: the size %d is negative", size)
	}
	trial, err := syscall.Mmap(-1, 0, size+2*arena, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return fmt.Errorf("allocate pinned memory: %w: the system does not give the process %d bytes more", kiln.ErrOutOfMemory, size)
	}
	return syscall.Munmap(trial)
}

//export kiln_go_alloc_host
func kiln_go_alloc_host(t *thread, h C.kiln_device, size C.int64_t, result *C.uintptr_t) status {
	return fromDevice(t, h, result, func(d *device) (C.uintptr_t, error) {
		if size == 0 {
			return 0, nil
		}
		if err := checkRoom(int(size)); err != nil {
			return 0, err
		}
		p, err := kiln.AllocPinned[kiln.Raw](d.Device, int(size))
		if err != nil {
			return 0, err
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.pinned = append(d.pinned, p)
		return C.uintptr_t(addressOf(p.Values())), nil
	})
}

//export kiln_go_free_host
func kiln_go_free_host(t *thread, h C.kiln_device, host C.uintptr_t) status {
	return call(t, func() error {
		return locked(C.KILN_DEVICE, h.id, func(e *entry) error {
			d := e.device
			i := slices.IndexFunc(d.pinned, func(p pinned) bool { return addressOf(p.Values()) == uintptr(host) })
			switch {
			case host == 0:
				return nil
			case i < 0:
				return fmt.Errorf("%#x is not from this device's kiln_alloc_host, %w", host, errBadHandle)
			}
			p := d.pinned[i]
			d.pinned = slices.Delete(d.pinned, i, i+1)
			return p.Close()
		})
	})
}

// pinnedAt returns nil for memory that is not all within one of the device's pinned allocations.
func (d *device) pinnedAt(host []kiln.Raw) pinned {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.pinned {
		if offset := addressOf(host) - addressOf(p.Values()); offset < uintptr(p.Len()) {
			part, _ := p.Slice(int(offset), int(offset)+len(host))
			return part
		}
	}
	return nil
}

// transfer calls move with both sides of a copy, and with the host's as pinned memory if it is.
func transfer(t *thread, h C.kiln_buffer, offset C.int64_t, host unsafe.Pointer, size C.int64_t, mode C.kiln_mode, move func(*device, bytes, []kiln.Raw, pinned) error) status {
	return call(t, func() error {
		part, d, err := partOf(t, h, offset, size)
		switch {
		case err != nil:
			return err
		case host == nil && size > 0:
			return errors.New("copy: the host's memory is NULL")
		case mode != C.KILN_BLOCKING && mode != C.KILN_ASYNC:
			return fmt.Errorf("copy: %d is not a kiln_mode", int32(mode))
		}
		values := unsafe.Slice((*kiln.Raw)(host), size)
		return move(d, part, values, d.pinnedAt(values))
	})
}

//export kiln_go_upload
func kiln_go_upload(t *thread, h C.kiln_buffer, offset C.int64_t, host unsafe.Pointer, size C.int64_t, mode C.kiln_mode) status {
	return transfer(t, h, offset, host, size, mode, func(d *device, to bytes, values []kiln.Raw, from pinned) (err error) {
		if from != nil {
			err = kiln.Copy(to, from)
		} else {
			err = to.Write(context.Background(), values)
		}
		if err != nil || mode == C.KILN_ASYNC {
			return err
		}
		return d.streams[t.stream].Load().Wait(context.Background())
	})
}

//export kiln_go_download
func kiln_go_download(t *thread, host unsafe.Pointer, h C.kiln_buffer, offset, size C.int64_t, mode C.kiln_mode) status {
	return transfer(t, h, offset, host, size, mode, func(_ *device, from bytes, values []kiln.Raw, to pinned) error {
		if to == nil {
			return from.Read(context.Background(), values)
		}
		if err := kiln.Copy(to, from); err != nil || mode == C.KILN_ASYNC {
			return err
		}
		return to.Wait(context.Background())
	})
}

//export kiln_go_copy
func kiln_go_copy(t *thread, to C.kiln_buffer, toOffset C.int64_t, from C.kiln_buffer, fromOffset, size C.int64_t) status {
	return call(t, func() error {
		dst, _, err := partOf(t, to, toOffset, size)
		if err != nil {
			return err
		}
		src, _, err := partOf(t, from, fromOffset, size)
		if err != nil {
			return err
		}
		return kiln.Copy(dst, src)
	})
}

//export kiln_go_zero
func kiln_go_zero(t *thread, h C.kiln_buffer, offset, size C.int64_t) status {
	return call(t, func() error {
		part, _, err := partOf(t, h, offset, size)
		if err != nil {
			return err
		}
		return part.Fill(0)
	})
}
