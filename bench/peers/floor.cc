// The bare CUDA driver and NVRTC, on the work that Kiln times. See peers.go for the protocol.
#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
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
thread_local std::mt19937_64 generator{std::random_device{}()};

using Action = std::function<void(int count)>;

CUfunction compile(const std::string& headers) {
  std::string source = headers +
                       "extern \"C\" __global__ void k(float a, const float* x, float* y, int n) {\n"
                       "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                       "if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) * " +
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

Action repeated(std::function<void()> step) {
  return [=](int count) {
    for (int i = 0; i < count; i++) step();
  };
}

Action crowd(bool ownStreams) {
  CUfunction function = compile("");
  std::vector<Arguments> arguments(16);
  std::vector<CUstream> streams(16, stream);
  for (auto& each : streams) {
    if (!ownStreams) break;
    CHECK(cuStreamCreate(&each, CU_STREAM_NON_BLOCKING));
  }
  return [=](int count) mutable {
    std::vector<std::thread> threads;
    for (int i = 0; i < 16; i++) {
      threads.emplace_back([&, i] {
        CHECK(cuCtxSetCurrent(context));
        arguments[i].launch(function, streams[i], count / 16);
      });
    }
    for (auto& thread : threads) thread.join();
    CHECK(cuCtxSynchronize());
  };
}

// replays takes a count of launches. If varying, the first of each replay gets a new scalar.
Action replays(int length, bool varying) {
  auto arguments = std::make_shared<Arguments>();
  CUgraph graph;
  CUgraphExec exec;
  CUgraphNode first;
  size_t one = 1;
  CUfunction function = compile("");
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  arguments->launch(function, stream, length);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&exec, graph, 0));
  CHECK(cuGraphGetRootNodes(graph, &first, &one));
  CUDA_KERNEL_NODE_PARAMS params;
  CHECK(cuGraphKernelNodeGetParams(first, &params));
  return [=](int count) mutable {
    void* pointers[] = {&arguments->a, &arguments->x, &arguments->y, &arguments->n};
    params.kernelParams = pointers;
    for (int i = 0; i < count / length; i++) {
      if (varying) {
        arguments->a = 1 - arguments->a / 2;
        CHECK(cuGraphExecKernelNodeSetParams(exec, first, &params));
      }
      CHECK(cuGraphLaunch(exec, stream));
    }
  };
}

Action allocations() {
  CUmemoryPool pool;
  cuuint64_t keep = ~cuuint64_t{0};
  CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep));
  return repeated([] {
    CUdeviceptr buffer;
    CHECK(cuMemAllocAsync(&buffer, 4 << 20, stream));
    CHECK(cuMemFreeAsync(buffer, stream));
  });
}

Action copies(size_t size, bool up) {
  auto host = std::make_shared<std::vector<uint64_t>>(size / 8);
  std::generate(host->begin(), host->end(), std::ref(generator));
  CUdeviceptr buffer;
  CHECK(cuMemAlloc(&buffer, size));
  CHECK(cuMemcpyHtoDAsync(buffer, host->data(), size, stream));
  return repeated([=] {
    CHECK(up ? cuMemcpyHtoDAsync(buffer, host->data(), size, stream) : cuMemcpyDtoHAsync(host->data(), buffer, size, stream));
    CHECK(cuStreamSynchronize(stream));
  });
}

Action newKernels(const char* headers) {
  return repeated([=, arguments = Arguments()]() mutable {
    arguments.launch(compile(headers), stream, 1);
    CHECK(cuMemcpyDtoHAsync(arguments.values.data(), arguments.y, arguments.n * sizeof(float), stream));
  });
}

void manyKernels() {
  std::vector<std::thread> threads;
  for (int i = 0; i < 16; i++) {
    threads.emplace_back([] {
      CHECK(cuCtxSetCurrent(context));
      for (int j = 0; j < 4; j++) compile("");
    });
  }
  for (auto& thread : threads) thread.join();
}

// Returns no action for work that the bare driver has no part in.
Action prepare(const std::string& work) {
  size_t kib;
  if (work == "launch")
    return [function = compile(""), arguments = Arguments()](int count) mutable { arguments.launch(function, stream, count); };
  if (work == "launch and wait")
    return repeated([function = compile(""), arguments = Arguments()]() mutable {
      arguments.launch(function, stream, 1);
      CHECK(cuStreamSynchronize(stream));
    });
  if (work == "launch from 16 threads, a stream each") return crowd(true);
  if (work == "launch from 16 threads, one stream") return crowd(false);
  if (int length; std::sscanf(work.c_str(), "launch in a graph of %d", &length) == 1) return replays(length, work.find("new scalar") != work.npos);
  if (work == "allocate and free 4 MB") return allocations();
  if (std::sscanf(work.c_str(), "upload %zu", &kib) == 1) return copies(kib << 10, true);
  if (std::sscanf(work.c_str(), "download %zu", &kib) == 1) return copies(kib << 10, false);
  if (work == "64 new Go kernels on 16 threads") return repeated(manyKernels);
  if (work == "new small kernel" || work == "new small Go kernel") return newKernels("");
  if (work == "new kernel with heavy headers")
    return newKernels("#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n");
  return nullptr;
}

}  // namespace

int main() {
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  std::map<std::string, Action> actions;
  int count;
  for (std::string work; std::getline(std::cin >> count >> std::ws, work);) {
    if (!actions.count(work)) actions[work] = prepare(work);
    if (!actions[work]) {
      std::cout << "{}" << std::endl;
      continue;
    }
    auto start = std::chrono::steady_clock::now();
    actions[work](count);
    CHECK(cuStreamSynchronize(stream));
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::cout << "{\"C++\": " << took.count() << "}" << std::endl;
  }
}
