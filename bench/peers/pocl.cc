// Runs barriers.cl on PoCL. The arguments are the length of a sum and a matrix's side.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <vector>

#include "cpu.h"

static cl_int status;
static cl_context context;
static cl_command_queue queue;
static cl_program program;

static void check(cl_int result, const char* what) {
  if (result != CL_SUCCESS) fprintf(stderr, "PoCL: %s gives %d\n", what, result), exit(1);
}

static cl_device_id find_device() {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  clGetPlatformIDs(16, platforms, &count);
  for (cl_uint i = 0; i < count && i < 16; i++) {
    char name[256] = "";
    cl_device_id device;
    clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, nullptr);
    if (strstr(name, "Portable Computing Language") && !clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, nullptr)) return device;
  }
  return nullptr;
}

// The kernel takes its results, the inputs and n. PoCL uses the host's memory in place.
static Work launch(const char* name, size_t results, std::vector<float*> arrays, size_t each, int n, std::vector<size_t> threads,
                   std::vector<size_t> block, long barriers) {
  cl_kernel kernel = clCreateKernel(program, name, &status);
  check(status, name);
  arrays.insert(arrays.begin(), allocate(results));
  for (size_t i = 0; i < arrays.size(); i++) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof(float) * (i ? each : results), arrays[i], &status);
    check(status, "clCreateBuffer");
    check(clSetKernelArg(kernel, i, sizeof buffer, &buffer), "clSetKernelArg");
  }
  check(clSetKernelArg(kernel, arrays.size(), sizeof n, &n), "clSetKernelArg");
  for (size_t along : threads) barriers *= along;
  auto run = [=] {
    check(clEnqueueNDRangeKernel(queue, kernel, threads.size(), nullptr, threads.data(), block.data(), 0, nullptr, nullptr), name);
    check(clFinish(queue), name);
  };
  return {run, barriers, arrays[0], results};
}

int main(int, char** argv) {
  cl_device_id device = find_device();
  if (!device) return fputs("OpenCL is installed, but PoCL is not\n", stderr), serve("PoCL", {}), 0;
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "clCreateContext");
  queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "clCreateCommandQueue");
  std::stringstream file;
  file << std::ifstream("peers/barriers.cl").rdbuf();
  std::string source = file.str();
  const char* text = source.c_str();
  program = clCreateProgramWithSource(context, 1, &text, nullptr, &status);
  check(status, "clCreateProgramWithSource");
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr), "clBuildProgram");

  const size_t leaves = atol(argv[1]), n = atol(argv[2]), trees = (leaves + 255) / 256, tiles = (n + 15) / 16;
  serve("PoCL", {
      {"tree", [&] { return launch("Tree", trees, {pattern(leaves, 0)}, leaves, leaves, {256 * trees}, {256}, 8); }},
      {"matrix", [&] {
         return launch("Product", n * n, {pattern(n * n, 0), pattern(n * n, 1)}, n * n, n, {16 * tiles, 16 * tiles}, {16, 16}, 2 * tiles);
       }},
  });
}
