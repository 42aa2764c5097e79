"""CuPy and Triton, on the work that Kiln times. See peers.go for the protocol."""

import importlib.util
import json
import pathlib
import random
import sys
import time
from collections.abc import Callable
from functools import cache, partial

import cupy
import numpy
import torch

Action = Callable[[], object]

HEAVY_HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n"

CUDA_SOURCE = """extern "C" __global__ void k(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = tanhf(a * x[i]) - expf(y[i]) * %d.f;
}"""

TRITON_SOURCE = """import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def k(a, x, y, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    inside = i < n
    tl.store(y + i, libdevice.tanh(a * tl.load(x + i, inside)) - tl.exp(tl.load(y + i, inside)) * %d.0, inside)
"""

tx, ty = -torch.rand(256, device="cuda"), -torch.rand(256, device="cuda")
cx, cy = cupy.from_dlpack(tx), cupy.from_dlpack(ty)
wait = cupy.cuda.Stream.null.synchronize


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


def then_wait(action: Action) -> Action:
    return lambda: (action(), wait())


def copy(direction: str, size: int) -> Action:
    host = numpy.random.default_rng().integers(0, 256, size, dtype=numpy.uint8)
    buffer = cupy.asarray(host)
    return then_wait(partial(buffer.set, host)) if direction == "upload" else partial(buffer.get, out=host)


@cache
def prepare(work: str) -> dict[str, Action]:
    match work.split():
        case ["launch"]:
            return {"CuPy": new_cupy_kernel(), "Triton": new_triton_kernel()}
        case ["launch", "and", "wait"]:
            return {who: then_wait(launch) for who, launch in prepare("launch").items()}
        case ["allocate", *_]:
            return {"CuPy": partial(cupy.empty, 4 << 20, numpy.uint8)}
        case [direction, kib, "KiB"]:
            return {"CuPy": copy(direction, int(kib) << 10)}
        case ["new", "small", *_]:
            return {"CuPy": lambda: (new_cupy_kernel()(), cy.get()), "Triton": lambda: (new_triton_kernel()(), cy.get())}
        case ["new", "kernel", "with", "heavy", "headers"]:
            return {"CuPy": lambda: (new_cupy_kernel(HEAVY_HEADERS)(), cy.get())}
    return {}


def seconds(action: Action, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        action()
    wait()
    return time.perf_counter() - start


for line in sys.stdin:
    count, work = line.strip().split(" ", 1)
    print(json.dumps({who: seconds(action, int(count)) for who, action in prepare(work).items()}), flush=True)
