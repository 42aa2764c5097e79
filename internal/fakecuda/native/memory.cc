// Allocation, pools, host registration, copies and fills.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "state.h"

Ref<Range> findRange(CUdeviceptr address, size_t size) {
  auto next = g.ranges.upper_bound(address);
  if (next == g.ranges.begin()) return nullptr;
  auto &range = std::prev(next)->second;
  return range->holds(address, size) ? range : nullptr;
}

Ref<Range> addRange(Range::Kind kind, CUcontext context, CUdeviceptr start, size_t size, Ref<void> owner) {
  Ref<Range> range(new Range{kind, context, start, size, owner});
  return g.ranges[start] = range;
}

// scribble spares the middle of a large range, whose pages are slow to touch.
static void scribble(const Range &range) {
  size_t edge = std::min(range.size, size_t{4} << 20);
  memset((void *)range.start, garbage, edge);
  memset((void *)(range.start + range.size - edge), garbage, edge);
}

static Ref<Range> allocate(Range::Kind kind, CUcontext context, size_t size) {
  Ref<void> bytes(aligned_alloc(256, (size + 255) / 256 * 256), free);
  auto range = addRange(kind, context, CUdeviceptr(bytes.get()), size, bytes);
  scribble(*range);
  return range;
}

static void discard(Range &range) {
  range.usable = false;
  if (range.kind != Range::host) scribble(range);
  g.ranges.erase(range.start);
}

// shrink gives a pool's idle memory beyond keep back to its device.
static void shrink(Pool &pool, uint64_t keep) {
  size_t reserved = std::max<uint64_t>(pool.used, std::min<uint64_t>(pool.reserved, keep));
  pool.device->reserved -= pool.reserved - reserved;
  pool.reserved = reserved;
}

static void giveBack(Pool &pool, size_t bytes) {
  pool.used -= bytes;
  shrink(pool, pool.threshold);
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  REQUIRE(available && total, INVALID_VALUE);
  *available = deviceMemory - context->reserved;
  *total = deviceMemory;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  REQUIRE(size > 0, INVALID_VALUE);
  if (size > deviceMemory - context->reserved) return CUDA_ERROR_OUT_OF_MEMORY;
  context->reserved += size;
  *address = allocate(Range::plain, context, size)->start;
  return CUDA_SUCCESS;
}

static CUresult findAllocation(CUdeviceptr address, Ref<Range> &range, const char *caller) {
  range = findRange(address, 1);
  if (!range || range->start != address || range->freedAt != UINT64_MAX || (range->kind != Range::plain && range->kind != Range::pooled))
    return complain(CUDA_ERROR_INVALID_VALUE, caller, "not the start of a live allocation");
  return CUDA_SUCCESS;
}

// cuda.h does not promise that this waits, so it does not.
CUresult cuMemFree(CUdeviceptr address) {
  ENTER();
  CUcontext context;
  Ref<Range> range;
  TRY(current(context, __func__));
  TRY(findAllocation(address, range, __func__));
  if (range->pool)
    giveBack(*range->pool, range->size);
  else
    range->context->reserved -= range->size;
  range->freedAt = g.calls;
  discard(*range);
  return context->sticky;
}

CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties) {
  ENTER();
  REQUIRE(attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED), NOT_SUPPORTED);
  int device = properties->location.id;
  CUmemPoolProps plain = {};
  plain.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  plain.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  REQUIRE(memcmp(properties, &plain, sizeof plain) == 0 && device >= 0 && device < g.devices, INVALID_VALUE);
  *handle = g.pools.add<CUmemoryPool>(std::make_shared<Pool>(Pool{&g.contexts[device]}));
  return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
  ENTER();
  auto pool = g.pools.get(handle);
  REQUIRE(pool, INVALID_VALUE);
  shrink(*pool, pool->threshold = 0);
  g.pools.erase(uintptr_t(handle));
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute which, void *value) {
  ENTER();
  auto pool = g.pools.get(handle);
  REQUIRE(pool && value, INVALID_VALUE);
  if (which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
    pool->threshold = *(cuuint64_t *)value;
  else
    REQUIRE(which == CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES && *(int *)value == 0, NOT_SUPPORTED);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t keep) {
  ENTER();
  auto pool = g.pools.get(handle);
  REQUIRE(pool, INVALID_VALUE);
  shrink(*pool, keep);
  return CUDA_SUCCESS;
}

// An allocation may take what its own stream is about to free, and what any stream has freed.
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool poolHandle, CUstream handle) {
  ENTER();
  Ref<Stream> stream;
  TRY(findStream(handle, stream, __func__));
  TRY(stream->context->sticky.load());
  auto pool = g.pools.get(poolHandle);
  REQUIRE(pool && size > 0, INVALID_VALUE);
  size_t needed = size;
  for (auto &credit : stream->credits)
    if (credit->pool == pool) needed -= std::min(needed, credit->bytes);
  size_t growth = needed - std::min(needed, pool->reserved - pool->used);
  if (growth > deviceMemory - pool->device->reserved) return CUDA_ERROR_OUT_OF_MEMORY;
  pool->device->reserved += growth;
  pool->reserved += growth;
  pool->used += needed;
  size_t owed = size - needed;
  for (auto &credit : stream->credits) {
    size_t taken = credit->pool == pool ? std::min(owed, credit->bytes) : 0;
    credit->bytes -= taken;
    owed -= taken;
  }
  std::erase_if(stream->credits, [](auto &credit) { return credit->bytes == 0; });

  auto range = allocate(Range::pooled, pool->device, size);
  range->pool = pool;
  range->usable = false;
  enqueue(stream, {{}, [range](Lock &) { range->usable = findRange(range->start, 1) == range; }});
  *address = range->start;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  ENTER();
  Ref<Stream> stream;
  Ref<Range> range;
  TRY(findStream(handle, stream, __func__));
  TRY(findAllocation(address, range, __func__));
  REQUIRE(range->pool, NOT_SUPPORTED);
  range->freedAt = g.calls;
  auto credit = stream->credits.emplace_back(new Credit{range->pool, range->size});
  enqueue(stream, {{}, [=](Lock &) {
    if (!range->usable) poison(stream->context, CUDA_ERROR_ILLEGAL_ADDRESS, "cuMemFreeAsync", "the free ran before the allocation");
    giveBack(*credit->pool, credit->bytes);
    credit->bytes = 0;
    if (!stream->credits.empty() && stream->credits.front() == credit) stream->credits.pop_front();
    discard(*range);
  }});
  return stream->context->sticky;
}

CUresult cuMemHostRegister(void *memory, size_t size, unsigned flags) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  REQUIRE(memory && size > 0 && !(flags & ~(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)), INVALID_VALUE);
  auto start = CUdeviceptr(memory);
  bool disjoint = !findRange(start, 1) && g.ranges.lower_bound(start) == g.ranges.lower_bound(start + size);
  REQUIRE(disjoint, HOST_MEMORY_ALREADY_REGISTERED);
  auto range = addRange(Range::host, context, start, size, nullptr);
  range->portable = flags & CU_MEMHOSTREGISTER_PORTABLE;
  range->mapped = flags & CU_MEMHOSTREGISTER_DEVICEMAP;
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *memory, unsigned flags) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  auto range = findRange(CUdeviceptr(memory), 1);
  REQUIRE(address && flags == 0 && range && range->mapped && range->reachableFrom(context), INVALID_VALUE);
  *address = CUdeviceptr(memory);
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *memory) {
  ENTER();
  CUcontext context;
  TRY(current(context, __func__));
  auto range = findRange(CUdeviceptr(memory), 1);
  REQUIRE(range && range->kind == Range::host && range->start == CUdeviceptr(memory), HOST_MEMORY_NOT_REGISTERED);
  discard(*range);
  g.progress.wait(lock, [&] { return range->copies == 0; });
  return context->sticky;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  auto range = findRange(address, 1);
  REQUIRE(range && range->freedAt == UINT64_MAX, INVALID_VALUE);
  switch (which) {
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = range->context->ordinal(); break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)value = range->start; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)value = range->size; break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)value = range->kind == Range::host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE; break;
    default: return complain(CUDA_ERROR_NOT_SUPPORTED, __func__, "the fake lacks this attribute");
  }
  return CUDA_SUCCESS;
}

struct Operand {
  CUdeviceptr address;
  bool onHost;
};

