// Libraries, their kernels and variables, and launches.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "state.h"

Unit::~Unit() {
  if (handle) dlclose(handle);
}

// find does not look in the libraries that the unit depends on.
void *Unit::find(const std::string &symbol) const {
  void *address = dlsym(handle, symbol.c_str());
  // HIP's vector types have other names, so a kernel that takes one is known by its own name alone.
  if (!address && symbol.find("HIP_vector_type") != symbol.npos) {
    std::string name = symbol.substr(0, symbol.find_first_not_of("0123456789", 2) + atoi(symbol.c_str() + 2));
    Dl_info info;
    for (auto *entry = (const FakeKernel *)dlsym(handle, "fakeKernels"); entry->address; entry++)
      if (dladdr(entry->address, &info) && std::string(info.dli_sname).starts_with(name)) address = entry->address;
  }
  return uintptr_t(address) >= start && uintptr_t(address) < end ? address : nullptr;
}

static Ref<Unit> openUnit(const std::string &path) {
  auto unit = std::make_shared<Unit>();
  if (!(unit->handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL))) {
    complain(CUDA_ERROR_UNKNOWN, "dlopen", dlerror());
    return nullptr;
  }
  link_map *map;
  dlinfo(unit->handle, RTLD_DI_LINKMAP, &map);
  auto *header = (const ElfW(Ehdr) *)(unit->start = map->l_addr);
  auto *segments = (const ElfW(Phdr) *)(unit->start + header->e_phoff);
  for (int i = 0; i < header->e_phnum; i++)
    if (segments[i].p_type == PT_LOAD) unit->end = unit->start + segments[i].p_vaddr + segments[i].p_memsz;
  return unit;
}

// openCopy loads a unit under a new name, which gives it variables of its own.
static Ref<Unit> openCopy(const std::string &path) {
  std::string copy = path + "." + std::to_string(getpid()) + "." + std::to_string(g.calls);
  std::error_code error;
  std::filesystem::copy_file(path, copy, std::filesystem::copy_options::overwrite_existing, error);
  auto unit = openUnit(copy);
  unlink(copy.c_str());
  return unit;
}

// match picks the unit that has most of an image's symbols, and of those the latest.
static std::string match(const Image &image) {
  std::string best;
  int most = 1;
  for (auto &path : g.unitPaths) {
    auto &probe = g.probes[path];
    if (!probe && !(probe = openUnit(path))) continue;
    int found = 0;
    for (auto &[symbol, info] : image.kernels) found += probe->find(symbol) != nullptr;
    for (auto &[symbol, size] : image.variables) found += probe->find(symbol) != nullptr;
    if (found >= most) most = found, best = path;
  }
  return best;
}

// hostSymbol finds what stands for a kernel or variable in a context.
static CUresult hostSymbol(Library &library, CUcontext context, const std::string &symbol, void *&address) {
  if (library.unitPath.empty()) library.unitPath = match(library.image);
  auto &unit = library.units[context->ordinal()];
  if (!unit && !library.unitPath.empty()) unit = library.image.variables.empty() ? g.probes[library.unitPath] : openCopy(library.unitPath);
  if (!unit || !(address = unit->find(symbol))) return complain(CUDA_ERROR_NOT_SUPPORTED, symbol, "is in no source given to fakecuda.AddKernels");
  return CUDA_SUCCESS;
}

// compile is what lazy loading puts off until the code is needed.
static CUresult compile(Lock &lock, Library &library) {
  if (library.compiled) return CUDA_SUCCESS;
  int arch = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  Image image;
  std::string log;
  lock.unlock();
  CUresult result = readImage(library.code, arch, image, log);
  lock.lock();
  if (library.log && !library.unloaded) snprintf(library.log, library.logSize, "%s", log.c_str());
  if (result || library.compiled) return result;
  library.image = image;
  library.unitPath = match(image);
  library.compiled = true;
  return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *handle, const void *code, CUjit_option *options, void **values, unsigned count,
                           CUlibraryOption *, void **, unsigned libraryOptions) {
  ENTER();
  REQUIRE(handle && code, INVALID_VALUE);
  REQUIRE(libraryOptions == 0, NOT_SUPPORTED);
  auto library = std::make_shared<Library>();
  for (unsigned i = 0; i < count; i++) {
    switch (options[i]) {
      case CU_JIT_ERROR_LOG_BUFFER: library->log = (char *)values[i]; break;
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: library->logSize = unsigned(uintptr_t(values[i])); break;
      default: return complain(CUDA_ERROR_NOT_SUPPORTED, __func__, "the fake lacks this option");
    }
  }
  code = fromFatbin(code);
  library->code.assign((const char *)code, codeSize(code));
  *handle = g.libraries.add<CUlibrary>(library);
  return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary handle) {
  ENTER();
  auto library = g.libraries.get(handle);
  REQUIRE(library, INVALID_VALUE);
  library->unloaded = true;
  for (auto &[symbol, kernel] : library->kernels) {
    for (uintptr_t function : g.functions[kernel]->kernel->functions) g.functions.erase(function);
    g.functions.erase(kernel);
  }
  for (CUdeviceptr start : library->variables) g.ranges.extract(start).mapped()->usable = false;
  g.libraries.erase(uintptr_t(handle));
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary handle) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  auto library = g.libraries.get(handle);
  REQUIRE(library, INVALID_HANDLE);
  TRY(compile(lock, *library));
  *module = CUmodule(uintptr_t(handle) + 1 + context->ordinal());
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary handle, const char *symbol) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  auto library = g.libraries.get(handle);
  REQUIRE(library, INVALID_HANDLE);
  REQUIRE(address || size, INVALID_VALUE);
  TRY(compile(lock, *library));
  auto variable = library->image.variables.find(symbol);
  if (variable == library->image.variables.end()) return CUDA_ERROR_NOT_FOUND;
  void *host;
  TRY(hostSymbol(*library, context, symbol, host));
  auto start = CUdeviceptr(host);
  if (!findRange(start, 1)) {
    addRange(Range::variable, context, start, variable->second, library->units[context->ordinal()]);
    library->variables.push_back(start);
  }
  if (address) *address = start;
  if (size) *size = variable->second;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *result, CUlibrary handle, const char *symbol) {
  ENTER();
  auto library = g.libraries.get(handle);
  REQUIRE(library, INVALID_HANDLE);
  TRY(compile(lock, *library));
  auto info = library->image.kernels.find(symbol);
  if (info == library->image.kernels.end()) return CUDA_ERROR_NOT_FOUND;
  uintptr_t &known = library->kernels[symbol];
  if (!known) {
    auto kernel = std::make_shared<Kernel>(Kernel{library, symbol, info->second});
    for (auto &settings : kernel->settings) settings.maxDynamicShared = defaultShared - kernel->info.staticShared;
    known = g.functions.add<uintptr_t>(std::make_shared<Function>(Function{kernel, nullptr}));
  }
  *result = CUkernel(known);
  return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *result, CUkernel handle) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  auto function = g.functions.get(handle);
  REQUIRE(function && !function->context, INVALID_HANDLE);
  uintptr_t &known = function->kernel->functions[context->ordinal()];
  if (!known) known = g.functions.add<uintptr_t>(std::make_shared<Function>(Function{function->kernel, context}));
  *result = CUfunction(known);
  return CUDA_SUCCESS;
}

