// Streams, each with a thread, and events.
#include <signal.h>

#include <algorithm>
#include <thread>

#include "state.h"

static void work(Ref<Stream> stream) {
  Lock lock(g.mutex);
  for (;;) {
    stream->wake.wait(lock, [&] { return stream->destroyed || !stream->queue.empty(); });
    if (stream->queue.empty()) return;
    Operation operation = std::move(stream->queue.front());
    stream->queue.pop_front();
    g.progress.wait(lock, [&] {
      return stream->context->sticky || (!g.held && std::ranges::all_of(operation.after, &Mark::reached));
    });
    if (operation.run) operation.run(lock);
    stream->finished++;
    g.unfinished[stream->context->ordinal()]--;
    g.progress.notify_all();
  }
}

static Ref<Stream> startStream(CUcontext context, bool blocking) {
  auto stream = std::make_shared<Stream>();
  stream->context = context;
  stream->generation = context->generation;
  stream->blocking = blocking;
  // The thread inherits the mask: Go's handlers must not run on a kernel's stack.
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  std::thread(work, stream).detach();
  pthread_sigmask(SIG_SETMASK, &old, nullptr);
  return stream;
}

void retire(Stream &stream) {
  stream.destroyed = true;
  stream.wake.notify_one();
}

static Mark end(const Ref<Stream> &stream) { return {stream, stream ? stream->queued : 0}; }

// An operation runs even in a poisoned context, so that it can keep the books.
Mark enqueue(const Ref<Stream> &stream, Operation operation) {
  if (stream->capture) return addNode(*stream->capture, {std::move(operation)}), Mark{};
  CUcontext context = stream->context;
  if (stream->blocking) operation.after.push_back(end(context->legacy));
  if (stream == context->legacy)
    for (auto &[handle, other] : g.streams)
      if (other->blocking && other->context == context) operation.after.push_back(end(other));
  stream->queue.push_back(std::move(operation));
  stream->queued++;
  g.unfinished[context->ordinal()]++;
  stream->wake.notify_one();
  return end(stream);
}

// findStream needs a current context only for the legacy stream.
CUresult findStream(CUstream handle, Ref<Stream> &stream, const char *caller) {
  if (!handle || handle == CU_STREAM_LEGACY) {
    CUcontext context;
    TRY(current(context, caller));
    if (!context->legacy) context->legacy = startStream(context, false);
    stream = context->legacy;
    return CUDA_SUCCESS;
  }
  if (!(stream = g.streams.get(handle))) return complain(CUDA_ERROR_INVALID_HANDLE, caller, "no such stream");
  if (stream->generation != stream->context->generation)
    return complain(CUDA_ERROR_CONTEXT_IS_DESTROYED, caller, "the stream's context was reset");
  return CUDA_SUCCESS;
}

static CUresult isCurrent(CUcontext owner, const char *caller) {
  CUcontext context;
  TRY(current(context, caller));
  return context == owner ? CUDA_SUCCESS : complain(CUDA_ERROR_INVALID_CONTEXT, caller, "another context is current");
}

// currentStream finds a stream of the current context, which must be healthy.
CUresult currentStream(CUstream handle, Ref<Stream> &stream, const char *caller) {
  TRY(findStream(handle, stream, caller));
  TRY(isCurrent(stream->context, caller));
  return stream->context->sticky;
}

static CUresult await(Lock &lock, CUcontext context, Mark mark) {
  g.progress.wait(lock, [&] { return context->sticky || mark.reached(); });
  return context->sticky;
}

