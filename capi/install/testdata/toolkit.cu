// A host that nvcc compiles, with a kernel of its own, the CUDA runtime and cuBLAS.
#include <cublas_v2.h>

#include "check.h"

// It is slow, so that work that is not ordered after it comes out wrong.
template <class T>
__global__ void add(T* x, T step, int n) {
  for (long long start = clock64(); clock64() - start < 2000000;) {
  }
  if (threadIdx.x < n) x[threadIdx.x] += step * threadIdx.x;
}

int main() {
  kiln_device device;
  kiln_device_info info;
  OK(kiln_open("cuda", 0, 0, &device));
  OK(kiln_describe(device, &info));
  TRUE(cudaSetDevice(info.number) == cudaSuccess);

  cudaFunction_t function;
  kiln_kernel kernel;
  kiln_kernel_info attributes;
  kiln_occupancy_info occupancy;
  TRUE(cudaGetFuncBySymbol(&function, (const void*)add<double>) == cudaSuccess);
  OK(kiln_adopt_kernel(device, function, NULL, &kernel));
  OK(kiln_prefer_l1(device));
  OK(kiln_describe_kernel(kernel, &attributes));
  OK(kiln_occupancy(kernel, 128, 0, &occupancy));
  cudaFuncAttributes theirs;
  int blocks;
  TRUE(cudaFuncGetAttributes(&theirs, add<double>) == cudaSuccess);
  TRUE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add<double>, 128, 0) == cudaSuccess);
  TRUE(attributes.parameters == 3 && attributes.registers == theirs.numRegs && occupancy.blocks == blocks);

  // Kiln's launches and cuBLAS take turns on one buffer, each on another stream, with no waits.
  cublasHandle_t blas;
  kiln_buffer x;
  const int64_t block[3] = {32, 1, 1};
  const double two = 2;
  TRUE(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS);
  OK(kiln_alloc(device, KILN_FLOAT64, 32, 0, &x));
  for (int turn = 0; turn < 4; turn++) {
    void *stream, *address;
    OK(kiln_set_stream(2 * turn));
    OK(kiln_arg_buffer(kernel, 0, x));
    OK(kiln_arg_real(kernel, 1, 1));
    OK(kiln_arg_int(kernel, 2, 4));
    OK(kiln_launch(kernel, one, block, 0));
    OK(kiln_set_stream(2 * turn + 1));
    OK(kiln_stream_handle(device, KILN_CURRENT_STREAM, &stream));
    OK(kiln_pointer(x, &address));
    TRUE(cublasSetStream(blas, (cudaStream_t)stream) == CUBLAS_STATUS_SUCCESS);
    add<<<1, 1, 0, (cudaStream_t)stream>>>((double*)address, 0.0, 0);
    TRUE(cublasDscal(blas, 4, &two, (double*)address, 1) == CUBLAS_STATUS_SUCCESS);
  }
  double got[4];
  OK(kiln_set_stream(31));
  OK(kiln_download(got, x, 0, sizeof got, KILN_BLOCKING));
  TRUE(got[0] == 0 && got[1] == 30 && got[2] == 60 && got[3] == 90);
  TRUE(cublasDestroy(blas) == CUBLAS_STATUS_SUCCESS);

  // The runtime goes on after Kiln has gone.
  double* own;
  OK(kiln_shutdown());
  TRUE(cudaMalloc(&own, sizeof got) == cudaSuccess && cudaMemcpy(own, got, sizeof got, cudaMemcpyDefault) == cudaSuccess);
  add<<<1, 32>>>(own, 1.0, 4);
  TRUE(cudaMemcpy(got, own, sizeof got, cudaMemcpyDefault) == cudaSuccess && got[3] == 93);
  puts("done");
}
