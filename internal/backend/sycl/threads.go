package sycl

import (
	"sync"

	"github.com/kiln/kiln/internal/ffi"
)

// compilerStack is address space for a device's compiler.
const compilerStack = 256 << 20

// idle has the threads that wait for a call, with the one used last at the end. They never
// end: the compiler for CPUs takes 0.1 s to read its library for each new thread, and keeps that for good.
var idle struct {
	sync.Mutex
	threads []chan func()
}

// isolated makes calls that start a part of the runtime, or run its compiler. Those may install signal handlers.
func isolated(f func() error) error {
	thread, err := takeThread()
	if err != nil {
		return err
	}
	ffi.KeepSignals(func() {
		done := make(chan error)
		thread <- func() { done <- f() }
		err = <-done
	})
	idle.Lock()
	defer idle.Unlock()
	idle.threads = append(idle.threads, thread)
	return err
}

func takeThread() (thread chan func(), err error) {
	idle.Lock()
	defer idle.Unlock()
	if last := len(idle.threads) - 1; last >= 0 {
		thread, idle.threads = idle.threads[last], idle.threads[:last]
		return thread, nil
	}
	thread = make(chan func())
	return thread, ffi.Spawn(compilerStack, func() {
		for call := range thread {
			call()
		}
	})
}
