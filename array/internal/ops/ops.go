// Package ops has the operations on arrays that are not fused, but have kernels of their own.
package ops

import (
	"context"
	"embed"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/kiln/kiln"
)

//go:embed kernels/*.go
var source embed.FS

// program is the kernels of a source file, with some instances of the generic ones.
type program struct {
	file      string
	instances [2]string
	// width is the constant of that name, or 0.
	width int
}

type loadKey struct {
	device *kiln.Device
	program
}

// loaded is bounded, so that it lets go of devices that were closed.
var loaded, _ = lru.New[loadKey, *kiln.Module](256)

func (p program) load(ctx context.Context, dev *kiln.Device) (*kiln.Module, error) {
	if m, ok := loaded.Get(loadKey{dev, p}); ok {
		return m, nil
	}
	instances := p.instances[:]
	if instances[1] == "" {
		instances = instances[:1]
	}
	// The callers have checked the shapes. The one index that comes from the user has a check of its own.
	options := []kiln.Option{kiln.Instantiate(instances...), kiln.Unchecked(), kiln.NoFusion()}
	if p.width > 0 {
		options = append(options, kiln.Define("Width", p.width))
	}
	m, err := dev.Compile(ctx, kiln.Files(source, "kernels/"+p.file, "kernels/element.go"), options...)
	if err == nil {
		loaded.Add(loadKey{dev, p}, m)
	}
	return m, err
}

// run queues the work of an operator. After a failure its methods do nothing.
type run struct {
	stream  *kiln.Stream
	module  *kiln.Module
	scratch []interface{ Close() error }
	err     error
}

func start(s *kiln.Stream, p program) *run {
	m, err := p.load(context.Background(), s.Device())
	return &run{stream: s, module: m, err: err}
}

func (r *run) launch(name string, shape kiln.Shape, args ...any) {
	if r.err != nil {
		return
	}
	var k *kiln.Kernel
	if k, r.err = r.module.Kernel(name); r.err == nil {
		r.err = k.Launch(shape.On(r.stream), args...)
	}
}

// end frees the scratch memory, once the kernels are done with it.
func (r *run) end() error {
	for _, b := range r.scratch {
		_ = b.Close() // A fault of the device is reported by the next wait.
	}
	return r.err
}

func scratch[T any](r *run, alloc func(kiln.Place, int) (*kiln.Buffer[T], error), n int) (b *kiln.Buffer[T]) {
	if r.err == nil {
		b, r.err = alloc(r.stream, n)
		r.scratch = append(r.scratch, b)
	}
	return b
}

func as[T any](r *run, bytes *kiln.Buffer[byte]) (b *kiln.Buffer[T]) {
	if r.err == nil {
		b, r.err = kiln.Reinterpret[T](bytes)
	}
	return b
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
