// Types that kernels.cu takes, and whose layouts the host's compiler gives.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

enum Plain { A = -1, B };
enum class Small : unsigned char { C };
enum class Wide : long long { D = -1 };
typedef float real;

struct Padded { char c; double d; short s; };
struct Nested { int id; Padded inner; float3 v[2]; short grid[2][3]; };
struct Base { int b; };
struct Derived : Base { float f; static const int shared = 1; };
struct Empty {};
struct EmptyBase : Empty { short s; };
struct __align__(16) Aligned { float x; };
struct Member { char c; alignas(8) int i; };
#pragma pack(push, 1)
struct Packed { char c; int i; double d; };
#pragma pack(pop)
struct List { List* next; const float* values; int n; };
struct Narrow { __half h; __nv_bfloat16 b; __nv_fp8_e4m3 e; __half2 pair; Small small; };
struct Vectors { char c; int4 v; float2 w; };
struct Anonymous { struct { int i; float f; }; char c; };
class Hidden { public: bool flag; unsigned long long count; };
union Union { int i; double d; };
struct Bits { unsigned low : 3, high : 5; };
template <class T, int N> struct Fixed { T items[N]; };
typedef Fixed<double, 3> Fixed3;
namespace geo { struct Point { float x, y; }; }
