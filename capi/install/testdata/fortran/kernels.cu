struct Span {
  char tag;
  double low, high;
};

__constant__ int offsets[2];

__global__ void axpy(double a, const double* x, double* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += FACTOR * a * x[i];
}

__global__ void echo(double* out, int i, long long big, float f, double d, float2 c, double2 z, bool b, const double* raw, Span span) {
  double all[] = {1. * i, 1. * big, f, d, c.x, c.y, z.x, z.y, 1. * b, *raw, span.high - span.low + span.tag, 1. * offsets[1]};
  for (int k = 0; k < 12; k++) out[k] = all[k];
}

__global__ void shape(unsigned* out) {
  extern __shared__ unsigned scratch[];
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z > 0) return;
  scratch[1] = gridDim.x;
  out[0] = scratch[1], out[1] = gridDim.y, out[2] = gridDim.z, out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
}

#warning this is in the log
