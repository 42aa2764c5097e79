package plugin_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/driver/plugin"
	"github.com/kiln/kiln/internal/backend/host"
	"github.com/kiln/kiln/internal/cudatool"
	"github.com/kiln/kiln/internal/detour"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/objfile"
	"github.com/kiln/kiln/internal/testenv"
)

// bench is a device that gives its code to a vendor's own compiler, and compares the result with what Kiln
// says of each kernel. It runs nothing, and keeps the arguments of the last launch.
type bench struct {
	plugin.Toolchain
	info   driver.Info
	memory [][]byte
	args   []byte
}

var testBench = new(bench)

func init() { driver.Register("bench", testBench) }

func (b *bench) Devices() ([]driver.Info, error) { return []driver.Info{b.info}, nil }

func (b *bench) Open(int) (driver.Device, error) {
	return plugin.Blocking{
		Alloc: func(size int64) (driver.Pointer, error) {
			b.memory = append(b.memory, host.Aligned(int(size)))
			return driver.Pointer(ffi.Address(b.memory[len(b.memory)-1])), nil
		},
		Free:     func(driver.Pointer) error { return nil },
		Upload:   func(dst driver.Pointer, src []byte) error { copy(ffi.Bytes(uintptr(dst), len(src)), src); return nil },
		Download: func(dst []byte, src driver.Pointer) error { copy(dst, ffi.Bytes(uintptr(src), len(dst))); return nil },
		Load:     b.load,
		Run:      func(_ driver.Function, call *driver.Call) error { b.args = slices.Clone(call.Args); return nil },
	}.Device()
}

func (b *bench) load(image *driver.Image) (_ driver.Module, err error) {
	ctx, job, code := context.Background(), &driver.Job{Arch: strings.TrimPrefix(b.info.Target, "bench:")}, image.Code
	switch b.Takes {
	case plugin.CUDA:
		_, code, err = detour.NVRTC.Translate(ctx, job, code)
	case plugin.HIP:
		_, code, err = detour.Hiprtc.Translate(ctx, job, code)
	default:
		var kit *cudatool.Toolkit
		if kit, err = cudatool.Find(""); err == nil {
			code, _, err = kit.Assemble(ctx, driver.LinkInput{Name: "k.ptx", Format: driver.PTX, Code: code}, job.Arch, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	return machineCode{kernels: must(objfile.Read(code)).Kernels}, nil
}

type machineCode struct {
	driver.ModuleDefaults
	driver.FunctionDefaults
	kernels []driver.Kernel
}

func (m machineCode) Function(k *driver.Kernel) (driver.Function, error) {
	i := slices.IndexFunc(m.kernels, func(each driver.Kernel) bool { return each.Symbol == k.Symbol })
	if i < 0 {
		return nil, errors.New("there is no such symbol")
	}
	said, saidSize := k.Layout()
	if offsets, size := m.kernels[i].Layout(); !slices.Equal(offsets, said) || size != saidSize {
		return nil, fmt.Errorf("the parameters start at %v and end at %d, but Kiln says %v and %d", offsets, size, said, saidSize)
	}
	return m, nil
}

func (machineCode) Attributes() driver.Attributes { return driver.Attributes{MaxThreads: 256} }

func (machineCode) Close() error { return nil }

func openBench(t *testing.T, takes plugin.Code, arch string, warp, threads int) (*kiln.Compiler, *kiln.Device, error) {
	*testBench = bench{
		Toolchain: plugin.Toolchain{Takes: takes},
		info:      driver.Info{Target: "bench:" + arch, GPU: true, Memory: 1 << 30, WarpSize: warp, MaxThreads: threads, SharedMemory: 32 << 10},
	}
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))
	t.Cleanup(func() { compiler.Close() })
	dev, err := kiln.Open(kiln.Named("bench"), kiln.WithCompiler(compiler))
	if err == nil {
		t.Cleanup(func() { dev.Close() })
	}
	return compiler, dev, err
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

type padded struct {
	A int8
	B float64
	C uint16
}

const (
	oddInGo = `package k
import "github.com/kiln/kiln/gpu"
type Padded struct { A int8; B float64; C uint16 }
func Odd(t gpu.Thread, on bool, x []float32, n int16, p Padded, last uint32) {
	if on { x[t.Index()] = gpu.BlockSum(t, x[n]) + float32(p.B) + float32(p.C) + float32(last) }
}`
	oddInCUDA = `struct Padded { signed char a; double b; unsigned short c; };
__global__ void Odd(bool on, float* x, short n, Padded p, unsigned last) { if (on) x[threadIdx.x] = x[n] + p.b + p.c + last; }`
)

// The forms that only a GPU runs. The examples and package foreign run the others.
func TestVendorsTakeTheCode(t *testing.T) {
	for _, c := range []struct {
		takes      plugin.Code
		arch, home string
		warp       int
	}{{plugin.PTX, "sm_80", "CUDA_HOME", 32}, {plugin.CUDA, "sm_80", "CUDA_HOME", 32}, {plugin.HIP, "gfx90a", "ROCM_PATH", 64}} {
		t.Run(string(c.takes), func(t *testing.T) {
			testenv.Dir(t, c.home)
			compiler, dev, err := openBench(t, c.takes, c.arch, c.warp, 256)
			x := must(kiln.Alloc[float32](must(dev, err), 8))
			sources := []kiln.Source{kiln.Text("odd.go", oddInGo)}
			if c.takes == plugin.PTX {
				bundle := must(kiln.Bundle(must(compiler.Compile(t.Context(), dev.Info().Target, sources[0], kiln.ForBundle()))))
				sources = append(sources, kiln.Text("odd.cu", oddInCUDA), kiln.Binary("odd.kiln", bundle))
			}
			for _, source := range sources {
				m, err := dev.Compile(t.Context(), source)
				if err != nil {
					t.Fatal(err)
				}
				must(0, errors.Join(must(m.Kernel("Odd")).Launch(kiln.For(8), true, x, 3, padded{1, 2, 3}, 0xfeed), dev.Wait(t.Context())))
				if args := testBench.args; binary.LittleEndian.Uint64(args[8:]) != uint64(x.Pointer()) || !strings.Contains(string(args), "\xed\xfe\x00\x00") {
					t.Errorf("the arguments are %x", args)
				}
			}
			if err := array.Eval(t.Context(), array.Wrap(x, 2, 4).Sum(1)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestADeviceMustSuitItsCode(t *testing.T) {
	for _, c := range []struct {
		takes         plugin.Code
		arch          string
		warp, threads int
		want          string
	}{
		{plugin.OpenCL, "any", 32, 256, "bench:0: warps of opencl code for bench:any have a size of 1, but the driver gives 32"},
		{plugin.HIP, "gfx90a", 32, 256, "have a size of 64, but the driver gives 32"},
		{plugin.HIP, "gfx1100", 64, 256, "have a size of 32, but the driver gives 64"},
		{plugin.C, "any", 1, 256, "have a size of 32, but the driver gives 1"},
		{plugin.HIP, "mi300", 64, 256, `"mi300" is not an AMD GPU`},
		{plugin.OpenCL, "any", 1, 4096, "blocks of at most 1024 threads, but the driver gives 4096"},
	} {
		if _, _, err := openBench(t, c.takes, c.arch, c.warp, c.threads); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
