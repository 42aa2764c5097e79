//go:build unix

package main

// #include "private.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// handle is the id of a struct of kiln.h.
type handle = C.uint64_t

const slots, slotsInPage = 1 << C.KILN_SLOT_BITS, 1 << 10

var kindNames = [...]string{C.KILN_DEVICE: "device", C.KILN_PROGRAM: "program", C.KILN_KERNEL: "kernel", C.KILN_BUFFER: "buffer"}

// entry is what a handle stands for: the one of its kind.
type entry struct {
	id      handle
	device  *device
	program *program
	kernel  *kernel
	buffer  *buffer
}

// table finds an entry with no lock.
var table struct {
	pages [slots / slotsInPage]atomic.Pointer[[slotsInPage]atomic.Pointer[entry]]

	mu sync.Mutex
	// free holds the slots that have been used and released, of so many in all.
	free []handle
	used handle
	// serial sets apart the handles that have had one slot.
	serial handle
}

var errBadHandle = errors.New("or has been released")

func (e *entry) publish(id handle, as *entry) {
	slot := e.id % slots
	table.pages[slot/slotsInPage].Load()[slot%slotsInPage].Store(as)
	atomic.StoreUint64((*uint64)(&C.kiln_live[slot]), uint64(id))
}

// register gives an entry its handle.
func register(kind handle, e *entry) error {
	table.mu.Lock()
	defer table.mu.Unlock()
	slot := table.used
	switch last := len(table.free) - 1; {
	case last >= 0:
		slot, table.free = table.free[last], table.free[:last]
	case slot == slots:
		return fmt.Errorf("%d handles are in use, and there can be no more; a view's must be freed too", slots)
	default:
		table.pages[slot/slotsInPage].CompareAndSwap(nil, new([slotsInPage]atomic.Pointer[entry]))
		table.used++
	}
	table.serial++
	e.id = kind<<C.KILN_KIND_SHIFT | table.serial*slots%(1<<C.KILN_KIND_SHIFT) | slot
	e.publish(e.id, e)
	return nil
}

// release makes the handle stale. It is called once.
func (e *entry) release() {
	e.publish(0, nil)
	table.mu.Lock()
	defer table.mu.Unlock()
	table.free = append(table.free, e.id%slots)
}

func find(kind, id handle) (*entry, error) {
	if page := table.pages[id%slots/slotsInPage].Load(); page != nil && id>>C.KILN_KIND_SHIFT == kind {
		if e := page[id%slotsInPage].Load(); e != nil && e.id == id {
			return e, nil
		}
	}
	return nil, fmt.Errorf("the handle is not that of a %s, %w", kindNames[kind], errBadHandle)
}

// add registers an entry that is released with its device. The device is locked.
func (d *device) add(kind handle, e *entry) error {
	if d.entries == nil {
		return fmt.Errorf("the handle is not that of a device, %w", errBadHandle)
	}
	e.device = d
	err := register(kind, e)
	if err == nil {
		d.entries[e] = true
	}
	return err
}

// remove releases an entry. The device is locked.
func (d *device) remove(e *entry) {
	delete(d.entries, e)
	e.release()
}

// locked calls f with the lock of a handle's device, under which the handle stays valid.
func locked(kind, id handle, f func(e *entry) error) error {
	e, err := find(kind, id)
	if err != nil {
		return err
	}
	e.device.mu.Lock()
	defer e.device.mu.Unlock()
	if _, err := find(kind, id); err != nil {
		return err
	}
	return f(e)
}
