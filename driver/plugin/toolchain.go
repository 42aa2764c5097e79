package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/amdgpu"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/entry"
	"github.com/kiln/kiln/internal/gokernel"
	"github.com/kiln/kiln/internal/hostcuda"
	"github.com/kiln/kiln/internal/nvrtc"
)

// Code is a form in which Kiln gives kernels to a plug-in.
type Code string

// The forms of code. Go kernels and arrays come in each, and CUDA C++ as PTX and as a Library.
// Warps have 32 threads unless a form says otherwise. docs/plugins.md says how each form is launched.
const (
	// OpenCL is OpenCL C 1.2 or later, for blocks of up to 1,024 threads and warps of one. A kernel takes all of
	// driver.Call.Args as one argument, and then its dynamic shared memory and the size of that, a uint.
	OpenCL Code = "opencl"
	// CUDA is CUDA C++11 that includes no header. The architecture is such as sm_80.
	CUDA Code = "cuda"
	// HIP is HIP C++ for Clang that includes no header. The architecture is such as gfx90a, and decides the size of a warp.
	HIP Code = "hip"
	// C is C99 with GNU extensions, which includes no header. Compiled, it is a Library.
	C Code = "c"
	// PTX is for an architecture such as sm_80.
	PTX Code = "ptx"
	// Library is a shared library for the host, with a kiln_kernel of kiln_plugin.h for each kernel.
	// The architecture is one of the device cpu, such as [HostArch] gives.
	Library Code = "library"
)

// Binary is the format of an image that [Toolchain.Build] has made.
const Binary driver.Format = "binary"

// HostArch names the instructions that the host's processor has, such as "x86-64-v3".
func HostArch() (string, error) { return cc.Level("") }

// Toolchain says what code a family's devices take. The architecture of a job is what follows the
// colon in the device's Info.Target, and is the plug-in's to choose unless its Code says otherwise.
type Toolchain struct {
	Takes Code
	// Build, if it is set, turns that code into what the device loads, and Kiln caches the result. It may be
	// called from any goroutine at once, and in a worker process. It should return soon after ctx ends.
	Build func(ctx context.Context, job *driver.Job, code []byte) ([]byte, error)
	// Find describes the tools that Build uses, as driver.Compiler.Toolchain does. Build needs it.
	Find func() (driver.Toolchain, error)
}

// front is one of Kiln's compilers, and the format to ask it for.
type front struct {
	driver.Compiler
	format driver.Format
}

var fronts = sync.OnceValue(func() map[Code][]front {
	return map[Code][]front{
		OpenCL:  {{gokernel.New(gokernel.OpenCL), ""}},
		CUDA:    {{gokernel.New(gokernel.PTX), driver.Source}},
		HIP:     {{gokernel.New(gokernel.HIP), driver.Source}},
		C:       {{gokernel.New(gokernel.PlainC), ""}},
		PTX:     {{nvrtc.New(), driver.PTX}, {gokernel.New(gokernel.PTX), driver.PTX}},
		Library: {{gokernel.CPU(), ""}, {hostcuda.New(), ""}},
	}
})

// Check reports what is wrong with the toolchain. Its compilers give the same error.
func (t Toolchain) Check() error {
	if fronts()[t.Takes] == nil {
		return fmt.Errorf("the plug-in takes %q, which is none of %q", t.Takes, slices.Sorted(maps.Keys(fronts())))
	}
	if t.Build != nil && t.Find == nil {
		return errors.New("the plug-in builds code, but does not say with what, so the cache could not tell when that changes")
	}
	return nil
}

// Compilers is the method of that name of a [driver.Driver], which can embed a Toolchain to have it.
func (t Toolchain) Compilers() (list []driver.Compiler) {
	known := fronts()[t.Takes]
	if known == nil {
		known = fronts()[C] // It only gives the error.
	}
	for _, f := range known {
		list = append(list, &compiler{f, t})
	}
	return list
}

type compiler struct {
	front
	then Toolchain
}

func (c *compiler) Toolchain() (driver.Toolchain, error) {
	if err := c.then.Check(); err != nil {
		return driver.Toolchain{}, err
	}
	found, err := c.front.Toolchain()
	if found.Identity += " " + string(c.then.Takes); err != nil || c.then.Find == nil {
		return found, err
	}
	own, err := c.then.Find()
	if err != nil {
		return driver.Toolchain{}, err
	}
	return driver.Toolchain{Description: found.Description + ", then " + own.Description, Identity: found.Identity + " " + own.Identity}, nil
}

// CheckDevice is asked before a device is listed. Code for another size of warp would run, and give wrong results.
func (c *compiler) CheckDevice(info *driver.Info) error {
	lanes := entry.WarpSize
	switch c.then.Takes {
	case OpenCL:
		lanes = 1
	case HIP:
		_, arch, _ := strings.Cut(info.Target, ":")
		target, err := amdgpu.Parse(arch)
		if err != nil {
			return err
		}
		lanes = target.WarpSize()
	}
	switch err := c.then.Check(); {
	case err != nil:
		return err
	case info.WarpSize != lanes:
		return fmt.Errorf("warps of %s code for %s have a size of %d, but the driver gives %d", c.then.Takes, info.Target, lanes, info.WarpSize)
	case info.MaxThreads > entry.MaxThreads:
		return fmt.Errorf("kernels are made for blocks of at most %d threads, but the driver gives %d", entry.MaxThreads, info.MaxThreads)
	}
	return nil
}

func (c *compiler) Compile(ctx context.Context, job *driver.Job, files driver.Files) (*driver.Image, error) {
	first := *job
	first.Format = cmp.Or(job.Format, c.format)
	if c.then.Takes == Library && job.Arch == "" {
		// The cache would not know which processor the code is for.
		return nil, errors.New("the target must name an architecture, such as x86-64-v3")
	}
	image, err := c.front.Compile(ctx, &first, files)
	if err != nil || job.Format != "" {
		return image, err
	}
	for i := range image.Kernels {
		// CUDA C++ on the host reports faults that have no site.
		if k := &image.Kernels[i]; c.then.Takes == Library && c.Language() == driver.CUDA && len(k.Sites) == 0 {
			k.Sites = []driver.Site{{}}
		}
	}
	if c.then.Build == nil || len(image.Kernels) == 0 {
		return image, nil
	}
	if image.Code, err = c.then.Build(ctx, job, image.Code); err != nil {
		return nil, fmt.Errorf("building the %s code of %s: %w", c.then.Takes, job.Name, err)
	}
	image.Format = Binary
	return image, nil
}
