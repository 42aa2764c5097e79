package ffi

import (
	"os"
	"sync"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// RetainHeap lets the C library keep up to 16 MiB of freed memory at the top of a heap, where
// it would give that back and fault it in again. Freeing a large block is what raises that
// threshold (see M_MMAP_THRESHOLD in mallopt(3)), unless the host has set its own.
func RetainHeap() {
	process := &Library{handle: purego.RTLD_DEFAULT}
	process.Func("free").Call(process.Func("malloc").Call(8 << 20))
}

// Under the race detector, Go's heap starts at raceHeap, and the process ends if it cannot grow there.
const raceHeap, raceRoom = 0xc0 << 32, 16 << 30

// FenceRaceHeap maps one page, and so leaves a gap for that heap which is too small for NVIDIA's driver.
// That reserves about twice a GPU's memory for each pool, at the lowest addresses that are free.
var FenceRaceHeap = sync.OnceFunc(func() { reserve(raceHeap+raceRoom, uintptr(os.Getpagesize())) })

// reserve maps addresses, at a place if that is free.
func reserve(at, size uintptr) uintptr {
	got, _, _ := unix.Syscall6(unix.SYS_MMAP, at, size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE, ^uintptr(0), 0)
	return got
}
