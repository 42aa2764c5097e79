// The kernels of cpu.cu that have barriers, in OpenCL.

kernel void Tree(global float* out, global const float* x, int n) {
  local float partial[256];
  int me = get_local_id(0), i = get_group_id(0) * 256 + me;
  partial[me] = i < n ? x[i] : 0;
  for (int step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < step) partial[me] += partial[me + step];
  }
  if (me == 0) out[get_group_id(0)] = partial[0];
}

kernel void Product(global float* out, global const float* a, global const float* b, int n) {
  local float tileA[16][16], tileB[16][16];
  int x = get_local_id(0), y = get_local_id(1), row = get_group_id(1) * 16 + y, column = get_group_id(0) * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    tileA[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    tileB[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += tileA[y][k] * tileB[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row < n && column < n) out[row * n + column] = sum;
}
