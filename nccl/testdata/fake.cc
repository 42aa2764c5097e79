// A stand-in for NCCL on the fake driver, for ranks of one process. Like the real one, it ties groups to
// threads, launches from a thread of its own, and leaves a stream waiting until the peers come or it is aborted.
#pragma GCC visibility push(default)
#include <cuda.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

enum Result { ok = 0, invalidUsage = 5, remoteError = 6, inProgress = 7 };
struct ID { unsigned char bytes[128]; };
struct Config { size_t size; unsigned magic, version; int blocking; };
using Bytes = std::string;

struct World {
  int joined = 0;
  std::map<std::pair<int, int>, std::deque<Bytes>> mail;  // by sender and receiver
};

struct Comm {
  World *world;
  CUcontext context;
  int rank, size;
  int launching = 0, running = 0;
  bool aborted = false, released = false;
  Result error = ok;
};

// A call posts all that it sends, and then takes a message from each of its sources.
struct Call {
  Comm *comm;
  CUstream stream;
  std::function<void()> post;
  std::vector<int> sources;
  std::function<void(std::vector<Bytes> &)> finish;
};
using Calls = std::vector<Call>;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static auto &worlds = *new std::map<Bytes, World>;
static auto &comms = *new std::vector<Comm *>;
static bool stalled;
static int misuses, ownVersion = 22809;
static thread_local int depth;
static thread_local Calls grouped;
static thread_local std::vector<Comm *> releasing;

struct Lock {
  Lock() { pthread_mutex_lock(&mutex); }
  ~Lock() { pthread_cond_broadcast(&changed), pthread_mutex_unlock(&mutex); }
  void until(std::function<bool()> done) {
    for (pthread_cond_broadcast(&changed); !done();) pthread_cond_wait(&changed, &mutex);
  }
};

static Result misuse() { return misuses++, invalidUsage; }

static Result state(Comm *c) { return c->error ? c->error : c->launching || c->world->joined < c->size ? inProgress : ok; }

static void run(void *data) {
  Calls *calls = (Calls *)data;
  Comm *c = calls->front().comm;
  Lock lock;
  for (Call &call : *calls)
    if (!c->aborted) call.post();
  for (Call &call : *calls) {
    std::vector<Bytes> got;
    for (int source : call.sources) {
      auto &box = c->world->mail[{source, c->rank}];
      lock.until([&] { return c->aborted || !box.empty(); });
      if (!c->aborted) got.push_back(box.front()), box.pop_front();
    }
    if (!c->aborted) call.finish(got);
  }
  c->running--;
  delete calls;
}

static void *launch(void *data) {
  Calls *all = (Calls *)data;
  usleep(100);
  std::map<std::pair<Comm *, CUstream>, Calls> parts;
  for (Call &call : *all) parts[{call.comm, call.stream}].push_back(call);
  Lock lock;
  lock.until([&] { return !stalled || all->front().comm->aborted; });
  for (auto &[key, calls] : parts) {
    CUcontext context = key.first->context;
    cuCtxPushCurrent(context);
    if (cuLaunchHostFunc(key.second, run, new Calls(calls))) key.first->error = misuse(); else key.first->running++;
    cuCtxPopCurrent(&context);
  }
  for (Call &call : *all) call.comm->launching--;
  delete all;
  return nullptr;
}

static Result add(Call call) {
  Lock lock;
  if (!depth || call.comm->released || state(call.comm) != ok) return misuse();
  grouped.push_back(call);
  return ok;
}

static void post(Comm *c, int to, const char *data, size_t size) { c->world->mail[{c->rank, to}].emplace_back(data, size); }

static void store(char *to, size_t size, const Bytes &message) {
  if (message.size() == size) message.copy(to, size); else misuse();
}

static std::vector<int> everyone(Comm *c) {
  std::vector<int> ranks;
  for (int rank = 0; rank < c->size; rank++) ranks.push_back(rank);
  return ranks;
}

template <class T>
static void combine(char *to, size_t count, int op, std::vector<Bytes> &got) {
  for (size_t i = 0; i < count; i++) {
    T x = ((T *)got[0].data())[i];
    for (size_t rank = 1; rank < got.size(); rank++) {
      T y = ((T *)got[rank].data())[i];
      x = op == 1 ? x * y : op == 2 ? (x > y ? x : y) : op == 3 ? (x < y ? x : y) : x + y;
    }
    ((T *)to)[i] = op == 4 ? x / T(got.size()) : x;
  }
}

