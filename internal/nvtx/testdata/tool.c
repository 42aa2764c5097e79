// A profiler, as NVIDIA's header describes one. It prints what it is told.
#include <stdio.h>
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static nvtxRangeId_t start(const char *name) {
  static nvtxRangeId_t next = 0x100000000;
  printf("start %llx %s\n", (unsigned long long)next, name);
  return next++;
}

static void end(nvtxRangeId_t id) {
  printf("end %llx\n", (unsigned long long)id);
  fflush(stdout);
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
  const NvtxExportTableVersionInfo *info = get(NVTX_ETID_VERSIONINFO);
  const NvtxExportTableCallbacks *callbacks = get(NVTX_ETID_CALLBACKS);
  if (get(NVTX_ETID_RESERVED0) || info->struct_size != sizeof *info || callbacks->struct_size != sizeof *callbacks) return 0;
  if (info->version != NVTX_VERSION) return 0;
  info->SetInjectionNvtxVersion(NVTX_VERSION);

  const unsigned sizes[] = {
      [NVTX_CB_MODULE_CORE] = NVTX_CBID_CORE_SIZE,     [NVTX_CB_MODULE_CUDA] = NVTX_CBID_CUDA_SIZE,
      [NVTX_CB_MODULE_OPENCL] = NVTX_CBID_OPENCL_SIZE, [NVTX_CB_MODULE_CUDART] = NVTX_CBID_CUDART_SIZE,
      [NVTX_CB_MODULE_CORE2] = NVTX_CBID_CORE2_SIZE,   [NVTX_CB_MODULE_SYNC] = NVTX_CBID_SYNC_SIZE,
  };
  NvtxFunctionTable table;
  unsigned size;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_SIZE, &table, &size)) return 0;
  for (int module = NVTX_CB_MODULE_SIZE - 1; module >= NVTX_CB_MODULE_CORE; module--) {
    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || size < sizes[module]) return 0;
    for (unsigned slot = 1; slot < size; slot++) *table[slot] = 0;
  }
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
  return 1;
}
