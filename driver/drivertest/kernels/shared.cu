// Each kernel sums 1 to words, by way of that much dynamic shared memory.

__device__ unsigned share_of_sum(int words) {
  extern __shared__ unsigned scratch[];
  for (int i = threadIdx.x; i < words; i += blockDim.x) scratch[i] = i + 1;
  __syncthreads();
  unsigned sum = 0;
  for (int i = threadIdx.x; i < words; i += blockDim.x) sum += scratch[words - 1 - i];
  return sum;
}

__global__ void dynamic_only(unsigned* out, int words) {
  unsigned sum = share_of_sum(words);
  if (blockIdx.x == 0) atomicAdd(out, sum);
}

__global__ void with_static(unsigned* out, int words) {
  __shared__ unsigned total;
  if (threadIdx.x == 0) total = 0;
  atomicAdd(&total, share_of_sum(words));
  __syncthreads();
  if (blockIdx.x + threadIdx.x == 0) *out = total;
}
