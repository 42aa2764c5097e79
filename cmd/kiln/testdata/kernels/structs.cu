struct Particle {
  char tag;
  double mass;
  int cell[2];
};

struct Span {
  float* data;
  int n;
};

__global__ void shift(float4* v, int4 by) {
  float4& p = v[threadIdx.x];
  p.x += by.x, p.y += by.y, p.z += by.z, p.w += by.w;
}

__global__ void last(Particle p, Particle* list, int n) { list[n - 1] = p; }

__global__ void twice(Span s) { s.data[threadIdx.x] *= s.n; }

__global__ void rows(float** rows, const float* bias) { rows[1][0] += rows[0][1] + (bias ? *bias : 0); }

__global__ void raw(void* p) { static_cast<int*>(p)[0]++; }
