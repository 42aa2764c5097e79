package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// commonHeader is in all the CUDA C++ files that are built in numbers.
const commonHeader = `#pragma once
template <class T> __device__ T warpSum(T x) {
  for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(~0u, x, step);
  return x;
}
`

// sourceKinds are the files' texts, each with a place for a number that makes it unlike the others. One has a heavy header.
var sourceKinds = []string{`#include "common.cuh"
__global__ void activate(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 0.5f * x[i] * (1 + tanhf(%d * x[i]));
}
`, `#include "common.cuh"
__global__ void softmax(const float* x, float* y, int n) {
  x += blockIdx.x * n, y += blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) sum += y[i] = expf(x[i] / %d);
  sum = warpSum(sum);
  for (int i = threadIdx.x; i < n; i += 32) y[i] /= sum;
}
`, `#include "common.cuh"
__global__ void multiply(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][64], right[16][64];
  float sum[4][4] = {};
  int x = threadIdx.x %% 16 * 4, y = threadIdx.x / 16 * 4, row = blockIdx.y * 64, column = blockIdx.x * 64;
  for (int start = 0; start < n; start += 16) {
    for (int i = threadIdx.x; i < 1024; i += 256) {
      left[i %% 16][i / 16] = a[(row + i / 16) * n + start + i %% 16];
      right[i / 64][i %% 64] = b[(start + i / 64) * n + column + i %% 64];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; k++)
      for (int i = 0; i < 16; i++) sum[i / 4][i %% 4] += left[k][y + i / 4] * right[k][x + i %% 4];
    __syncthreads();
  }
  for (int i = 0; i < 16; i++) c[(row + y + i / 4) * n + column + x + i %% 4] = %d * sum[i / 4][i %% 4];
}
`, `#include <cuda_fp16.h>
#include "common.cuh"
__global__ void normalize(const __half2* x, __half2* y, int n) {
  float squares = 0;
  for (int i = threadIdx.x; i < n; i += 32) squares += __low2float(x[i]) * __low2float(x[i]) + __high2float(x[i]) * __high2float(x[i]);
  __half2 scale = __float2half2_rn(rsqrtf(warpSum(squares) / n + 1e-6f * %d));
  for (int i = threadIdx.x; i < n; i += 32) y[i] = __hmul2(x[i], scale);
}
`}

var kernelName = regexp.MustCompile(`__global__ void (\w+)`)

// sourceKernel returns the name of the kernel in the file of a number.
func sourceKernel(number int) string {
	return kernelName.FindStringSubmatch(sourceKinds[number%len(sourceKinds)])[1]
}

// writeSources returns the names of the files to build, which all include common.cuh.
func writeSources(dir string, count int) (names []string, err error) {
	texts := map[string]string{"common.cuh": commonHeader}
	for i := range count {
		names = append(names, fmt.Sprintf("k%d.cu", i))
		texts[names[i]] = fmt.Sprintf(sourceKinds[i%len(sourceKinds)], i+3)
	}
	for name, text := range texts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return names, nil
}
