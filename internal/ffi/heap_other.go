//go:build !linux

package ffi

// RetainHeap matters only with glibc.
func RetainHeap() {}
