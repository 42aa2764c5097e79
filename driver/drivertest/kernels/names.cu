// Each way to name a kernel. Every kernel gives a result of its own.

template <class T, int N>
__global__ void times(T* x) { *x *= N; }

namespace outer {
namespace inner {
__global__ void nested(int* x) { *x += 100; }
}
__global__ void twin(int* x) { *x += 200; }
}

namespace other {
__global__ void twin(int* x) { *x += 300; }
}

__global__ void overloaded(int* x) { *x += 400; }
__global__ void overloaded(int* x, int more) { *x += more; }

#define ADDER(suffix, type) \
  extern "C" __global__ void add_##suffix(type* x, type more) { *x += more; }
ADDER(int, int)
ADDER(float, float)

#ifndef OFFSET
#define OFFSET 0
#endif
__global__ void offset(int* x) { *x += OFFSET; }
