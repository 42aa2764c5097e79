// Kernels that write back what they were given.

enum class Mode : short { off, on };
struct Padded { char c; double d; short s; };
struct Nested { int id; Padded inner; float3 corners[2]; };
struct Span { int n; const float* values; };
struct Particle { int id; float2 at; };
struct Table { int entries[900]; };

extern "C" __global__ void integers(long long* out, bool a, signed char b, unsigned char c, short d, unsigned short e,
                                    int f, unsigned g, long long h, unsigned long long i, Mode j) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
  out[5] = f, out[6] = g, out[7] = h, out[8] = i, out[9] = (short)j;
}

extern "C" __global__ void reals(double* out, float a, double b, float c) { out[0] = a, out[1] = b, out[2] = c; }

extern "C" __global__ void vectors(double* out, int4 a, char b, float3 c, double2 d, uchar2 e) {
  out[0] = a.x, out[1] = a.y, out[2] = a.z, out[3] = a.w, out[4] = b;
  out[5] = c.x, out[6] = c.y, out[7] = c.z, out[8] = d.x, out[9] = d.y, out[10] = e.x, out[11] = e.y;
}

extern "C" __global__ void structs(double* out, char a, Nested b, short c) {
  out[0] = a, out[1] = b.id, out[2] = b.inner.c, out[3] = b.inner.d, out[4] = b.inner.s;
  out[5] = b.corners[0].x, out[6] = b.corners[1].z, out[7] = c;
}

extern "C" __global__ void sum_span(double* out, Span span) {
  for (int i = 0; i < span.n; i++) *out += span.values[i];
}

extern "C" __global__ void sum_table(long long* out, Table table) {
  for (int i = 0; i < 900; i++) *out += (long long)i * table.entries[i];
}

extern "C" __global__ void advance(Particle* particles, float2 step) {
  Particle& p = particles[threadIdx.x];
  p.at.x += p.id * step.x, p.at.y += p.id * step.y;
}

// Each result is the first int at a pointer, or -1 for null.
extern "C" __global__ void pointers(int* out, const void* a, const int* b) {
  out[0] = a ? *(const int*)a : -1;
  out[1] = b ? *b : -1;
}
