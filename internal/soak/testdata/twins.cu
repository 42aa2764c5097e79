// What the fake driver runs in the place of kernels.go.
struct Fault { unsigned long long taken, zero, step, kernel; unsigned site, block[3], thread[3]; long long values[2]; };
struct Report { Fault* fault; void* output; unsigned long long step, kernel; };
struct Slice { unsigned* p; long long n; };

extern "C" __global__ void Step(Slice x, unsigned times, unsigned plus, int n, Report) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x.p[i] = x.p[i] * times + plus;
}

extern "C" __global__ void Poke(Slice x, long long at, Report r) {
  if (at < x.n) {
    x.p[at] = 1;
  } else if (atomicExch(&r.fault->taken, 1ull) == 0) {
    for (int i = 0; i < 3; i++) r.fault->site = r.fault->block[i] = r.fault->thread[i] = 0;
    r.fault->kernel = r.kernel, r.fault->values[0] = at, r.fault->values[1] = x.n, r.fault->step = r.step;
  }
}
