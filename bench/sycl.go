package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/ffi"
)

// syclPeer has peers/sycl.cpp in this process, where it uses the same threads and the same buffers. It has exact arithmetic, as Go does.
type syclPeer func() (*ffi.Library, error)

func newSYCLPeer(b *bench) syclPeer {
	return sync.OnceValues(func() (*ffi.Library, error) {
		tool, err := cc.Find(cc.SYCL)
		if err != nil {
			return nil, err
		}
		errBuild := b.command(filepath.Join(tool.Home(), "bin", "icpx"), "-fsycl", "-O3", "-fp-model=precise", "-fPIC", "-shared",
			"-Wl,-rpath,"+filepath.Join(tool.Home(), "lib"), "-o", "sycl.so", "peers/sycl.cpp").Run()
		library, err := ffi.Open(filepath.Join(b.Dir, "sycl.so"))
		return library, cmp.Or(errBuild, err)
	})
}

// action calls a function of the peer, which takes a queue, a count and a word for each argument.
func (p syclPeer) action(b *bench, name string, args ...any) (action, error) {
	library, err := p()
	if err != nil {
		return nil, fmt.Errorf("building the SYCL peer: %w", err)
	}
	words, f := make([]uint64, len(args)), library.Func(name)
	for i, arg := range args {
		switch x := arg.(type) {
		case interface{ Pointer() kiln.Pointer }:
			words[i] = uint64(x.Pointer())
		case int32:
			words[i] = uint64(x)
		case float32:
			words[i] = uint64(math.Float32bits(x))
		case []byte:
			words[i] = uint64(uintptr(unsafe.Pointer(&x[0])))
		case uintptr:
			words[i] = uint64(x)
		}
	}
	return func(count int) error {
		return b.dev.Stream().Do(func(queue uintptr) error {
			var pins ffi.Arena
			defer pins.Release()
			defer runtime.KeepAlive(args)
			f.CallPinned(queue, uintptr(count), ffi.Slice(&pins, words))
			return nil
		})
	}, nil
}

func (p syclPeer) kernel(b *bench, name string, l launch) (action, []float32, error) {
	out, err := kiln.Alloc[float32](b.dev, l.results)
	if err != nil {
		return nil, nil, err
	}
	do, err := p.action(b, name, slices.Concat([]any{int32(l.results), out}, l.nvcc)...)
	if err != nil {
		return nil, nil, err
	}
	err = do(1)
	results, errRead := out.Download()
	return do, results, errors.Join(err, errRead)
}

// launches has C++ give the same kernel to the same queue.
func (p syclPeer) launches(b *bench) ([]entrant, error) {
	const source = "package kernels\nimport \"github.com/kiln/kiln/gpu\"\nfunc Put(_ gpu.Thread, out *float32, x float32) { *out = x }"
	module, errModule := b.dev.Compile(b.ctx, kiln.Text("put.go", source), kiln.Unchecked())
	out, errOut := kiln.Alloc[float32](b.dev, 1)
	if err := cmp.Or(errModule, errOut); err != nil {
		return nil, err
	}
	k, err := module.Kernel("")
	if err != nil {
		return nil, err
	}
	theirs, err := p.action(b, "Launches", k.Handle(), out, float32(2))
	ours := repeated(func() error { return k.Launch(kiln.Grid(1).Block(1), out, float32(2)) })
	return []entrant{b.timed(us, ours), b.timed(byHand, theirs)}, err
}
