// The algorithms of kernels.cu, as SYCL is usually written: int indices, no checks, local accessors.
// Each function queues its kernel count times. Its arguments are the number of results, and then those of kernels.cu.
#include <sycl/sycl.hpp>

#include <cstring>

using sycl::float4, sycl::handler, sycl::local_accessor, sycl::nd_item, sycl::nd_range, sycl::range;
using Words = const std::uint64_t *;

namespace {

constexpr int blocks = 2048;

template <class T> T take(Words &words) {
  T value;
  std::memcpy(&value, words++, sizeof value);
  return value;
}

template <class... Args> void repeat(sycl::queue* q, long count, Words words, void (*group)(handler&, Args...)) {
  std::tuple<Args...> args{take<Args>(words)...};
  while (count-- > 0) q->submit([&](handler& h) { std::apply([&](Args... each) { group(h, each...); }, args); });
}

void saxpy(handler& h, int, float* out, int n, float a, const float* x, const float* y) {
  h.parallel_for(nd_range<1>(n, 256), [=](nd_item<1> it) {
    int i = it.get_global_id(0);
    if (i < n) out[i] = a * x[i] + y[i];
  });
}

void reduce(handler& h, int, float* out, const float* x, int n) {
  local_accessor<float> partial(256, h);
  h.parallel_for(nd_range<1>(blocks * 256, 256), [=](nd_item<1> it) {
    int me = it.get_local_id(0);
    float sum = 0;
    for (int i = it.get_global_id(0); i < n; i += it.get_global_range(0)) sum += x[i];
    partial[me] = sum;
    for (int step = 128; step > 0; step /= 2) {
      group_barrier(it.get_group());
      if (me < step) partial[me] += partial[me + step];
    }
    if (me == 0) out[it.get_group(0)] = partial[0];
  });
}

void transpose(handler& h, int, float* out, const float* in, int n) {
  local_accessor<float> tile(32 * 33, h);
  h.parallel_for(nd_range<2>(range(n / 4, n), range(8, 32)), [=](nd_item<2> it) {
    int x = it.get_local_id(1), y = it.get_local_id(0), bx = it.get_group(1), by = it.get_group(0);
    for (int j = 0; j < 32; j += 8) tile[(y + j) * 33 + x] = in[(by * 32 + y + j) * n + bx * 32 + x];
    group_barrier(it.get_group());
    for (int j = 0; j < 32; j += 8) out[(bx * 32 + y + j) * n + by * 32 + x] = tile[x * 33 + y + j];
  });
}

void stencil(handler& h, int, float* out, const float* in, int n) {
  h.parallel_for(nd_range<2>(range(n, n), range(8, 32)), [=](nd_item<2> it) {
    int x = it.get_global_id(1), y = it.get_global_id(0);
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
      int i = y * n + x;
      out[i] = 0.2f * in[i] + 0.2f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    }
  });
}

void histogram(handler& h, int, float* out, const unsigned* words, int n) {
  using counter = sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::work_group, sycl::access::address_space::local_space>;
  local_accessor<unsigned> counts(256, h);
  h.parallel_for(nd_range<1>(blocks * 256, 256), [=](nd_item<1> it) {
    int me = it.get_local_id(0);
    counts[me] = 0;
    group_barrier(it.get_group());
    for (int i = it.get_global_id(0); i < n; i += it.get_global_range(0)) {
      unsigned word = words[i];
      for (int shift = 0; shift < 32; shift += 8) counter(counts[word >> shift & 255]) += 1;
    }
    group_barrier(it.get_group());
    out[it.get_global_id(0)] = counts[me];
  });
}

void nBody(handler& h, int, float* out, const float4* bodies, int n) {
  local_accessor<float4> tile(256, h);
  h.parallel_for(nd_range<1>(n, 256), [=](nd_item<1> it) {
    int me = it.get_local_id(0), i = it.get_global_id(0);
    float4 self = bodies[i];
    float ax = 0, ay = 0, az = 0;
    for (int start = 0; start < n; start += 256) {
      tile[me] = bodies[start + me];
      group_barrier(it.get_group());
      for (int j = 0; j < 256; j++) {
        float4 other = tile[j];
        float dx = other.x() - self.x(), dy = other.y() - self.y(), dz = other.z() - self.z();
        float inverse = sycl::rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = other.w() * inverse * inverse * inverse;
        ax += dx * pull, ay += dy * pull, az += dz * pull;
      }
      group_barrier(it.get_group());
    }
    out[3 * i] = ax, out[3 * i + 1] = ay, out[3 * i + 2] = az;
  });
}

