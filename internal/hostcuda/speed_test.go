package hostcuda_test

import (
	"testing"

	"github.com/kiln/kiln"
)

const timed = `
	#define I int i = blockIdx.x * blockDim.x + threadIdx.x
	__global__ void saxpy(const float* x, float* y, int n) { I; if (i < n) y[i] += 2 * x[i]; }
	__global__ void stencil(const float* x, float* y, int n) { I; if (i > 0 && i < n - 1) y[i] = (x[i - 1] + x[i] + x[i + 1]) / 3; }
	__global__ void barrier(const float* x, float* y, int n) {
		__shared__ float tile[256];
		I;
		float sum = x[i];
		for (int turn = 0; turn < 16; turn++) {
			tile[threadIdx.x] = sum;
			__syncthreads();
			sum += tile[(threadIdx.x + turn) % 256];
			__syncthreads();
		}
		y[i] = sum;
	}
	__global__ void shuffle(const float* x, float* y, int n) {
		I;
		float sum = x[i];
		for (int turn = 0; turn < 32; turn++) sum += __shfl_xor_sync(~0u, sum, turn);
		y[i] = sum;
	}
	__global__ void lockstep(const float* x, volatile float* y, int n) { I; y[i] = x[i]; }`

// With -cpu 1, a step is one thread, or one of its waits, on one core.
func BenchmarkThreads(b *testing.B) {
	const n = 1 << 16
	dev := open(b)
	m := must(dev.Compile(b.Context(), kiln.Text("timed.cu", timed)))(b)
	x, y := must(kiln.Alloc[float32](dev, n))(b), must(kiln.Alloc[float32](dev, n))(b)
	for _, c := range []struct {
		name  string
		steps int
	}{{"saxpy", 1}, {"stencil", 1}, {"barrier", 32}, {"shuffle", 32}, {"lockstep", 1}} {
		b.Run(c.name, func(b *testing.B) {
			k := must(m.Kernel(c.name))(b)
			for b.Loop() {
				check(b, k.Launch(kiln.For(n).Block(256), x, y, n))
				check(b, dev.Wait(b.Context()))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n*c.steps), "ns/step")
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	dev := open(b)
	for i := 0; b.Loop(); i++ {
		source := kiln.Text("k.cu", "__global__ void k(float* y, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] *= N; }")
		check(b, must(dev.Compile(b.Context(), source, kiln.Define("N", i)))(b).Close())
	}
}
