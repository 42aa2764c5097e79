//go:build unix

package ffi

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Open loads a library by path, or by a name that the system's loader searches for.
func Open(name string) (*Library, error) {
	// The loader keeps its error for the thread that called it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	return &Library{handle: handle}, nil
}

func (l *Library) find(symbol string) uintptr {
	address, _ := purego.Dlsym(l.handle, symbol)
	return address
}
