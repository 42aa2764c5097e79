// Sources define what CUDA lacks, and have macros with short names.
#define N 3
#define H 4
#include <cooperative_groups/reduce.h>
#include <cuComplex.h>
#include <cuda_fp8.h>
#include <cmath>

#include "check.h"

__device__ double2 operator+(double2 p, double2 q) { return make_double2(p.x + q.x, p.y + q.y); }
__device__ float3 operator*(float s, const float3& v) { return make_float3(s * v.x, s * v.y, s * v.z); }
__device__ void sincos(double2 z, double2* s, double2* c) { sincos(z.x, &s->x, &c->x); }
__device__ void sincos(float x, float& s, float& c) { sincos(x, &s, &c); }
template <class R> __device__ void sincos(R, R* s, R* c) { *s = *c = 7; }
template <class R> __device__ R max(R p, R, R) { return p; }
__device__ float2 fminf(float2 p, float2 q) { return make_float2(fminf(p.x, q.x), fminf(p.y, q.y)); }
__device__ float2 exp(float2 z) { return make_float2(exp(z.x), 0); }
__device__ float lerp(float p, float q, float t) { return p + t * (q - p); }
__device__ float saturate(float x) { return __saturatef(x); }
__device__ float atomicMax(float* p, float x) { return __int_as_float(atomicMax((int*)p, __float_as_int(x))); }
__device__ long long atomicAdd(long long* p, long long x) { return atomicAdd((unsigned long long*)p, x); }
__device__ float2 __shfl_down_sync(unsigned m, float2 v, unsigned n) { return make_float2(__shfl_down_sync(m, v.x, n), 0); }
__device__ double3 __ldg(const double3* p) { return *p; }
__device__ int pi, word, sum, length, part, mode, kiln;

__global__ void verify(unsigned long long* memory, int* outcome) {
  double2 s, c;
  sincos(make_double2(0, 0), &s, &c);
  CHECK((s + c).x == 1 && (2 * make_float3(1, 2, N)).z == 6);
  float sine, cosine;
  sincos(0.0f, sine, cosine);
  CHECK(sine == 0 && cosine == 1 && max(1, 2, 3) == 1 && exp(make_float2(0, 0)).x == 1);
  atomicAdd((long long*)memory, -2);
  CHECK(memory[0] == -2ull && std::pow(2, 0.5f) > 1.41 && std::sqrt(4) == 2 && std::isnan(std::log(-1.0f)) && std::abs(-2.5) == 2.5);
}
