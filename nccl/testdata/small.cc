// What BenchmarkSmall is compared with. It prints the time of an operation, with both kinds of communicator.
#include <nccl.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

static ncclComm_t comm;

static void settle(ncclResult_t result) {
  while (result == ncclInProgress) ncclCommGetAsyncError(comm, &result);
  if (result != ncclSuccess) puts(ncclGetErrorString(result)), exit(1);
}

int main() {
  const int n = 256, rounds = 5000;
  float *x, *y;
  cudaStream_t stream;
  if (cudaMalloc(&x, 4 * n) || cudaMalloc(&y, 4 * n) || cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) return 1;
  cudaEvent_t event;
  if (cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming)) return 1;
  auto time = [&](const char *name, auto operation) {
    for (int pass = 0; pass < 4; pass++) {
      auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < rounds; i++) settle(operation());
      if (cudaStreamSynchronize(stream)) exit(1);
      std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
      if (pass > 0) printf("%s: %.0f ns/op\n", name, took.count() / rounds);
    }
  };
  for (int blocking = 0; blocking < 2; blocking++) {
    ncclUniqueId id;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    printf("blocking = %d\n", config.blocking = blocking);
    settle(ncclGetUniqueId(&id));
    settle(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
    time("all-reduce", [&] { return ncclAllReduce(x, y, n, ncclFloat, ncclSum, comm, stream); });
    time("all-reduce and an event", [&] {
      settle(ncclAllReduce(x, y, n, ncclFloat, ncclSum, comm, stream));
      return cudaEventRecord(event, stream) ? ncclUnhandledCudaError : ncclSuccess;
    });
    time("exchange", [&] {
      ncclGroupStart();
      ncclSend(x, n, ncclFloat, 0, comm, stream);
      ncclRecv(y, n, ncclFloat, 0, comm, stream);
      return ncclGroupEnd();
    });
    settle(ncclCommDestroy(comm));
  }
}
