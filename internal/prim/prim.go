// Package prim holds the primitives on which the kernel library is written.
//
// The Go front end turns a call of any function here into instructions, and
// compiles everything above them as it does a user's code. The bodies are what
// the primitives do on the host.
package prim

import (
	"io/fs"
	"unsafe"
)

// Sources holds the files of each package that kernels may import, by its path. Each adds itself in init.
var Sources = map[string]fs.FS{}

// The types that primitives take.
type (
	// Float is a float of either size.
	Float interface{ ~float32 | ~float64 }
	// Word is an unsigned integer that fills one or two registers.
	Word interface{ ~uint32 | ~uint64 }
	// Wide is an integer that atomics work on.
	Wide interface {
		~int32 | ~int64 | ~int | ~uint32 | ~uint64 | ~uint
	}
	// Number is any integer or float.
	Number interface {
		Wide | Float | ~int8 | ~int16 | ~uint8 | ~uint16
	}
)

// SizeOf is a constant in a kernel, so the branches that it rules out are not compiled.
func SizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// AlignOf is a constant in a kernel.
func AlignOf[T any]() int { return int(unsafe.Alignof(*new(T))) }

// Address is that of a slice's first element.
func Address[T any](s []T) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(s)))) }

// Reinterpret views a slice's memory as whole elements of another type. It checks no
// alignment. In a kernel, neither type may hold a pointer.
func Reinterpret[To, From any](s []From) []To {
	if len(s)*SizeOf[From]() < SizeOf[To]() {
		return nil // The race detector refuses even an unused pointer to more memory than there is.
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*SizeOf[From]()/SizeOf[To]())
}

// Cast views a number as another type of the same size.
func Cast[To, From Number](p *From) *To { return (*To)(unsafe.Pointer(p)) }

// Bitcast reads a number's bits as another type of the same size.
func Bitcast[To, From Number](x From) To { return *Cast[To](&x) }
