// What groups know of themselves, and groups that are passed as a thread_group.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>

#include "check.h"

namespace cg = cooperative_groups;

__device__ int sum(cg::thread_group g, int* room, int x) {
  const int rank = g.thread_rank();
  for (int n = g.size() / 2; n > 0; n /= 2) {
    room[rank] = x;
    g.sync();
    if (rank < n) x += room[rank + n];
    cg::sync(g);
  }
  return x;
}

__global__ void work(unsigned long long* memory, int* outcome) {
  cg::grid_group grid = cg::this_grid();
  cg::thread_block block = cg::this_thread_block();
  const unsigned rank = (threadIdx.z * 4 + threadIdx.y) * 16 + threadIdx.x;
  CHECK(block.thread_rank() == rank && block.size() == 128 && block.group_index().y == blockIdx.y && block.dim_threads().z == 2);
  CHECK(grid.thread_rank() == (blockIdx.y * 8 + blockIdx.x) * 128 + rank && grid.size() == 5120 && grid.num_blocks() == 40);
  CHECK(cg::this_thread().size() == 1);

  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  auto eight = cg::tiled_partition<8>(warp);
  CHECK(warp.meta_group_rank() == rank / 32 && warp.meta_group_size() == 4 && eight.meta_group_rank() == rank % 32 / 8 && eight.meta_group_size() == 4);

  __shared__ int room[128];
  const int whole = sum(block, room, rank), tile = sum(eight, room + rank / 8 * 8, 1);
  block.sync();
  const int dynamic = sum(cg::tiled_partition(block, 16), room + rank / 16 * 16, 1);
  CHECK((rank > 0 || whole == 8128) && (rank % 8 > 0 || tile == 8) && (rank % 16 > 0 || dynamic == 16));
  block.sync();

  cg::coalesced_group third = cg::labeled_partition(warp, rank % 32 % 3), four = cg::tiled_partition(third, 4);
  CHECK(third.meta_group_rank() == rank % 32 % 3 && third.meta_group_size() == 3 && four.thread_rank() == rank % 32 / 3 % 4);
  CHECK(cg::reduce(four, 1, cg::plus<int>()) == (rank % 32 < 24 ? 4 : rank % 32 % 3 == 2 ? 2 : 3));
  CHECK(cg::invoke_one_broadcast(eight, [&] { return rank; }) / 8 == rank / 8);

  // However the threads are grouped, each gets a number of its own.
  if (rank % 3 == 1) {
    cg::coalesced_group active = cg::coalesced_threads();
    unsigned long long first = 0;
    if (active.thread_rank() == 0) first = atomicAdd(memory, active.size());
    atomicAdd(memory + 1, active.shfl(first, 0) + active.thread_rank());
  }

  if (grid.block_rank() == 0) {
    if (rank < 50) memory[8 + rank] = rank * 0x100000001;
    block.sync();
    cg::memcpy_async(block, room, (const int*)(memory + 8), 100 * sizeof(int));
    cg::wait(block);
    CHECK(rank >= 100 || room[rank] == rank / 2);
  }
}

__global__ void verify(unsigned long long* memory, int* outcome) {
  const unsigned n = 40 * 43;
  CHECK(memory[0] == n && memory[1] == n * (n - 1) / 2);
}
