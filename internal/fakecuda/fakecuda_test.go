package fakecuda_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/testenv"
)

const sumSymbol = "_ZN2ns3sumIiLi4EEEvPT_"

// client calls the fake directly, with device 0 current and a stream.
type client struct {
	*testing.T
	arena           ffi.Arena
	context, stream uintptr
	host            []byte // registered
}

func (s *client) want(code int, symbol string, args ...uintptr) {
	s.Helper()
	if got := fakecuda.Call(symbol, args...); got != code {
		s.Errorf("%s gave %d, want %d", symbol, got, code)
	}
}

// get returns what a function's first parameter receives.
func (s *client) get(symbol string, args ...uintptr) uintptr {
	s.Helper()
	result := new(uintptr)
	s.want(0, symbol, append([]uintptr{ffi.Ref(&s.arena, result)}, args...)...)
	return *result
}

func open(t *testing.T) *client {
	fakecuda.Install(t)
	runtime.LockOSThread()
	s := &client{T: t, host: make([]byte, 64)}
	s.want(0, "cuInit", 0)
	s.context = s.get("cuDevicePrimaryCtxRetain", 0)
	s.want(0, "cuCtxSetCurrent", s.context)
	s.stream = s.get("cuStreamCreate", 1)
	s.want(0, "cuMemHostRegister", ffi.Slice(&s.arena, s.host), 64, 0)
	t.Cleanup(func() {
		fakecuda.Call("cuStreamDestroy", s.stream)
		fakecuda.Call("cuDevicePrimaryCtxRelease", 0)
		fakecuda.Call("cuCtxSetCurrent", 0)
		s.arena.Release()
		runtime.UnlockOSThread()
	})
	return s
}

func (s *client) read(p uintptr) uint32 {
	s.Helper()
	s.want(0, "cuMemcpyDtoHAsync", ffi.Address(s.host), p, 4, s.stream)
	s.want(0, "cuStreamSynchronize", s.stream)
	return binary.NativeEndian.Uint32(s.host)
}

func (s *client) pool() uintptr {
	return s.get("cuMemPoolCreate", ffi.Ref(&s.arena, &[22]int32{1, 0, 1}))
}

func (s *client) kernel(cubin []byte, symbol string) uintptr {
	s.Helper()
	library := s.get("cuLibraryLoadData", ffi.Slice(&s.arena, cubin), 0, 0, 0, 0, 0, 0)
	return s.get("cuLibraryGetKernel", library, s.arena.String(symbol))
}

func (s *client) launch(code int, kernel, grid, block, shared uintptr, args ...uintptr) {
	s.Helper()
	pointers := make([]uintptr, len(args))
	for i := range args {
		pointers[i] = ffi.Ref(&s.arena, &args[i])
	}
	s.want(code, "cuLaunchKernel", kernel, grid, 1, 1, block, 1, 1, shared, s.stream, ffi.Slice(&s.arena, pointers), 0)
}

func TestContextsAreEnforced(t *testing.T) {
	s := open(t)
	result := ffi.Ref(&s.arena, new(uintptr))
	other := s.get("cuDevicePrimaryCtxRetain", 1)
	s.want(0, "cuCtxPushCurrent", other)
	s.want(201, "cuStreamSynchronize", s.stream)
	s.want(0, "cuDevicePrimaryCtxRelease", 1)
	s.want(709, "cuMemAlloc", result, 4)
	s.get("cuCtxPopCurrent")
	s.want(0, "cuStreamSynchronize", s.stream)
	s.get("cuCtxPopCurrent")
	s.want(201, "cuMemAlloc", result, 4)
	s.want(201, "cuCtxPopCurrent", result)
	s.want(0, "cuCtxSetCurrent", s.context)
}

