#include "types.h"

__constant__ float table[4];
__device__ int counter;
__device__ double primed = 1.5;
__managed__ int managed;
static __device__ int local;
namespace ns { __constant__ int scale[2] = {1, 2}; }
template <class T> __device__ T instance;

extern "C" __global__ void none() {}
extern "C" __global__ void unmangled(char c, const float* __restrict__ x, int4 v, double d) {}
#ifdef __CUDACC__
__global__ void state(double* out) {
  __shared__ float tile[32];
  const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
  tile[threadIdx.x] = table[threadIdx.x] + ns::scale[threadIdx.x] + primes[threadIdx.x];
  __syncthreads();
  *out = tile[1] + counter++ + primed++ + managed++ + local++ + instance<float>++ + sin(*out);
  printf("%s %d\n", __func__, counter);
}
__global__ void __launch_bounds__(128, 2) bounded(int n) {}
#endif

__global__ void scalars(bool a, char b, signed char c, unsigned char d, short e, unsigned short f, int g, unsigned h,
                        long i, unsigned long j, long long k, unsigned long long l, float m, const double n) {}
__global__ void narrow(__half a, __nv_bfloat16 b, __nv_fp8_e4m3 c, __nv_fp8_e5m2 d, __half2 e, __nv_bfloat162 f) {}
__global__ void vectors(float* p, int4 a, char3 b, float2 c, uchar4 d, double2 e, dim3 f) {}
__global__ void pointers(const float* a, float* const b, void* c, const void* d, volatile int* e, const __half* const* f,
                         int (*g)[3], int (*h)(float), const int& i) {}
__global__ void enums(Plain a, Small b, Wide c, Small* d) {}
__global__ void wide(char a, __int128 b, wchar_t c, char16_t d) {}
__global__ void aliased(real a, const real* b, size_t c) {}
__global__ void structs(Padded padded, Nested nested, Derived derived, Empty empty, EmptyBase emptyBase, Aligned aligned,
                        Member member, Packed packed, List list, Narrow narrow, Vectors vectors, Anonymous anonymous,
                        Hidden hidden, Union either, Bits bits, Fixed3 fixed, geo::Point point) {}
__global__ void behind(const Padded* padded, Nested* nested) {}
__global__ void constant(const __grid_constant__ Padded p, double* out) { *out = p.d; }
__global__ void unused(const __grid_constant__ Base b, float f, double* out) {}
__global__ void large(char c, Fixed<int, 5000> a, short s) {}

__global__ void overloaded(float* x) {}
__global__ void overloaded(double* x, int n) {}
namespace outer { namespace inner { __global__ void scoped(short n) {} } }
namespace { __global__ void unnamed(int n) {} }
static __global__ void internal(int n) {}
template <class T, int N> __global__ void generic(const T* x, T y) {}
template __global__ void generic<float, 4>(const float*, float);
template __global__ void generic<__half, -1>(const __half*, __half);
template <class... T> __global__ void pack(int n, T... rest) {}
template __global__ void pack<>(int);
template __global__ void pack<float, char*>(int, float, char*);
template <class T> struct Traits { typedef T type; };
template <class T> __global__ void dependent(typename Traits<T>::type x, T* y) {}
template __global__ void dependent<double>(double, double*);

#ifndef __CUDACC_RTC__
void* keep[] = {(void*)unnamed, (void*)internal};
#endif
