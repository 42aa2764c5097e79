"""CuPy and Triton, on the work that Kiln times. Arguments name the groups to run."""

import importlib.util
import pathlib
import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import cupy
import numpy
import torch

Action = Callable[[], object]

HEAVY_HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n"

CUDA_SOURCE = """extern "C" __global__ void k(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) / %d.f;
}"""

TRITON_SOURCE = """import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def k(a, x, y, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    inside = i < n
    tl.store(y + i, libdevice.tanh(a * tl.load(x + i, inside)) - tl.exp(tl.load(y + i, inside)) / %d.0, inside)
"""

COPY_SIZES = {
    "4 KiB": (4 << 10, 1001),
    "256 KiB": (256 << 10, 301),
    "4 MiB": (4 << 20, 101),
    "64 MiB": (64 << 20, 21),
    "1 GiB": (1 << 30, 7),
}

tx, ty = -torch.rand(256, device="cuda"), -torch.rand(256, device="cuda")
cx, cy = cupy.from_dlpack(tx), cupy.from_dlpack(ty)
wait = cupy.cuda.Stream.null.synchronize


def record(work: str, who: str, rounds: int, count: int, action: Action) -> None:
    """Prints the median time of an action, done count times and waited for, after a round that is not counted."""
    times = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        for _ in range(count):
            action()
        wait()
        times.append(time.perf_counter() - start)
    print(work, who, statistics.median(times[1:]) / count, sep="\t", flush=True)


def new_cupy_kernel(headers: str = "") -> Action:
    kernel = cupy.RawKernel(headers + CUDA_SOURCE % random.randrange(2, 1 << 24), "k")
    return partial(kernel, (1,), (256,), (numpy.float32(0.5), cx, cy, numpy.int32(256)))


def new_triton_kernel() -> Action:
    number = random.randrange(2, 1 << 24)
    path = pathlib.Path(f"kernel{number}.py")
    path.write_text(TRITON_SOURCE % number)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return partial(module.k[(1,)], 0.5, tx, ty, 256)


def time_launches() -> None:
    for who, launch in {"CuPy": new_cupy_kernel(), "Triton": new_triton_kernel()}.items():
        record("launch", who, 9, 16_000, launch)
        record("launch and wait", who, 2001, 1, launch)


def time_copies() -> None:
    for name, (size, rounds) in COPY_SIZES.items():
        src = numpy.random.default_rng().integers(0, 256, size, dtype=numpy.uint8)
        buffer = cupy.empty(size, numpy.uint8)
        record("upload " + name, "CuPy", rounds, 1, partial(buffer.set, src))
        record("download " + name, "CuPy", rounds, 1, partial(buffer.get, out=numpy.empty_like(src)))


def time_allocs() -> None:
    record("allocate and free 4 MB", "CuPy", 9, 10_000, partial(cupy.empty, 4 << 20, numpy.uint8))


def time_compiles() -> None:
    record("new small kernel", "CuPy", 21, 1, lambda: (new_cupy_kernel()(), cy.get()))
    record("new small kernel", "Triton", 7, 1, lambda: (new_triton_kernel()(), cy.get()))
    record("new kernel with heavy headers", "CuPy", 3, 1, lambda: (new_cupy_kernel(HEAVY_HEADERS)(), cy.get()))


for group in sys.argv[1:]:
    {"launch": time_launches, "copy": time_copies, "alloc": time_allocs, "compile": time_compiles}[group]()
