// Kernels' attributes and settings, and their occupancy, which the toolkit's own calculator gives.
#include <cuda_occupancy.h>

#include "state.h"

// ofContext finds the kernel of a CUfunction of the current context.
static CUresult ofContext(CUfunction handle, Ref<Kernel> &kernel, CUcontext &context, const char *caller) {
  TRY(healthy(context, caller));
  auto function = g.functions.get(handle);
  if (!function || !function->context) return complain(CUDA_ERROR_INVALID_HANDLE, caller, "needs a CUfunction");
  if (function->context != context) return complain(CUDA_ERROR_INVALID_CONTEXT, caller, "the function is of another context");
  kernel = function->kernel;
  return CUDA_SUCCESS;
}

#define ENTER_FUNCTION() \
  ENTER();               \
  Ref<Kernel> kernel;    \
  CUcontext context;     \
  TRY(ofContext(handle, kernel, context, __func__))

static CUresult setAttribute(Kernel &kernel, int device, CUfunction_attribute which, int value) {
  Settings &settings = kernel.settings[device];
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      REQUIRE(value >= 0 && value <= optInShared - kernel.info.staticShared, INVALID_VALUE);
      settings.maxDynamicShared = value;
      break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      REQUIRE(value >= -1 && value <= 100, INVALID_VALUE);
      settings.carveout = value;
      break;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: settings.largeClusters = value; break;
    default: return complain(CUDA_ERROR_INVALID_VALUE, __func__, "the attribute cannot be set");
  }
  return CUDA_SUCCESS;
}

CUresult cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel handle, CUdevice device) {
  ENTER();
  auto function = g.functions.get(handle);
  REQUIRE(function && !function->context, INVALID_HANDLE);
  REQUIRE(device >= 0 && device < g.devices, INVALID_DEVICE);
  return setAttribute(*function->kernel, device, which, value);
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute which, int value) {
  ENTER_FUNCTION();
  return setAttribute(*kernel, context->ordinal(), which, value);
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache cache) {
  ENTER_FUNCTION();
  REQUIRE(unsigned(cache) <= CU_FUNC_CACHE_PREFER_EQUAL, INVALID_VALUE);
  kernel->settings[context->ordinal()].cache = cache;
  return CUDA_SUCCESS;
}

// The banks are fixed, as on every GPU since Kepler.
CUresult cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig banks) {
  ENTER_FUNCTION();
  REQUIRE(unsigned(banks) <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE, INVALID_VALUE);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction handle) {
  ENTER_FUNCTION();
  const KernelInfo &info = kernel->info;
  const Settings &settings = kernel->settings[context->ordinal()];
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = info.maxThreads; break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = info.staticShared; break;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: *value = info.constant; break;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = info.local; break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = info.registers; break;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: *value = info.ptxVersion; break;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: *value = info.binaryVersion; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *value = settings.maxDynamicShared; break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: *value = settings.carveout; break;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: *value = info.needsCluster; break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: *value = info.cluster.x; break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: *value = info.cluster.y; break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: *value = info.cluster.z; break;
    default: return complain(CUDA_ERROR_NOT_SUPPORTED, __func__, "the fake lacks this attribute");
  }
  return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction handle) {
  ENTER_FUNCTION();
  *name = kernel->symbol.c_str();
  return CUDA_SUCCESS;
}

// A caller finds the end of the list by the error, so that leaves no complaint.
CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
  ENTER_FUNCTION();
  auto param = kernel->info.params.find(index);
  if (param == kernel->info.params.end()) return CUDA_ERROR_INVALID_VALUE;
  std::tie(*offset, *size) = param->second;
  return CUDA_SUCCESS;
}

static int activeBlocks(const Kernel &kernel, CUcontext context, int threads, size_t shared) {
  const Settings &settings = kernel.settings[context->ordinal()];
  cudaOccDeviceProp device;
  device.computeMajor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  device.computeMinor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.maxThreadsPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  device.maxThreadsPerMultiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  device.regsPerBlock = device.regsPerMultiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  device.warpSize = 32;
  device.sharedMemPerBlock = defaultShared;
  device.sharedMemPerMultiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  device.numSms = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.sharedMemPerBlockOptin = optInShared;
  device.reservedSharedMemPerBlock = attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  if (kernel.info.staticShared + shared + device.reservedSharedMemPerBlock > device.sharedMemPerMultiprocessor) return 0;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = kernel.info.maxThreads;
  function.numRegs = kernel.info.registers;
  function.sharedSizeBytes = kernel.info.staticShared;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = settings.maxDynamicShared;
  function.numBlockBarriers = kernel.info.barriers;
  cudaOccDeviceState state;
  state.cacheConfig = cudaOccCacheConfig(settings.cache);
  state.carveoutConfig = settings.carveout;
  cudaOccResult result;
  return cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads, shared) ? 0 : result.activeBlocksPerMultiprocessor;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle, int threads, size_t shared, unsigned flags) {
  ENTER_FUNCTION();
  REQUIRE(threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE);
  *blocks = activeBlocks(*kernel, context, threads, shared);
  return CUDA_SUCCESS;
}

// A cluster must lie within a group of multiprocessors.
unsigned residentBlocks(const Kernel &kernel, CUcontext context, unsigned threads, size_t shared, unsigned cluster) {
  constexpr int group = 18;
  unsigned each = activeBlocks(kernel, context, threads, shared), blocks = 0;
  for (int left = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT); left > 0; left -= group) blocks += std::min(left, group) * each / cluster * cluster;
  return blocks;
}

static unsigned largestCluster(const Kernel &kernel, CUcontext context) {
  return std::min(kernel.info.largestCluster, kernel.settings[context->ordinal()].largeClusters ? 16u : 8u);
}

// readConfig gives a launch without clusters one of a single block.
CUresult readConfig(const CUlaunchConfig &config, const Kernel &kernel, CUcontext context, FakeIndex &cluster, bool &cooperative) {
  cluster = kernel.info.cluster, cooperative = false;
  for (unsigned i = 0; i < config.numAttrs; i++) {
    const CUlaunchAttribute &given = config.attrs[i];
    if (given.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      REQUIRE(attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH), NOT_SUPPORTED);
      cooperative = given.value.cooperative;
      continue;
    }
    if (given.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) continue;
    REQUIRE(given.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH), NOT_SUPPORTED);
    auto [x, y, z] = given.value.clusterDim;
    REQUIRE(x && y && z && (!cluster.x || (cluster.x == x && cluster.y == y && cluster.z == z)), INVALID_CLUSTER_SIZE);
    cluster = {x, y, z};
  }
  REQUIRE(cluster.x || !kernel.info.needsCluster, INVALID_CLUSTER_SIZE);
  if (!cluster.x) cluster = {1, 1, 1};
  bool whole = config.gridDimX % cluster.x == 0 && config.gridDimY % cluster.y == 0 && config.gridDimZ % cluster.z == 0;
  REQUIRE(whole || kernel.info.countsClusters, INVALID_CLUSTER_SIZE);
  // Asking is how a caller learns the limit, so that leaves no complaint.
  return volume(cluster) > largestCluster(kernel, context) ? CUDA_ERROR_INVALID_CLUSTER_SIZE : CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle, const CUlaunchConfig *config) {
  ENTER_FUNCTION();
  FakeIndex cluster;
  bool cooperative;
  TRY(readConfig(*config, *kernel, context, cluster, cooperative));
  *clusters = residentBlocks(*kernel, context, config->blockDimX * config->blockDimY * config->blockDimZ, config->sharedMemBytes, volume(cluster)) / volume(cluster);
  return CUDA_SUCCESS;
}