func TestCopiesAreChecked(t *testing.T) {
	s := open(t)
	p, host := s.get("cuMemAlloc", 16), ffi.Address(s.host)
	if got := s.read(p); got != 0xA5A5A5A5 {
		t.Errorf("new memory holds %#x", got)
	}
	s.want(1, "cuMemcpyHtoDAsync", p, ffi.Slice(&s.arena, make([]byte, 16)), 16, s.stream)
	s.want(1, "cuMemcpyHtoDAsync", p, host+60, 16, s.stream)
	s.want(1, "cuMemcpyHtoDAsync", p+1, host, 16, s.stream)
	s.want(1, "cuMemcpyDtoDAsync", p, p+4, 8, s.stream)
	s.want(1, "cuMemsetD32Async", p+2, 0, 1, s.stream)
	s.want(712, "cuMemHostRegister", host+8, 8, 0)
	s.want(0, "cuMemFree", p)
	s.want(1, "cuMemFree", p)
	s.want(1, "cuMemsetD8Async", p, 0, 1, s.stream)
}

func TestLargeZeroFillKeepsItsNeighbours(t *testing.T) {
	s := open(t)
	const size = 9 << 20
	p := s.get("cuMemAlloc", size+8)
	s.want(0, "cuMemsetD8Async", p+4, 0, size, s.stream)
	got := []uint32{s.read(p), s.read(p + 4), s.read(p + 1<<20), s.read(p + size), s.read(p + size + 4)}
	if want := []uint32{0xA5A5A5A5, 0, 0, 0, 0xA5A5A5A5}; !slices.Equal(got, want) {
		t.Errorf("got %#x, want %#x", got, want)
	}
	s.want(0, "cuMemFree", p)
}

func TestWorkOnDeadMemoryPoisons(t *testing.T) {
	for _, symbol := range []string{"cuMemFree", "cuMemHostUnregister"} {
		t.Run(symbol, func(t *testing.T) {
			s := open(t)
			p, release := s.get("cuMemAlloc", 4), fakecuda.Hold()
			s.want(0, "cuMemcpyDtoHAsync", ffi.Address(s.host), p, 4, s.stream)
			s.want(600, "cuStreamQuery", s.stream)
			s.want(0, symbol, map[string]uintptr{"cuMemFree": p, "cuMemHostUnregister": ffi.Address(s.host)}[symbol])
			release()
			s.want(700, "cuStreamSynchronize", s.stream)
			if s.host[0] != 0 {
				t.Error("the copy ran")
			}
			fakecuda.Reset()
			s.want(0, "cuStreamSynchronize", s.stream)
		})
	}
}

func TestPoolsFollowStreamOrder(t *testing.T) {
	s := open(t)
	const size = 600 << 20
	pool, other := s.pool(), s.get("cuStreamCreate", 1)
	before, release := fakecuda.Live(), fakecuda.Hold()
	s.want(0, "cuMemFreeAsync", s.get("cuMemAllocFromPoolAsync", size, pool, s.stream), s.stream)
	s.want(2, "cuMemAllocFromPoolAsync", ffi.Ref(&s.arena, new(uintptr)), size, pool, other)
	p := s.get("cuMemAllocFromPoolAsync", size, pool, s.stream)
	if live := fakecuda.Live(); live.Allocations != before.Allocations+1 || live.Bytes != before.Bytes+size {
		t.Errorf("live objects went from %+v to %+v", before, live)
	}
	s.want(0, "cuMemFreeAsync", p, s.stream)
	release()
	s.want(0, "cuStreamSynchronize", s.stream)
	s.want(0, "cuMemFreeAsync", s.get("cuMemAllocFromPoolAsync", size, pool, other), other)
	s.want(0, "cuCtxSynchronize")
}

func TestInjection(t *testing.T) {
	s := open(t)
	fakecuda.FailAfter("cuStreamQuery", 999, 1, 2)
	for _, code := range []int{0, 999, 999, 0} {
		s.want(code, "cuStreamQuery", s.stream)
	}
	if got := fakecuda.Calls("cuStreamQuery"); got != 4 {
		t.Errorf("counted %d calls, want 4", got)
	}
}

