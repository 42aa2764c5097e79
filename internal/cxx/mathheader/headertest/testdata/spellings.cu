#include <cuda_fp16.h>
#include <type_traits>

// Macros with the names that the header might have used.
#define N 4
#define T float
#define f32 float
#define u32 unsigned
#define ptr 0
#define square(x) ((x) + 1)

#include <kiln/math.cuh>
#include "kiln/math.cuh"

enum { Six = 6 };

#define IS(type, ...) static_assert(std::is_same<decltype(__VA_ARGS__), type>::value, #__VA_ARGS__)
IS(float, kiln::exp(1));
IS(float, kiln::exp(__half()));
IS(float, kiln::pow(1.0f, 2));
IS(double, kiln::pow(1.0f, 2.0));
IS(int, kiln::pow('a', short(2)));
IS(int, kiln::gcd(4, Six));
IS(long long, kiln::gcd(4, 6L));
IS(bool, kiln::isnan(1.0));
IS(double, kiln::exp_grad(1.0f, 1.0));

#define SLOPE(name, x) kiln::name##_grad(1, x)

namespace open {
using namespace kiln;
__device__ float both(float x) { return sqrt(x) * rsqrt(x) * relu(x); }
}

extern "C" __global__ void spellings(float *x) {
  x[0] = kiln::pow(x[0], 2);
  x[1] = SLOPE(log, x[1]);
  x[2] = kiln::sqrt(__float2half(x[2]));
  x[3] = square(x[3]);
  x[4] = kiln::gcd(int(x[4]), Six);
  x[5] = kiln::rint(open::both(x[5]));
  x[6] = kiln::log2(x[6]);
}
