package abi

import "unsafe"

// Type stands for a Go type. Unlike a reflect.Type, it is compared without a call.
// It is an address that does not move, held as a number so that keeping it makes no value escape.
type Type uintptr

// TypeOf reads the first word of the interface.
func TypeOf(value any) Type { return *(*Type)(unsafe.Pointer(&value)) }
