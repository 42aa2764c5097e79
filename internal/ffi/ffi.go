// Package ffi loads native libraries and calls them without cgo.
package ffi

import (
	"bytes"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Func is the address of a C function whose parameters are integers or
// pointers. The zero Func is one that a library lacks.
type Func uintptr

// maxArgs is the most arguments that purego passes.
const maxArgs = 32

// frames are reused because purego's argument slice escapes to the heap.
var frames = sync.Pool{New: func() any { return new([maxArgs]uintptr) }}

// Call calls the function and returns its result register. An argument that
// points to Go memory is written uintptr(unsafe.Pointer(p)) in the call
// itself: that moves the memory to the heap and keeps it alive.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr { return f.CallPinned(args...) }

// CallPinned is Call without allocation, for arguments that are numbers, native
// addresses or addresses from an Arena.
func (f Func) CallPinned(args ...uintptr) uintptr {
	frame := frames.Get().(*[maxArgs]uintptr)
	result := f.CallFrame(append(frame[:0], args...))
	frames.Put(frame)
	return result
}

// CallFrame is CallPinned for arguments that are in the heap already.
func (f Func) CallFrame(args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return result
}

// LaunchFrame has room for the arguments of cuLaunchKernel. A function that takes fewer ignores the rest.
type LaunchFrame [11]uintptr

// CallLaunch is CallFrame for the one call that must be quickest. The C library replaces it as it is loaded,
// since purego moves 32 arguments three times, and cgo need not.
var CallLaunch = func(f Func, frame *LaunchFrame) uintptr { return f.CallFrame(frame[:]) }

// Callback returns a Go function as a C one. Its parameters are integers or pointers, and its
// result is a uintptr. It is never released, and a process has room for about 2,000.
func Callback[F any](f F) Func { return Func(purego.NewCallback(f)) }

// Arena hands out addresses of Go memory that native code may use, and may
// store in other such memory, until Release. The zero Arena is ready.
type Arena struct {
	pinner runtime.Pinner
}

// Release ends the life of every address that the arena gave.
func (a *Arena) Release() { a.pinner.Unpin() }

// String returns a NUL-terminated copy of s.
func (a *Arena) String(s string) uintptr {
	return Slice(a, append([]byte(s), 0))
}

// Strings returns an array of NUL-terminated copies, or NULL for none.
func (a *Arena) Strings(list []string) uintptr {
	pointers := make([]uintptr, len(list))
	for i, s := range list {
		pointers[i] = a.String(s)
	}
	return Slice(a, pointers)
}

// Ref returns the address of *p.
func Ref[T any](a *Arena, p *T) uintptr {
	a.pinner.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

// Out returns the value that call stores through an out-parameter.
func Out[T any](call func(out uintptr) error) (T, error) {
	var arena Arena
	defer arena.Release()
	value := new(T)
	err := call(Ref(&arena, value))
	return *value, err
}

// Slice returns the address of the first element, or NULL for none.
func Slice[T any](a *Arena, s []T) uintptr {
	if len(s) == 0 {
		return 0
	}
	return Ref(a, &s[0])
}

// Address returns the address of memory that the caller keeps pinned.
func Address[T any](pinned []T) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(pinned)))
}

// Bytes views size bytes of native memory.
func Bytes(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// Text returns the string in an array of characters, which may end before the array does.
func Text(array []byte) string {
	text, _, _ := bytes.Cut(array, []byte{0})
	return string(text)
}

// GoString copies a NUL-terminated string from native memory.
func GoString(address uintptr) string {
	if address == 0 {
		return ""
	}
	size := 0
	for Bytes(address+uintptr(size), 1)[0] != 0 {
		size++
	}
	return string(Bytes(address, size))
}