func TestKernels(t *testing.T) {
	fakecuda.Install(t)
	const file = "testdata/kernels.cu"
	path := filepath.Join(t.TempDir(), "kernels.cubin")
	log, err := exec.Command(testenv.Tool(t, "nvcc"), "-cubin", "-arch=sm_90", "-Xptxas=-v", "-o", path, file).CombinedOutput()
	if err != nil {
		t.Fatalf("nvcc: %v\n%s", err, log)
	}
	cubin, source := readFile(t, path), readFile(t, file)
	fakecuda.AddKernels(t, string(source), "ns::sum<int, 4>", "narrow", "misbehave")

	t.Run("sum", func(t *testing.T) {
		s := open(t)
		static := s.get("cuFuncGetAttribute", 1, s.get("cuKernelGetFunction", s.kernel(cubin, sumSymbol)))
		if !strings.Contains(string(log), fmt.Sprintf(" %d bytes smem", static)) {
			t.Errorf("the kernel has %d static shared bytes, but ptxas says:\n%s", static, log)
		}
		runSum(s, cubin)
	})
	t.Run("narrow floats", func(t *testing.T) {
		s := open(t)
		p := s.get("cuMemAlloc", 4)
		s.launch(0, s.kernel(cubin, "_Z6narrowPi6__half13__nv_bfloat1613__nv_fp8_e4m3"), 1, 1, 0, p, 0x3C00, 0x4000, 0x44)
		if got := s.read(p); got != 123 {
			t.Errorf("got %d, want 123", got)
		}
	})
	t.Run("limits", func(t *testing.T) {
		s := open(t)
		kernel := s.kernel(cubin, sumSymbol)
		for _, shape := range [][3]uintptr{{0, 1, 0}, {1 << 31, 1, 0}, {1, 0, 0}, {1, 1025, 0}, {1, 1, 48 << 10}} {
			s.launch(1, kernel, shape[0], shape[1], shape[2], 0)
		}
	})
	t.Run("faults", func(t *testing.T) {
		s := open(t)
		kernel, p := s.kernel(cubin, "misbehave"), s.get("cuMemAlloc", 16)
		for how, code := range []int{700, 716, 710, 700, 700, 719, 0} {
			s.launch(0, kernel, 2, 2, 0, p, uintptr(how))
			s.want(code, "cuStreamSynchronize", s.stream)
			if complaints := fakecuda.Complaints(); strings.Contains(complaints, "misbehave") != (code != 0) {
				t.Errorf("case %d left the complaints %q", how, complaints)
			}
			fakecuda.Reset()
		}
	})
	t.Run("child process", func(t *testing.T) {
		child := exec.Command(os.Args[0])
		child.Env = append(fakecuda.Env(), fakecuda.FailEnv("cuDeviceGetCount", 999), childCubin+"="+path)
		// The launch succeeds only where the kernel is known.
		if output, err := child.CombinedOutput(); err != nil || string(output) != "999 0\n" {
			t.Errorf("the child printed %q, with error %v", output, err)
		}
	})
}

func runSum(s *client, cubin []byte) {
	const threads = 300 * 128
	p := s.get("cuMemAlloc", 4)
	s.want(0, "cuMemsetD32Async", p, 0, 1, s.stream)
	s.launch(0, s.kernel(cubin, sumSymbol), threads/128, 128, 512, p)
	if got, want := s.read(p), uint32(threads*(threads-1)/2); got != want {
		s.Errorf("got %d, want %d", got, want)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const childCubin = "KILN_TEST_CHILD_CUBIN"

func TestMain(m *testing.M) {
	if path := os.Getenv(childCubin); path != "" {
		runChild(path)
		return
	}
	m.Run()
}

// runChild knows the fake only through the environment.
func runChild(path string) {
	library, err := ffi.Open(os.Getenv("KILN_CUDA_DRIVER"))
	if err != nil {
		panic(err)
	}
	cubin, err := os.ReadFile(path)
	if err != nil {
		panic(err)
	}
	runtime.LockOSThread()
	var arena ffi.Arena
	defer arena.Release()
	call := func(symbol string, args ...uintptr) int32 { return int32(library.Func(symbol).CallPinned(args...)) }
	result := new(uintptr)
	out := ffi.Ref(&arena, result)
	call("cuInit", 0)
	call("cuDevicePrimaryCtxRetain", out, 0)
	call("cuCtxSetCurrent", *result)
	call("cuLibraryLoadData", out, ffi.Slice(&arena, cubin), 0, 0, 0, 0, 0, 0)
	call("cuLibraryGetKernel", out, *result, arena.String(sumSymbol))
	launched := call("cuLaunchKernel", *result, 1, 1, 1, 128, 1, 1, 512, 0, ffi.Slice(&arena, []uintptr{out}), 0)
	fmt.Println(call("cuDeviceGetCount", out), launched)
}
