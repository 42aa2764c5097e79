// Package gokernel is the compiler of Go kernels: the front end, package lower and an emitter.
package gokernel

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/fused"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

// generator stands for the code of the compiler. TestGenerator gives the new value whenever that changes.
const generator = "418d9ad97c2aba25"

// Target checks a job, and says how its kernels are lowered and then printed.
type Target func(job *driver.Job) (lower.Config, Emit, error)

// Emit prints lowered kernels.
type Emit func(kernels []*ir.Kernel) (driver.Format, []byte)

// New returns the compiler for a target.
func New(target Target) driver.Compiler { return compiler{target} }

type compiler struct {
	target Target
}

func (compiler) Language() driver.Language { return driver.Go }

func (compiler) Close() error { return nil }

// identity covers the kernel library too, which is compiled from its source.
var identity = sync.OnceValue(func() string { return "go " + generator + " " + gofront.LibraryDigest() })

func (compiler) Toolchain() (driver.Toolchain, error) {
	return driver.Toolchain{Description: "built in", Identity: identity()}, nil
}

func (c compiler) Compile(ctx context.Context, job *driver.Job, files driver.Files) (*driver.Image, error) {
	job, trace := traced(job)
	config, emit, err := c.target(job)
	if err != nil {
		return nil, err
	}
	kernels, err := lowered(ctx, job, files, config, trace)
	if err != nil {
		return nil, err
	}
	if trace != nil {
		return trace.image(kernels, emit)
	}
	return imageOf(kernels, emit), nil
}

func lowered(ctx context.Context, job *driver.Job, files driver.Files, config lower.Config, trace *tracer) ([]*ir.Kernel, error) {
	if len(job.Flags) > 0 || len(job.IncludeDirs) > 0 || job.Standard != "" {
		return nil, errors.New("flags, include folders and a standard are for C++, not for Go kernels")
	}
	kernels, err := frontEnd(ctx, job, files)
	for i := 0; i < len(kernels) && err == nil; i++ {
		if trace != nil {
			trace.begin(kernels[i])
			config.Trace = trace.pass
		}
		kernels[i], err = lower.Run(ctx, kernels[i], config)
	}
	return kernels, err
}

func frontEnd(ctx context.Context, job *driver.Job, files driver.Files) ([]*ir.Kernel, error) {
	if !job.Expression {
		return gofront.Compile(ctx, job, files)
	}
	var kernels []*ir.Kernel
	for spec := range strings.Lines(job.Text) {
		k, err := fused.Build(spec)
		if err != nil {
			return nil, err
		}
		k.Symbol = fused.NameAt(len(kernels))
		k.Name, kernels = k.Symbol, append(kernels, k)
	}
	return kernels, nil
}

func imageOf(kernels []*ir.Kernel, emit Emit) *driver.Image {
	format, code := emit(kernels)
	return &driver.Image{Format: format, Code: code, Kernels: descriptions(kernels)}
}

func descriptions(kernels []*ir.Kernel) (list []driver.Kernel) {
	for _, k := range kernels {
		list = append(list, k.Kernel)
	}
	return list
}
