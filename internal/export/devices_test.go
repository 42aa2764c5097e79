package export_test

import (
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
)

func TestHostAndDeviceModulesSideBySide(t *testing.T) {
	const text = `extern "C" {
__global__ void side_add(int* x, int n) { x[threadIdx.x] += n; }
__global__ void side_scale(int* x, int n) { x[threadIdx.x] *= n; }
}`
	fakecuda.Install(t)
	fakecuda.AddKernels(t, text, "side_add", "side_scale")
	source := kiln.Text("side.cu", text)
	library := kiln.Binary("side.so", newFolder(t).export("side.so", source, kiln.EmitShared()).Code())
	load := func(name string, source kiln.Source) *kiln.Module {
		dev, err := kiln.Open(kiln.Named(name), kiln.WithCompiler(compiler))
		must(t, err)
		t.Cleanup(func() { must(t, dev.Close()) })
		module, err := dev.Compile(t.Context(), source)
		must(t, err)
		return module
	}
	host, gpu, exported := load("cpu", source), load("cuda", source), load("cpu", library)

	values := []int32{1, 2}
	run := func(module *kiln.Module, kernel string, n int) {
		k, errKernel := module.Kernel(kernel)
		x, errUpload := kiln.Upload(module.Device(), values)
		must(t, errKernel, errUpload)
		must(t, k.Launch(kiln.Grid(1).Block(2), x, n), x.Read(t.Context(), values))
	}
	before := fakecuda.Calls("cuLaunchKernel")
	run(host, "side_add", 1)
	run(gpu, "side_scale", 10)
	run(exported, "side_add", 3)
	must(t, host.Close())
	run(gpu, "side_add", 100)
	run(exported, "side_scale", 2)
	if launches := fakecuda.Calls("cuLaunchKernel") - before; !slices.Equal(values, []int32{246, 266}) || launches != 2 {
		t.Errorf("got %v, with %d launches on the GPU", values, launches)
	}

	k, errKernel := exported.Kernel("side_add")
	foreign, errUpload := kiln.Upload(gpu.Device(), values)
	must(t, errKernel, errUpload)
	if k.Launch(kiln.Grid(1).Block(2), foreign, 1) == nil {
		t.Error("a kernel of the CPU takes a buffer of the GPU")
	}
}
