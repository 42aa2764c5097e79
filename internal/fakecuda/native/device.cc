// Start-up, error names, devices and contexts.
#include "state.h"

static thread_local std::vector<CUcontext> contextStack;

CUresult cuInit(unsigned flags) {
  ENTER();
  REQUIRE(flags == 0, INVALID_VALUE);
  g.started = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  ENTER();
  REQUIRE(version, INVALID_VALUE);
  *version = 12080;  // not the header's, so that tests can expect it
  return CUDA_SUCCESS;
}

static CUresult describe(CUresult code, const char **name, const char **text) {
  switch (code) {
#define DESCRIBE(error, words) \
  case CUDA_ERROR_##error:     \
    return *name = "CUDA_ERROR_" #error, *text = words, CUDA_SUCCESS;
    DESCRIBE(INVALID_VALUE, "invalid argument")
    DESCRIBE(OUT_OF_MEMORY, "out of memory")
    DESCRIBE(NOT_INITIALIZED, "the driver is not started")
    DESCRIBE(NO_DEVICE, "no device")
    DESCRIBE(INVALID_DEVICE, "invalid device ordinal")
    DESCRIBE(INVALID_IMAGE, "invalid image")
    DESCRIBE(INVALID_CONTEXT, "invalid context")
    DESCRIBE(NO_BINARY_FOR_GPU, "no code for this device")
    DESCRIBE(INVALID_PTX, "the PTX did not compile")
    DESCRIBE(UNSUPPORTED_PTX_VERSION, "unsupported PTX version")
    DESCRIBE(INVALID_HANDLE, "invalid handle")
    DESCRIBE(NOT_FOUND, "symbol not found")
    DESCRIBE(NOT_READY, "not ready")
    DESCRIBE(ILLEGAL_ADDRESS, "illegal memory access")
    DESCRIBE(LAUNCH_OUT_OF_RESOURCES, "too many resources for a launch")
    DESCRIBE(CONTEXT_IS_DESTROYED, "the context is destroyed")
    DESCRIBE(ASSERT, "device-side assert")
    DESCRIBE(HOST_MEMORY_ALREADY_REGISTERED, "the memory is registered already")
    DESCRIBE(HOST_MEMORY_NOT_REGISTERED, "the memory is not registered")
    DESCRIBE(MISALIGNED_ADDRESS, "misaligned address")
    DESCRIBE(LAUNCH_FAILED, "launch failure")
    DESCRIBE(COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch")
    DESCRIBE(INVALID_CLUSTER_SIZE, "invalid cluster size")
    DESCRIBE(NOT_SUPPORTED, "not supported")
    DESCRIBE(SYSTEM_DRIVER_MISMATCH, "driver mismatch")
    DESCRIBE(UNKNOWN, "unknown error")
    default:
      *name = *text = nullptr;
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorName(CUresult code, const char **name) {
  const char *text;
  return describe(code, name, &text);
}

CUresult cuGetErrorString(CUresult code, const char **text) {
  const char *name;
  return describe(code, &name, text);
}

CUresult cuDeviceGetCount(int *count) {
  ENTER();
  REQUIRE(count, INVALID_VALUE);
  *count = g.devices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER();
  REQUIRE(ordinal >= 0 && ordinal < g.devices, INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  ENTER();
  REQUIRE(device >= 0 && device < g.devices, INVALID_DEVICE);
  REQUIRE(name && size > 0, INVALID_VALUE);
  memset(name, garbage, size);
  snprintf(name, size, "Fake H100");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  ENTER();
  REQUIRE(device >= 0 && device < g.devices, INVALID_DEVICE);
  *bytes = deviceMemory;
  return CUDA_SUCCESS;
}

// attribute returns -1 for what the fake does not model.
int attribute(CUdevice_attribute which) {
  if (auto set = g.attributes.find(which); set != g.attributes.end()) return set->second;
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 132;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return 32;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return 0;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return defaultShared;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return optInShared;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return 228 << 10;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return 1;
    default: return -1;
  }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
  ENTER();
  REQUIRE(device >= 0 && device < g.devices, INVALID_DEVICE);
  REQUIRE(attribute(which) >= 0, INVALID_VALUE);
  *value = attribute(which);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER();
  REQUIRE(device >= 0 && device < g.devices, INVALID_DEVICE);
  if (g.contexts[device].retains == 0) TRY(g.contexts[device].sticky.load());
  *context = &g.contexts[device];
  (*context)->retains++;
  return CUDA_SUCCESS;
}

// The last release resets the context. What was left open still counts as live, so that leaks show.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  ENTER();
  REQUIRE(device >= 0 && device < deviceLimit, INVALID_DEVICE);
  CUcontext context = &g.contexts[device];
  REQUIRE(context->retains > 0, INVALID_CONTEXT);
  if (--context->retains > 0) return CUDA_SUCCESS;
  context->generation++;
  for (auto &other : g.contexts) other.reaches[device] = context->reaches[other.ordinal()] = false;
  if (auto legacy = std::move(context->legacy)) retire(*legacy);
  g.abandonedRanges += std::erase_if(g.ranges, [&](auto &entry) {
    Range &range = *entry.second;
    if (range.context != context || range.kind != Range::host) return false;
    range.usable = false;
    return true;
  });
  return CUDA_SUCCESS;
}

bool retained(CUcontext context) {
  for (auto &known : g.contexts)
    if (context == &known) return known.retains > 0;
  return false;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  ENTER();
  REQUIRE(retained(context), INVALID_CONTEXT);
  contextStack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  ENTER();
  REQUIRE(context, INVALID_VALUE);
  REQUIRE(!contextStack.empty(), INVALID_CONTEXT);
  *context = contextStack.back();
  contextStack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  ENTER();
  REQUIRE(!context || retained(context), INVALID_CONTEXT);
  if (!contextStack.empty()) contextStack.pop_back();
  if (context) contextStack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  ENTER();
  *context = contextStack.empty() ? nullptr : contextStack.back();
  return CUDA_SUCCESS;
}

CUresult current(CUcontext &context, const char *caller) {
  if (contextStack.empty()) return complain(CUDA_ERROR_INVALID_CONTEXT, caller, "no context is current");
  context = contextStack.back();
  if (context->retains == 0) return complain(CUDA_ERROR_CONTEXT_IS_DESTROYED, caller, "the current context was released");
  return CUDA_SUCCESS;
}

CUresult healthy(CUcontext &context, const char *caller) {
  TRY(current(context, caller));
  return context->sticky;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  ENTER();
  CUcontext context;
  TRY(current(context, __func__));
  *device = context->ordinal();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  g.progress.wait(lock, [&] { return context->sticky || g.unfinished[context->ordinal()] == 0; });
  return context->sticky;
}
