//go:build !linux

package ffi

// RetainHeap matters only with glibc.
func RetainHeap() {}

// FenceRaceHeap matters only on Linux.
func FenceRaceHeap() {}
