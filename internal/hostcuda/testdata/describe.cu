// Each way to declare a kernel, a parameter and a variable.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

typedef float real;
typedef struct { int a; short b; } Plain;
struct Empty {};
struct Base { char tag; };
struct Derived : Base { double value; static const int limit = 3; };
struct __align__(16) Aligned { float x, y; };
struct Node { Node* next; const real* data; size_t n; float3 corners[2]; };
union Either { int i; float f; };
struct Bits { unsigned low : 3, high : 5; };
#pragma pack(push, 1)
struct Packed { char c; int i; };
#pragma pack(pop)

namespace ns {
enum class Mode : short { off, on };
template <class T> struct Pair { T first, second; };
template <Mode M> __global__ void moded(int* out) { *out = int(M); }
extern "C" __global__ void linked_in_namespace(Pair<float> p, Mode m, float* out) { *out = p.second + int(m); }
__device__ int counter;
}

extern "C" __global__ void scalars(bool a, char b, signed char c, unsigned short d, long e, uint64_t f, const size_t g, real h, __half i, __nv_bfloat16 j) {}
extern "C" __global__ void pointers(const real* __restrict__ a, void* const b, const float4* c, int** d, const __half2* e, float (*f)[4]) {}
extern "C" __global__ void vectors(char a, int4 b, float3 c, double2 d, dim3 e) {}
__global__ void structs(Plain a, Derived b, Aligned c, Node d, Either e, Bits f, Packed g, Empty h, Node* out) { *out = d; }
__global__ void overloaded(int* x) {}
__global__ void overloaded(int* x, unsigned long more) {}
static __global__ void hidden(float* x) {}
namespace { __global__ void unnamed(Plain* x) {} }
__global__ void __launch_bounds__(64, 2) bounded() {}
#define MADE(type) extern "C" __global__ void made_##type(type* x, type y) { *x = y; }
MADE(int)
MADE(double)

template <class T, int N> __global__ void scale(T* x, const T by) {}
template <class... T> __global__ void pack(int* out, T...) {}
template <class T> __global__ void spelled(T* x) {}
template __global__ void spelled<short>(short*);

template <class T> __device__ T table[4];
__constant__ float weights[4] = {1, 2, 3, 4};
static __device__ int internal = 3;
__device__ const int fixed[3] = {1, 2, 3};
const int unplaced[2] = {5, 6};
constexpr int size = 4;
__global__ void uses(float* x, int i) { *x = weights[i] + internal++ + fixed[i] + size + ns::counter + warpSize; }
