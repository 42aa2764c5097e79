//go:build !linux

package ffi

// KeepSignals calls f. The libraries that disturb signal handlers do so on Linux only.
func KeepSignals(f func()) { f() }

func disown(uintptr) {}
