package gpu_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/internal/testenv"
)

// values gives the value of a code in each of the four types.
func values(code uint16) [4]float32 {
	return [4]float32{
		gpu.Float16FromBits(code).Float32(), gpu.BFloat16FromBits(code).Float32(),
		gpu.Float8E4M3FromBits(uint8(code)).Float32(), gpu.Float8E5M2FromBits(uint8(code)).Float32(),
	}
}

func codes(x float64) [4]uint16 {
	return [4]uint16{gpu.ToFloat16(x).Bits(), gpu.ToBFloat16(x).Bits(), uint16(gpu.ToFloat8E4M3(x).Bits()), uint16(gpu.ToFloat8E5M2(x).Bits())}
}

func same(a, b float32) bool {
	return math.Float32bits(a) == math.Float32bits(b) || math.IsNaN(float64(a)) && math.IsNaN(float64(b))
}

// inputs has every value of every type, every tie between two, the float32 and
// float64 numbers on both sides of those, and random numbers.
func inputs() []float64 {
	var list []float64
	add := func(x float64) {
		list = append(list, x, math.Nextafter(x, 0), math.Nextafter(x, 2*x),
			float64(math.Nextafter32(float32(x), 0)), float64(math.Nextafter32(float32(x), float32(2*x))))
	}
	for kind, count := range []int{1 << 16, 1 << 16, 1 << 8, 1 << 8} {
		for code := range count {
			x, before := float64(values(uint16(code))[kind]), float64(values(uint16(code - 1))[kind])
			add(x)
			add((x + before) / 2)
			if next := float64(values(uint16(code + 1))[kind]); math.IsInf(next, 0) || math.IsNaN(next) {
				add(x + (x-before)/2) // where overflow starts
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		list = append(list, math.Float64frombits(random.Uint64()), float64(math.Float32frombits(random.Uint32())))
	}
	return append(list, math.MaxFloat64, -math.SmallestNonzeroFloat64, math.Inf(1), math.Inf(-1))
}

func TestFloat16AgainstAnotherLibrary(t *testing.T) {
	for code := range 1 << 16 {
		if got, want := values(uint16(code))[0], float16.Frombits(uint16(code)).Float32(); !same(got, want) {
			t.Fatalf("%#04x is %g, want %g", code, got, want)
		}
	}
	for _, x := range inputs() {
		if got, want := gpu.ToFloat16(float32(x)).Float32(), float16.Fromfloat32(float32(x)).Float32(); !same(got, want) {
			t.Fatalf("%g becomes %g, want %g", float32(x), got, want)
		}
	}
}

// reference prints what values gives for every code, then what codes gives for every input.
const reference = `
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
int main() {
	for (int i = 0; i < 65536; i++) {
		unsigned short code = i;
		__nv_fp8_e4m3 a; a.__x = i;
		__nv_fp8_e5m2 b; b.__x = i;
		float values[] = {__half(__half_raw{code}), __nv_bfloat16(__nv_bfloat16_raw{code}), float(a), float(b)};
		fwrite(values, sizeof values, 1, stdout);
	}
	for (double x; fread(&x, sizeof x, 1, stdin);) {
		unsigned short codes[] = {__half_raw(__double2half(x)).x, __nv_bfloat16_raw(__double2bfloat16(x)).x, __nv_fp8_e4m3(x).__x, __nv_fp8_e5m2(x).__x};
		fwrite(codes, sizeof codes, 1, stdout);
	}
}`

func TestFloatsAgainstTheToolkit(t *testing.T) {
	includes, _ := filepath.Glob(filepath.Join(testenv.Dir(t, "CUDA_HOME"), "targets", "*", "include"))
	if len(includes) == 0 {
		testenv.Missing(t, "CUDA_HOME has no headers")
	}
	program := filepath.Join(t.TempDir(), "reference")
	build := exec.Command(testenv.Tool(t, "g++"), "-I"+includes[0], "-o", program, "-xc++", "-")
	build.Stdin = strings.NewReader(reference)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	list := inputs()
	in, _ := binary.Append(nil, binary.NativeEndian, list)
	run := exec.Command(program)
	run.Stdin = bytes.NewReader(in)
	out, err := run.Output()
	if err != nil || len(out) != 16<<16+8*len(list) {
		t.Fatalf("%d bytes: %v", len(out), err)
	}
	for code := range 1 << 16 {
		for kind, got := range values(uint16(code)) {
			if want := math.Float32frombits(binary.NativeEndian.Uint32(out[16*code+4*kind:])); !same(got, want) {
				t.Fatalf("%#04x of type %d is %g, want %g", code, kind, got, want)
			}
		}
	}
	for i, x := range list {
		for kind, got := range codes(x) {
			want := binary.NativeEndian.Uint16(out[16<<16+8*i+2*kind:])
			if !same(values(got)[kind], values(want)[kind]) { // NaNs may differ in their bits.
				t.Fatalf("%x becomes %#04x of type %d, want %#04x", x, got, kind, want)
			}
		}
	}
}

func BenchmarkFloat16RoundTrip(b *testing.B) {
	x := float32(0.1)
	for b.Loop() {
		gpu.ToFloat16(x).Float32()
	}
}

func ExampleToFloat16() {
	h := gpu.ToFloat16(0.1)
	fmt.Printf("%v is %#04x\n", h, h.Bits())
	fmt.Println(gpu.ToFloat16(1e5), gpu.ToBFloat16(1e5), gpu.ToFloat8E4M3(1e5), gpu.ToFloat8E5M2(1e5))
	// Output:
	// 0.099975586 is 0x2e66
	// +Inf 99840 448 57344
}
