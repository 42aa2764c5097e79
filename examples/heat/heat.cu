// A slab of nx by ny by nz points, in Fortran's order, within one layer of ghost points.
__device__ long long at(int i, int j, int k, int nx, int ny) { return i + (nx + 2LL) * (j + (ny + 2LL) * k); }

// One step of the heat equation, on the planes from first to last.
__global__ void diffuse(const double* u, double* next, int nx, int ny, int first, int last, double rate) {
  int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  int j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  int k = first + blockIdx.z * blockDim.z + threadIdx.z;
  if (i > nx || j > ny || k > last) return;
  long long p = at(i, j, k, nx, ny), row = at(0, 1, 0, nx, ny), plane = at(0, 0, 1, nx, ny);
  next[p] = u[p] + rate * (u[p - 1] + u[p + 1] + u[p - row] + u[p + row] + u[p - plane] + u[p + plane] - 6 * u[p]);
}
