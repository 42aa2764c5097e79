// The bare driver and NVRTC, as a hand-written layer uses them.
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
  if (call) fprintf(stderr, "%s failed\n", #call), exit(1)

static char arch[32];

static void bare_open(void) {
  CUcontext context;
  int major, minor;
  CHECK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
  CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  snprintf(arch, sizeof arch, "-arch=sm_%d%d", major, minor);
}

static CUfunction bare_build(const char *path, const char *name) {
  char source[4096], include[4096];
  snprintf(source, sizeof source, "#include \"%s\"\n", path);
  snprintf(include, sizeof include, "-I%s", getenv("CUDA_INCLUDE"));
  const char *options[] = {arch, include, "-I."}, *symbol;
  nvrtcProgram program;
  size_t size;
  CHECK(nvrtcCreateProgram(&program, source, "program.cu", 0, NULL, NULL) || nvrtcAddNameExpression(program, name));
  CHECK(nvrtcCompileProgram(program, 3, options) || nvrtcGetCUBINSize(program, &size));
  char *cubin = malloc(size);
  CUmodule module;
  CUfunction function;
  CHECK(nvrtcGetCUBIN(program, cubin) || nvrtcGetLoweredName(program, name, &symbol));
  CHECK(cuModuleLoadData(&module, cubin) || cuModuleGetFunction(&function, module, symbol) || nvrtcDestroyProgram(&program));
  free(cubin);
  return function;
}