void matMul(handler& h, int, float* out, const float* a, const float* b, int n) {
  local_accessor<float> tileA(64 * 16, h), tileB(16 * 64, h);
  h.parallel_for(nd_range<2>(range(n / 4, n / 4), range(16, 16)), [=](nd_item<2> it) {
    int x = it.get_local_id(1), y = it.get_local_id(0), row = it.get_group(0) * 64, column = it.get_group(1) * 64;
    float sums[4][4] = {};
    for (int start = 0; start < n; start += 16) {
      for (int i = 0; i < 4; i++) {
        tileA[(y + 16 * i) * 16 + x] = a[(row + y + 16 * i) * n + start + x];
        tileB[y * 64 + x + 16 * i] = b[(start + y) * n + column + x + 16 * i];
      }
      group_barrier(it.get_group());
      for (int k = 0; k < 16; k++)
        for (int i = 0; i < 4; i++)
          for (int j = 0; j < 4; j++) sums[i][j] += tileA[(y * 4 + i) * 16 + k] * tileB[k * 64 + x * 4 + j];
      group_barrier(it.get_group());
    }
    for (int i = 0; i < 4; i++)
      for (int j = 0; j < 4; j++) out[(row + y * 4 + i) * n + column + x * 4 + j] = sums[i][j];
  });
}

void matVec4(handler& h, int rows, float* out, const unsigned* weights, const float* scales, const float4* x, int n) {
  h.parallel_for(nd_range<2>(range(rows, 32), range(8, 32)), [=](nd_item<2> it) [[sycl::reqd_sub_group_size(32)]] {
    int row = it.get_global_id(0), words = n / 8;
    float sum = 0;
    for (int w = it.get_local_id(1); w < words; w += 32) {
      unsigned packed = weights[row * words + w];
      float4 low = x[2 * w], high = x[2 * w + 1];
      float values[8] = {low.x(), low.y(), low.z(), low.w(), high.x(), high.y(), high.z(), high.w()}, part = 0;
      for (int j = 0; j < 8; j++) part += float(int(packed >> (4 * j) & 15) - 8) * values[j];
      sum += part * scales[(row * words + w) / 4];
    }
    for (int step = 16; step > 0; step /= 2) sum += permute_group_by_xor(it.get_sub_group(), sum, step);
    if (it.get_local_id(1) == 0) out[row] = sum;
  });
}

float normal(float x) { return 0.5f * sycl::erfc(-0.70710678f * x); }

void blackScholes(handler& h, int, float* out, int n, const float* price, const float* strike, const float* years, float rate, float volatility) {
  h.parallel_for(nd_range<1>(n, 256), [=](nd_item<1> it) {
    int i = it.get_global_id(0);
    if (i < n) {
      float spread = volatility * sycl::sqrt(years[i]);
      float d = (sycl::log(price[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
      out[i] = price[i] * normal(d) - strike[i] * sycl::exp(-rate * years[i]) * normal(d - spread);
    }
  });
}

}  // namespace

#define OFFER(name, group) \
  extern "C" void name(sycl::queue* q, long count, Words words) { repeat(q, count, words, group); }
OFFER(Saxpy, saxpy) OFFER(Reduce, reduce) OFFER(Transpose, transpose) OFFER(Stencil, stencil) OFFER(Histogram, histogram)
OFFER(NBody, nBody) OFFER(MatMul, matMul) OFFER(MatVec4, matVec4) OFFER(BlackScholes, blackScholes)

// Launches takes a kernel of Kiln's, and its two arguments.
extern "C" void Launches(sycl::queue* q, long count, Words words) {
  namespace ext = sycl::ext::oneapi::experimental;
  auto* kernel = take<sycl::kernel*>(words);
  std::uint64_t args[4] = {words[0], words[1]};
  while (count-- > 0) {
    ext::submit(*q, [&](handler& h) {
      h.set_arg(0, ext::raw_kernel_arg(args, sizeof args));
      h.parallel_for(nd_range<3>({1, 1, 1}, {1, 1, 1}), *kernel);
    });
  }
}

// Copies takes where to, where from, and the bytes. It waits for each.
extern "C" void Copies(sycl::queue* q, long count, Words words) {
  while (count-- > 0) q->memcpy((void*)words[0], (const void*)words[1], words[2]).wait();
}
