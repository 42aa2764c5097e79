package testenv

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SignalActions returns the kernel's struct sigaction of each signal that the C library leaves to programs.
func SignalActions() (all [65][4]uint64) {
	for number := range all {
		if number < 32 || number > 34 {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), 0, uintptr(unsafe.Pointer(&all[number])), 8, 0, 0)
		}
		all[number][2] = 0 // The C library puts its own way of returning from a handler there, whenever it sets one.
	}
	return all
}

// FillDisk cuts short each write past a size, as a full disk does, but with EFBIG. The test must be [Alone].
func FillDisk(t testing.TB, size uint64) {
	if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}); err != nil {
		t.Fatal(err)
	}
}
