// The bare CUDA driver and NVRTC, on the work that Kiln times. Arguments name the groups to run.
#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                            \
  if (int status = (call)) {                                   \
    std::fprintf(stderr, "%s failed with %d\n", #call, status); \
    std::exit(1);                                              \
  }

namespace {

CUcontext context;
CUstream stream;
std::mt19937_64 generator{std::random_device{}()};

// Prints the median time of one of the count operations that f does, after a call that is not counted.
void record(const std::string& work, int rounds, int count, const std::function<void()>& f) {
  std::vector<double> times;
  for (int i = 0; i <= rounds; i++) {
    auto start = std::chrono::steady_clock::now();
    f();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin() + 1, times.end());
  std::printf("%s\tC++\t%g\n", work.c_str(), times[1 + rounds / 2] / count);
}

CUfunction compile(const std::string& headers) {
  std::string source = headers +
                       "extern \"C\" __global__ void k(float a, const float* x, float* y, int n) {\n"
                       "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                       "if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) / " +
                       std::to_string(2 + generator() % (1 << 24)) + ".f; }";
  int major, minor;
  CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  std::string arch = "-arch=sm_" + std::to_string(major * 10 + minor);
  std::string include = std::string("-I") + std::getenv("CUDA_HOME") + "/include", cccl = include + "/cccl";
  const char* options[] = {arch.c_str(), include.c_str(), cccl.c_str()};

  nvrtcProgram program;
  size_t size;
  CHECK(nvrtcCreateProgram(&program, source.c_str(), "k.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, 3, options));
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::vector<char> cubin(size);
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  CHECK(nvrtcDestroyProgram(&program));
  CUmodule module;
  CUfunction function;
  CHECK(cuModuleLoadData(&module, cubin.data()));
  CHECK(cuModuleGetFunction(&function, module, "k"));
  return function;
}

struct Arguments {
  float a = 0.5f;
  CUdeviceptr x, y;
  int n = 256;
  std::vector<float> values = std::vector<float>(256);

  Arguments() {
    for (CUdeviceptr* p : {&x, &y}) {
      for (float& v : values) v = std::uniform_real_distribution<float>(-1, 0)(generator);
      CHECK(cuMemAlloc(p, n * sizeof(float)));
      CHECK(cuMemcpyHtoD(*p, values.data(), n * sizeof(float)));
    }
    CHECK(cuCtxSynchronize());
  }

  void launch(CUfunction function, CUstream on, int times) {
    void* pointers[] = {&a, &x, &y, &n};
    for (int i = 0; i < times; i++) CHECK(cuLaunchKernel(function, 1, 1, 1, n, 1, 1, 0, on, pointers, nullptr));
  }
};

void timeLaunches() {
  const int batch = 16000, threads = 16;
  CUfunction function = compile("");
  std::vector<Arguments> arguments(threads);
  auto launchAndWait = [&](int times) {
    arguments[0].launch(function, stream, times);
    CHECK(cuStreamSynchronize(stream));
  };
  record("launch", 9, batch, [&] { launchAndWait(batch); });
  record("launch and wait", 2001, 1, [&] { launchAndWait(1); });

  std::vector<CUstream> streams(threads, stream);
  auto together = [&] {
    std::vector<std::thread> running;
    for (int i = 0; i < threads; i++) {
      running.emplace_back([&, i] {
        CHECK(cuCtxSetCurrent(context));
        arguments[i].launch(function, streams[i], batch / threads);
      });
    }
    for (auto& thread : running) thread.join();
    CHECK(cuCtxSynchronize());
  };
  record("launch from 16 threads, one stream", 9, batch, together);
  for (auto& each : streams) CHECK(cuStreamCreate(&each, CU_STREAM_NON_BLOCKING));
  record("launch from 16 threads, a stream each", 9, batch, together);
}

void timeCopies() {
  struct Size {
    std::string name;
    size_t bytes;
    int times;
  };
  for (const Size& size : {Size{"4 KiB", 4 << 10, 1001}, Size{"256 KiB", 256 << 10, 301}, Size{"4 MiB", 4 << 20, 101},
                           Size{"64 MiB", 64 << 20, 21}, Size{"1 GiB", 1 << 30, 7}}) {
    std::vector<uint64_t> src(size.bytes / 8), dst(src.size());
    std::generate(src.begin(), src.end(), std::ref(generator));
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, size.bytes));
    record("upload " + size.name, size.times, 1, [&] {
      CHECK(cuMemcpyHtoDAsync(buffer, src.data(), size.bytes, stream));
      CHECK(cuStreamSynchronize(stream));
    });
    record("download " + size.name, size.times, 1, [&] {
      CHECK(cuMemcpyDtoHAsync(dst.data(), buffer, size.bytes, stream));
      CHECK(cuStreamSynchronize(stream));
    });
    CHECK(src != dst);
    CHECK(cuMemFree(buffer));
  }
}

void timeAllocs() {
  const int batch = 10000;
  CUmemoryPool pool;
  cuuint64_t keep = ~cuuint64_t{0};
  CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep));
  record("allocate and free 4 MB", 9, batch, [&] {
    for (int i = 0; i < batch; i++) {
      CUdeviceptr buffer;
      CHECK(cuMemAllocAsync(&buffer, 4 << 20, stream));
      CHECK(cuMemFreeAsync(buffer, stream));
    }
    CHECK(cuStreamSynchronize(stream));
  });
}

void timeCompiles() {
  Arguments arguments;
  auto toResult = [&](const char* headers) {
    arguments.launch(compile(headers), stream, 1);
    CHECK(cuMemcpyDtoHAsync(arguments.values.data(), arguments.y, arguments.n * sizeof(float), stream));
    CHECK(cuStreamSynchronize(stream));
  };
  record("new small kernel", 21, 1, [&] { toResult(""); });
  record("new kernel with heavy headers", 3, 1,
         [&] { toResult("#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n"); });
}

}  // namespace

int main(int count, char** names) {
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  std::map<std::string, void (*)()> groups = {
      {"launch", timeLaunches}, {"copy", timeCopies}, {"alloc", timeAllocs}, {"compile", timeCompiles}};
  for (int i = 1; i < count; i++) groups.at(names[i])();
}
