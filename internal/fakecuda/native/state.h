// The objects of the fake driver. One mutex guards them all.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "abi.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

#define TRY(call)                                 \
  do {                                            \
    if (CUresult failure = (call)) return failure; \
  } while (0)

// ENTER starts an entry point: it takes the lock, counts the call and injects errors.
#define ENTER()       \
  Lock lock(g.mutex); \
  TRY(enter(lock, __func__))

#define REQUIRE(condition, code)                                                        \
  do {                                                                                  \
    if (!(condition)) return complain(CUDA_ERROR_##code, __func__, "needs " #condition); \
  } while (0)

using Lock = std::unique_lock<std::mutex>;
using Clock = std::chrono::steady_clock;
template <class T>
using Ref = std::shared_ptr<T>;

constexpr int deviceLimit = 2;
constexpr size_t deviceMemory = size_t{1} << 30;
constexpr int defaultShared = 48 << 10, optInShared = 227 << 10;
constexpr int garbage = 0xA5;

struct Stream;

// A device and its primary context.
struct CUctx_st {
  int retains = 0;
  int generation = 0;  // counts resets, which end the life of streams and events
  std::atomic<CUresult> sticky{CUDA_SUCCESS};
  size_t reserved = 0;
  Ref<Stream> legacy;
  bool reaches[deviceLimit] = {};  // the contexts that it has enabled access to

  int ordinal() const;
};

struct Pool {
  CUcontext device;
  size_t used = 0, reserved = 0;
  uint64_t threshold = 0;
  bool admits[deviceLimit] = {};
};

// Memory that a stream will free, and so may allocate again at once.
struct Credit {
  Ref<Pool> pool;
  size_t bytes;
};

// The point after the first count operations of a stream.
struct Mark {
  Ref<Stream> stream;
  uint64_t count = 0;

  bool reached() const;
};

struct Operation {
  std::vector<Mark> after;
  std::function<void(Lock &)> run;
};

// A node of a graph. That of a kernel can give its operation again, with other arguments.
struct Node {
  std::vector<Operation> operations;
  bool child = false;
  CUDA_KERNEL_NODE_PARAMS params{};
  std::function<Operation(void **)> relaunch;
};

// A graph, or an instance of one, which has clones of its nodes under the same handles.
struct Graph {
  std::vector<Ref<Node>> nodes;
  std::vector<CUgraphNode> handles;
  Mark launched;
};

struct Stream {
  CUcontext context;
  int generation;
  bool blocking;  // synchronises with the legacy stream
  bool destroyed = false;
  uint64_t queued = 0, finished = 0;
  std::deque<Operation> queue;
  std::deque<Ref<Credit>> credits;
  std::condition_variable wake;
  Ref<Graph> capture;
  CUgraph captureHandle = nullptr;
};

struct Event {
  CUcontext context;
  int generation;
  bool timed;
  Mark mark;
  Ref<Clock::time_point> time;
};

// Memory that the driver knows.
struct Range {
  enum Kind { plain, pooled, variable, host } kind;
  CUcontext context;
  CUdeviceptr start;
  size_t size;
  Ref<void> owner;  // keeps the bytes addressable
  Ref<Pool> pool;
  bool portable = false, mapped = false;
  // The stream has passed the allocation and not yet the free.
  std::atomic<bool> usable{true};
  // The value of State::calls at the call that freed the range.
  uint64_t freedAt = UINT64_MAX;
  int copies = 0;  // in progress

  bool holds(CUdeviceptr address, size_t bytes) const { return address - start < size && bytes <= size - (address - start); }
  bool reachableFrom(CUcontext user) const { return portable || user == context; }
};

// Kernels that were compiled for the host, as a shared object.
struct Unit {
  void *handle = nullptr;
  uintptr_t start = 0, end = 0;

  ~Unit();
  void *find(const std::string &symbol) const;
};

// What a cubin says of a kernel.
struct KernelInfo {
  int staticShared = 0, maxThreads = 1024;
  int registers = 0, local = 0, constant = 0, barriers = 0, ptxVersion = 0, binaryVersion = 0;
  FakeIndex cluster{};
  bool needsCluster = false, countsClusters = false;
  unsigned largestCluster = UINT32_MAX;
  std::map<size_t, std::pair<size_t, size_t>> params;  // the offset and size, by ordinal
};

struct Image {
  std::map<std::string, KernelInfo> kernels;
  std::map<std::string, size_t> variables;
};

struct Library {
  std::string code;
  char *log = nullptr;  // the caller's, written when the code is first needed
  size_t logSize = 0;
  bool compiled = false;
  std::atomic<bool> unloaded{false};
  Image image;
  std::string unitPath;
  Ref<Unit> units[deviceLimit];
  std::map<std::string, uintptr_t> kernels;
  std::vector<CUdeviceptr> variables;
};

// What can be set of a kernel, on one device.
struct Settings {
  int maxDynamicShared = 0, carveout = -1, cache = 0;
  bool largeClusters = false;
};

struct Kernel {
  Ref<Library> library;
  std::string symbol;
  KernelInfo info;
  Settings settings[deviceLimit];
  uintptr_t functions[deviceLimit] = {};
};

// A CUfunction, or with no context a CUkernel.
struct Function {
  Ref<Kernel> kernel;
  CUcontext context;
};

struct Launch {
  Ref<Kernel> kernel;
  Ref<Unit> unit;
  const FakeKernel *entry;
  CUcontext context;
  FakeIndex grid, block, cluster;
  bool cooperative;
  unsigned shared;
  std::vector<std::string> args;
  uint64_t calledAt;
};

// Handles are never used twice, so a stale one is always refused.
template <class T>
struct Handles : std::map<uintptr_t, Ref<T>> {
  template <class Handle>
  Handle add(Ref<T> object);
  Ref<T> get(const void *handle) const {
    auto found = this->find(uintptr_t(handle));
    return found == this->end() ? nullptr : found->second;
  }
};

struct Injection {
  CUresult code;
  int skip, times;
};

struct State {
  std::mutex mutex;
  std::condition_variable progress;
  bool started = false, held = false;
  bool linked = true;  // the devices can access each other
  bool foreignCapture = false;  // another thread captures in the global mode
  int stagedCopies = 0;
  int devices = deviceLimit;
  uint64_t calls = 0, unfinished[deviceLimit] = {};
  uintptr_t lastHandle = 0x7000000;
  CUctx_st contexts[deviceLimit];

  Handles<Stream> streams;
  Handles<Event> events;
  Handles<Pool> pools;
  Handles<Library> libraries;
  Handles<Function> functions;
  Handles<Graph> graphs, execs;
  Handles<Node> nodes;
  std::map<CUdeviceptr, Ref<Range>> ranges;
  int abandonedRanges = 0;  // still registered when their context was reset

  std::vector<std::string> unitPaths;
  std::map<std::string, Ref<Unit>> probes;
  std::map<std::string, long> counts;
  std::map<std::string, Injection> injections;
  std::string stalled;  // a function whose calls do not return yet
  std::map<int, int> attributes;
  std::string complaints;
};

// Never destroyed: the streams' threads outlive exit.
inline State &g = *new State;

inline int CUctx_st::ordinal() const { return this - g.contexts; }
inline bool Mark::reached() const { return !stream || stream->finished >= count; }

template <class T>
template <class Handle>
Handle Handles<T>::add(Ref<T> object) {
  (*this)[g.lastHandle += 16] = object;
  return Handle(g.lastHandle);
}

// control.cc
CUresult enter(Lock &lock, const char *symbol);
CUresult complain(CUresult code, const std::string &who, const std::string &cause);
void poison(CUcontext context, CUresult code, const std::string &who, const std::string &cause);

// device.cc
int attribute(CUdevice_attribute which);
bool retained(CUcontext context);
CUresult current(CUcontext &context, const char *caller);
CUresult healthy(CUcontext &context, const char *caller);

// stream.cc
CUresult findStream(CUstream handle, Ref<Stream> &stream, const char *caller);
CUresult currentStream(CUstream handle, Ref<Stream> &stream, const char *caller);
Mark enqueue(const Ref<Stream> &stream, Operation operation);
void retire(Stream &stream);

// graph.cc
void addNode(Graph &graph, std::vector<Operation> operations);

// memory.cc
Ref<Range> findRange(CUdeviceptr address, size_t size);
Ref<Range> addRange(Range::Kind kind, CUcontext context, CUdeviceptr start, size_t size, Ref<void> owner);

// image.cc
size_t codeSize(const void *code);
const void *fromFatbin(const void *code);
CUresult readImage(std::string code, int arch, Image &image, std::string &log);

// hip.cc
CUresult readCodeObject(const std::string &code, Image &image);

// occupancy.cc
inline unsigned volume(FakeIndex shape) { return shape.x * shape.y * shape.z; }
CUresult readConfig(const CUlaunchConfig &config, const Kernel &kernel, CUcontext context, FakeIndex &cluster, bool &cooperative);
unsigned residentBlocks(const Kernel &kernel, CUcontext context, unsigned threads, size_t shared, unsigned cluster);

// execute.cc
void execute(const Launch &launch);
