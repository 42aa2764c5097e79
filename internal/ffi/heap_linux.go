package ffi

import "github.com/ebitengine/purego"

// RetainHeap lets the C library keep up to 16 MiB of freed memory at the top of a heap, where
// it would give that back and fault it in again. Freeing a large block is what raises that
// threshold (see M_MMAP_THRESHOLD in mallopt(3)), unless the host has set its own.
func RetainHeap() {
	process := &Library{handle: purego.RTLD_DEFAULT}
	process.Func("free").Call(process.Func("malloc").Call(8 << 20))
}
