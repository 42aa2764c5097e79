package gokernel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/emit/lanes"
	"github.com/kiln/kiln/internal/entry"
	"github.com/kiln/kiln/internal/export"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

// CPU returns the compiler for the host's cores, which hands C to the host's compiler.
func CPU() driver.Compiler { return cpuCompiler{compiler{inC}} }

type cpuCompiler struct{ compiler }

func inC(job *driver.Job) (lower.Config, Emit, error) {
	level, err := cc.Level(job.Arch)
	config := lower.Config{WarpSize: entry.WarpSize, Plain: job.Debug, Lanes: true, Fuse: !job.NoFusion && level != "x86-64" && level != "x86-64-v2"}
	switch {
	case err != nil:
		return config, nil, err
	case job.Format == driver.IR:
		return config, asIR, nil
	case !slices.Contains([]driver.Format{"", driver.Source, driver.Object, driver.Shared}, job.Format):
		return config, nil, fmt.Errorf("cpu has no %s", job.Format)
	}
	options := lanes.Options{Scalar: job.Debug, LineInfo: job.Debug || job.LineInfo}
	return config, func(kernels []*ir.Kernel) (driver.Format, []byte) {
		return driver.Source, lanes.Module(kernels, options)
	}, nil
}

func (cpuCompiler) Toolchain() (driver.Toolchain, error) {
	tool, err := cc.Find(cc.C)
	if err != nil {
		return driver.Toolchain{}, err
	}
	return driver.Toolchain{Description: tool.Description, Identity: identity() + " " + tool.Identity}, nil
}

func (c cpuCompiler) Compile(ctx context.Context, job *driver.Job, files driver.Files) (*driver.Image, error) {
	image, err := c.compiler.Compile(ctx, job, files)
	if err != nil || image.Format == driver.IR {
		return image, err
	}
	if job.Format != "" {
		var wrappers string
		if wrappers, image.Header, err = export.Wrap(image, job.Name); err != nil {
			return nil, err
		}
		if image.Code = append(image.Code, wrappers...); job.Format == driver.Source {
			return image, nil
		}
	}
	tool, err := cc.Find(cc.C)
	if err != nil {
		return nil, err
	}
	request := &cc.Request{Source: string(image.Code), Level: job.Arch, Flags: flags(job, tool.Clang()), Format: driver.Shared}
	if job.Format == driver.Object {
		request.Format = driver.Object
	}
	code, log, err := tool.Build(ctx, request)
	if errors.Is(err, cc.ErrRejected) {
		return nil, fmt.Errorf("%s rejects the C that Kiln made of %s:\n%s", tool.Description, job.Name, log)
	} else if err != nil {
		return nil, err
	}
	image.Format, image.Code = request.Format, code
	return image, nil
}

func flags(job *driver.Job, clang bool) []string {
	list := lanes.Flags(clang)
	switch {
	case job.Debug:
		list = append(list, "-g", "-O0")
	case job.LineInfo:
		list = append(list, "-g1")
	}
	return list
}