CUresult cuStreamCreate(CUstream *handle, unsigned flags) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  REQUIRE(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  *handle = g.streams.add<CUstream>(startStream(context, flags == CU_STREAM_DEFAULT));
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) {
  ENTER();
  REQUIRE(g.streams.get(handle), INVALID_HANDLE);
  Ref<Stream> stream;
  TRY(findStream(handle, stream, __func__));
  TRY(isCurrent(stream->context, __func__));
  g.streams.erase(uintptr_t(handle));
  retire(*stream);
  return stream->context->sticky;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context) {
  ENTER();
  Ref<Stream> stream;
  TRY(findStream(handle, stream, __func__));
  *context = stream->context;
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
  ENTER();
  Ref<Stream> stream;
  TRY(currentStream(handle, stream, __func__));
  return end(stream).reached() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream handle) {
  ENTER();
  Ref<Stream> stream;
  TRY(currentStream(handle, stream, __func__));
  REQUIRE(!stream->capture, STREAM_CAPTURE_UNSUPPORTED);
  return await(lock, stream->context, end(stream));
}

static CUresult findEvent(CUevent handle, Ref<Event> &event, const char *caller) {
  if (!(event = g.events.get(handle))) return complain(CUDA_ERROR_INVALID_HANDLE, caller, "no such event");
  if (event->generation != event->context->generation)
    return complain(CUDA_ERROR_CONTEXT_IS_DESTROYED, caller, "the event's context was reset");
  return CUDA_SUCCESS;
}

static CUresult currentEvent(CUevent handle, Ref<Event> &event, const char *caller) {
  TRY(findEvent(handle, event, caller));
  return isCurrent(event->context, caller);
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent eventHandle, unsigned flags) {
  ENTER();
  Ref<Stream> stream;
  Ref<Event> event;
  TRY(currentStream(handle, stream, __func__));
  TRY(findEvent(eventHandle, event, __func__));
  REQUIRE(flags == CU_EVENT_WAIT_DEFAULT, INVALID_VALUE);
  enqueue(stream, {{event->mark}, nullptr});
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data) {
  ENTER();
  Ref<Stream> stream;
  TRY(currentStream(handle, stream, __func__));
  enqueue(stream, {{}, [=](Lock &lock) {
    lock.unlock();
    function(data);
    lock.lock();
  }});
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *handle, unsigned flags) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  REQUIRE(!(flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)), INVALID_VALUE);
  *handle = g.events.add<CUevent>(std::make_shared<Event>(Event{context, context->generation, !(flags & CU_EVENT_DISABLE_TIMING)}));
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent handle) {
  ENTER();
  Ref<Event> event;
  TRY(currentEvent(handle, event, __func__));
  g.events.erase(uintptr_t(handle));
  return event->context->sticky;
}

CUresult cuEventRecord(CUevent handle, CUstream streamHandle) {
  ENTER();
  Ref<Stream> stream;
  Ref<Event> event;
  TRY(currentStream(streamHandle, stream, __func__));
  TRY(findEvent(handle, event, __func__));
  REQUIRE(event->context == stream->context, INVALID_HANDLE);
  event->time = std::make_shared<Clock::time_point>();
  event->mark = enqueue(stream, {{}, [time = event->time](Lock &) { *time = Clock::now(); }});
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent handle) {
  ENTER();
  Ref<Event> event;
  TRY(currentEvent(handle, event, __func__));
  TRY(event->context->sticky.load());
  return event->mark.reached() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent handle) {
  ENTER();
  Ref<Event> event;
  TRY(currentEvent(handle, event, __func__));
  return await(lock, event->context, event->mark);
}

// Drivers before 12.8 have only the first version, which later headers hide.
#undef cuEventElapsedTime
EXPORT CUresult cuEventElapsedTime(float *milliseconds, CUevent startHandle, CUevent stopHandle) {
  ENTER();
  Ref<Event> start, stop;
  TRY(currentEvent(stopHandle, stop, __func__));
  TRY(findEvent(startHandle, start, __func__));
  TRY(stop->context->sticky.load());
  REQUIRE(start->context == stop->context && start->timed && stop->timed && start->time && stop->time, INVALID_HANDLE);
  if (!start->mark.reached() || !stop->mark.reached()) return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(*stop->time - *start->time).count();
  return CUDA_SUCCESS;
}
