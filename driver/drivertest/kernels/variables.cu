__constant__ float weights[4] = {1, 2, 3, 4};

namespace stats {
__device__ int calls = 0;
}

template <int I>
__global__ void weigh(float* x) {
  *x *= weights[I];
  stats::calls++;
}