// Each rank is sent count elements, which start stride times its number into the source. There are no narrow floats.
static Result reduce(const char *from, char *to, size_t count, size_t stride, unsigned type, int op, Comm *c, CUstream s) {
  static const struct { size_t size; decltype(&combine<int>) combine; } types[] = {
      {1, combine<int8_t>}, {1, combine<uint8_t>}, {4, combine<int32_t>}, {4, combine<uint32_t>}, {8, combine<int64_t>}, {8, combine<uint64_t>},
      {}, {4, combine<float>}, {8, combine<double>}};
  if (type > 8 || !types[type].size) return invalidUsage;
  auto t = types[type];
  return add({c, s, [=] { for (int r : everyone(c)) post(c, r, from + r * stride * t.size, count * t.size); }, everyone(c),
              [=](auto &got) { t.combine(to, count, op, got); }});
}

static Result release(Comm *c, bool abort) {
  Lock lock;
  if (!depth || c->released || (!abort && (c->running || state(c) != ok))) return misuse();
  c->released = true, c->aborted = abort;
  releasing.push_back(c);
  return ok;
}

static void handler(int) {}

extern "C" {

Result ncclGetVersion(int *version) { return *version = ownVersion, ok; }
const char *ncclGetErrorString(Result r) { return r == remoteError ? "remote process exited" : "invalid usage"; }
const char *ncclGetLastError(Comm *) { return ""; }

Result ncclGetUniqueId(ID *id) {
  Lock lock;
  if (getentropy(id, sizeof *id)) return invalidUsage;
  worlds[Bytes((char *)id, sizeof *id)];
  return ok;
}

Result ncclCommInitRankConfig(Comm **made, int size, ID id, int rank, Config *config) {
  Lock lock;
  signal(SIGUSR1, handler);  // as the real one does if NCCL_PROXY_DUMP_SIGNAL is set
  auto world = worlds.find(Bytes((char *)&id, sizeof id));
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  if (world == worlds.end() || !context || config->magic != 0xcafebeef || config->version < 21400 || config->blocking) return misuse();
  comms.push_back(*made = new Comm{&world->second, context, rank, size});
  world->second.joined++;
  return inProgress;
}

Result ncclCommGetAsyncError(Comm *c, Result *result) {
  Lock lock;
  return c->released ? misuse() : (*result = state(c), ok);
}

Result ncclCommAbort(Comm *c) { return release(c, true); }
Result ncclCommDestroy(Comm *c) { return release(c, false); }
Result ncclGroupStart() { return depth++, ok; }

Result ncclGroupEnd() {
  Lock lock;
  if (!depth) return misuse();
  if (--depth) return ok;
  for (Comm *c : releasing) {
    lock.until([=] { return !c->launching && !c->running; });
    std::erase(comms, c);
  }
  releasing.clear();
  if (grouped.empty()) return ok;
  for (Call &call : grouped) call.comm->launching++;
  pthread_t thread;
  pthread_create(&thread, nullptr, launch, new Calls(grouped));
  pthread_detach(thread);
  grouped.clear();
  return inProgress;
}

Result ncclAllReduce(const char *from, char *to, size_t count, int type, int op, Comm *c, CUstream s) { return reduce(from, to, count, 0, type, op, c, s); }

Result ncclReduceScatter(const char *from, char *to, size_t count, int type, int op, Comm *c, CUstream s) { return reduce(from, to, count, count, type, op, c, s); }

// The rest take only bytes.
Result ncclAllGather(const char *from, char *to, size_t size, int type, Comm *c, CUstream s) {
  if (type != 1) return misuse();
  return add({c, s, [=] { for (int r : everyone(c)) post(c, r, from, size); }, everyone(c),
              [=](auto &got) { for (int r : everyone(c)) store(to + r * size, size, got[r]); }});
}

Result ncclBroadcast(const char *from, char *to, size_t size, int type, int root, Comm *c, CUstream s) {
  if (type != 1) return misuse();
  return add({c, s, [=] { for (int r : everyone(c)) if (c->rank == root) post(c, r, from, size); }, {root}, [=](auto &got) { store(to, size, got[0]); }});
}

Result ncclSend(const char *from, size_t size, int type, int peer, Comm *c, CUstream s) {
  return type != 1 ? misuse() : add({c, s, [=] { post(c, peer, from, size); }, {}, [](auto &) {}});
}

Result ncclRecv(char *to, size_t size, int type, int peer, Comm *c, CUstream s) {
  return type != 1 ? misuse() : add({c, s, [] {}, {peer}, [=](auto &got) { store(to, size, got[0]); }});
}

// fakeStall keeps launches from happening, as a peer does that never connects.
void fakeStall(int on) { Lock lock; stalled = on; }
void fakeLosePeers() { Lock lock; for (Comm *c : comms) c->error = remoteError; }
void fakeSetVersion(int version) { Lock lock; ownVersion = version; }
int fakeLive() { Lock lock; return comms.size(); }
int fakeMisuses() { Lock lock; return misuses; }
}