static bool within(FakeIndex shape, CUdevice_attribute limitOfX) {
  unsigned sizes[] = {shape.x, shape.y, shape.z};
  for (int axis = 0; axis < 3; axis++)
    if (sizes[axis] == 0 || sizes[axis] > unsigned(attribute(CUdevice_attribute(limitOfX + axis)))) return false;
  return true;
}

static CUresult launch(const CUlaunchConfig &config, CUfunction handle, void **params, void **extra) {
  auto function = g.functions.get(handle);
  REQUIRE(function, INVALID_HANDLE);
  // Only a CUkernel is promised to take its context from the stream.
  Ref<Stream> stream;
  TRY((function->context ? currentStream : findStream)(config.hStream, stream, __func__));
  CUcontext context = stream->context;
  TRY(context->sticky.load());
  REQUIRE(!function->context || function->context == context, INVALID_HANDLE);
  auto kernel = function->kernel;
  FakeIndex grid{config.gridDimX, config.gridDimY, config.gridDimZ}, block{config.blockDimX, config.blockDimY, config.blockDimZ}, cluster;
  unsigned shared = config.sharedMemBytes;
  bool cooperative;
  REQUIRE(within(grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) && within(block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), INVALID_VALUE);
  REQUIRE(volume(block) <= unsigned(kernel->info.maxThreads), INVALID_VALUE);
  REQUIRE(shared <= unsigned(kernel->settings[context->ordinal()].maxDynamicShared), INVALID_VALUE);
  REQUIRE(!extra, NOT_SUPPORTED);
  TRY(readConfig(config, *kernel, context, cluster, cooperative));
  if (kernel->info.countsClusters) grid = {grid.x * cluster.x, grid.y * cluster.y, grid.z * cluster.z};
  REQUIRE(!cooperative || uint64_t(grid.x) * grid.y * grid.z <= residentBlocks(*kernel, context, volume(block), shared, volume(cluster)), COOPERATIVE_LAUNCH_TOO_LARGE);

  void *address;
  TRY(hostSymbol(*kernel->library, context, kernel->symbol, address));
  auto unit = kernel->library->units[context->ordinal()];
  auto *entry = (const FakeKernel *)unit->find("fakeKernels");
  while (entry->address && entry->address != address) entry++;
  if (!entry->address) return complain(CUDA_ERROR_NOT_SUPPORTED, kernel->symbol, "was not named to fakecuda.AddKernels");
  for (int i = 0; entry->sizes[i]; i++) REQUIRE(params && params[i], INVALID_VALUE);
  auto with = [bare = Launch{kernel, unit, entry, context, grid, block, cluster, cooperative, shared}](void **params) {
    Launch launch = bare;
    launch.calledAt = g.calls;
    for (int i = 0; launch.entry->sizes[i]; i++) launch.args.emplace_back((const char *)params[i], launch.entry->sizes[i]);
    return Operation{{}, [launch = std::move(launch)](Lock &lock) {
      if (!launch.context->sticky) {
        lock.unlock();
        execute(launch);
        lock.lock();
      }
      if (launch.kernel->library->unloaded)
        poison(launch.context, CUDA_ERROR_ILLEGAL_ADDRESS, launch.kernel->symbol, "its library was unloaded while it was queued");
    }};
  };
  enqueue(stream, with(params));
  if (stream->capture) {
    Node &node = *stream->capture->nodes.back();
    node.params = {handle, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared};
    node.relaunch = with;
  }
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction handle, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned shared, CUstream stream, void **params, void **extra) {
  ENTER();
  return launch({gridX, gridY, gridZ, blockX, blockY, blockZ, shared, stream, nullptr, 0}, handle, params, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **params, void **extra) {
  ENTER();
  REQUIRE(config, INVALID_VALUE);
  return launch(*config, handle, params, extra);
}
