// Package kiln compiles compute kernels while a program runs, caches them, and
// launches them on a GPU. It needs no cgo, and no GPU toolkit to build.
//
// [Open] a device, [Device.Compile] a [Source], [Upload] data, [Kernel.Launch] a
// kernel, and [Buffer.Download] the result.
//
// Every method may be called from any goroutine. Launches, copies and fills are
// queued on a [Stream] and return at once; work that shares a buffer runs in the
// order in which it was queued, on whatever streams. Whatever waits takes a context.
package kiln
