// Package entry is how a library of kernels for the CPU is called, in C and in Go.
package entry

import _ "embed" // For Header.

// Header declares the C forms of this package's types, and of package report's.
//
//go:embed entry.h
var Header string

// Prefix and a kernel's symbol together name its [Kernel] in a library.
const Prefix = "kiln_kernel_"

// WarpSize is that of NVIDIA's GPUs, so that kernels give the same results.
const WarpSize = 32

// The limits of a block, which are those of a GPU. MaxShared is in bytes.
const (
	MaxThreads = 1024
	MaxShared  = 227 << 10
)

// Launch is kiln_launch.
type Launch struct {
	Grid, Block [3]uint32
	Shared      uint32
	_           uint32
	Args        uintptr
}

// Kernel is kiln_kernel.
type Kernel struct {
	Run                      uintptr
	Fixed, Each              uint64
	Shared, Most, Best, Cost uint32
}