// transfer queues work on size bytes of each operand. They must be known now, and usable when it runs.
static CUresult transfer(const char *caller, CUstream handle, std::initializer_list<Operand> operands, size_t size, std::function<void()> work) {
  Ref<Stream> stream;
  TRY(currentStream(handle, stream, caller));
  if (size == 0) return CUDA_SUCCESS;
  std::vector<Ref<Range>> ranges;
  for (auto [address, onHost] : operands) {
    auto range = ranges.emplace_back(findRange(address, size));
    if (onHost && !(range && range->kind == Range::host && range->reachableFrom(stream->context)))
      return complain(CUDA_ERROR_INVALID_VALUE, caller, "the host memory is not within one registered range");
    if (!range || range->freedAt != UINT64_MAX)
      return complain(CUDA_ERROR_INVALID_VALUE, caller, "the device memory is not within one live allocation");
  }
  enqueue(stream, {{}, [=, context = stream->context](Lock &lock) {
    auto usable = [&] {
      for (auto &range : ranges)
        if (!range->usable) poison(context, CUDA_ERROR_ILLEGAL_ADDRESS, caller, "ran on memory that was freed, unregistered or not yet allocated");
      return !context->sticky;
    };
    if (!usable()) return;
    for (auto &range : ranges) range->copies++;
    lock.unlock();
    work();
    lock.lock();
    for (auto &range : ranges) range->copies--;
    usable();
  }});
  return CUDA_SUCCESS;
}

static CUresult copy(const char *caller, CUstream stream, Operand to, Operand from, size_t size) {
  if (std::max(to.address, from.address) - std::min(to.address, from.address) < size)
    return complain(CUDA_ERROR_INVALID_VALUE, caller, "the ranges overlap");
  return transfer(caller, stream, {to, from}, size, [=] { memcpy((void *)to.address, (void *)from.address, size); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  ENTER();
  return copy(__func__, stream, {to, false}, {CUdeviceptr(from), true}, size);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER();
  return copy(__func__, stream, {CUdeviceptr(to), true}, {from, false}, size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER();
  return copy(__func__, stream, {to, false}, {from, false}, size);
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  ENTER();
  REQUIRE(device >= 0 && device < g.devices && peer >= 0 && peer < g.devices, INVALID_DEVICE);
  *can = g.linked && device != peer;
  return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  REQUIRE(retained(peer) && peer != context, INVALID_CONTEXT);
  REQUIRE(flags == 0, INVALID_VALUE);
  REQUIRE(g.linked, PEER_ACCESS_UNSUPPORTED);
  return std::exchange(context->reaches[peer->ordinal()], true) ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *map, size_t count) {
  ENTER();
  auto pool = g.pools.get(handle);
  REQUIRE(pool && map && count == 1, INVALID_VALUE);
  REQUIRE(map->location.type == CU_MEM_LOCATION_TYPE_DEVICE && map->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, INVALID_VALUE);
  REQUIRE(g.linked && map->location.id >= 0 && map->location.id < g.devices, INVALID_DEVICE);
  pool->admits[map->location.id] = true;
  return CUDA_SUCCESS;
}

// A context's access to a peer does not extend to its pools.
static bool direct(CUcontext user, const Range &range) {
  return user == range.context || (range.pool ? range.pool->admits[user->ordinal()] : user->reaches[range.context->ordinal()]);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext toContext, CUdeviceptr from, CUcontext fromContext, size_t size, CUstream stream) {
  ENTER();
  auto target = findRange(to, size), source = findRange(from, size);
  REQUIRE(retained(toContext) && retained(fromContext), INVALID_CONTEXT);
  REQUIRE(target && target->context == toContext && source && source->context == fromContext, INVALID_VALUE);
  // cuda.h does not say which device does the work.
  g.stagedCopies += !direct(toContext, *source) || !direct(fromContext, *target);
  return copy(__func__, stream, {to, false}, {from, false}, size);
}

// zero drops whole pages of an allocation instead of writing them.
static void zero(CUdeviceptr start, size_t size) {
  CUdeviceptr page = getpagesize(), first = (start + page - 1) / page * page, last = (start + size) / page * page;
  memset((void *)start, 0, first - start);
  madvise((void *)first, last - first, MADV_DONTNEED);
  memset((void *)last, 0, start + size - last);
}

template <class T>
static CUresult fill(const char *caller, CUdeviceptr to, T value, size_t count, CUstream stream) {
  if (to % sizeof(T) || count > deviceMemory) return complain(CUDA_ERROR_INVALID_VALUE, caller, "misaligned or too long");
  size_t size = count * sizeof(T);
  auto range = findRange(to, size);
  bool drop = value == 0 && size > (8 << 20) && range && (range->kind == Range::plain || range->kind == Range::pooled);
  return transfer(caller, stream, {{to, false}}, size, [=] { drop ? zero(to, size) : void(std::fill_n((T *)to, count, value)); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  ENTER();
  return fill(__func__, to, value, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  ENTER();
  return fill(__func__, to, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  ENTER();
  return fill(__func__, to, value, count, stream);
}
