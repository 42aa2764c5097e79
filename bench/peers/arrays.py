"""One peer of the array tables: `arrays.py COLUMN DEVICE SHARE SHARES`. See peers.go for the protocol.

Of the rows in rows.json it takes every SHARES-th, and compiles them all before it answers.
To a count of 0 it answers with a sample of its results, in the file `results`.
"""

import importlib
import itertools
import json
import os
import pathlib
import sys
import time
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod

import array_work
from array_work import VIEWS, Array, Expression, Library

COLUMN, DEVICE = sys.argv[1:3]
SHARE, SHARES = map(int, sys.argv[3:5])
SAMPLES = 4096
# A round that would take longer than this many seconds is cut short, and its time scaled up.
LONGEST_ROUND = 0.05

os.environ.update(
    XLA_PYTHON_CLIENT_PREALLOCATE="false",
    JAX_PLATFORMS=DEVICE,
    JAX_ENABLE_X64="1",
    JAX_ENABLE_COMPILATION_CACHE="0",
    TORCHINDUCTOR_CACHE_DIR=os.path.abspath(f"inductor{SHARE}"),
    TORCHINDUCTOR_FX_GRAPH_CACHE="0",
    TORCHINDUCTOR_AUTOGRAD_CACHE="0",
    TORCHINDUCTOR_COMPILE_THREADS="1",
)

Call = Callable[[Array, Array, Array], Sequence[Array]]


@dataclass
class Row:
    """arrayRow of arraywork.go, with the shapes in which x, y and b are stored."""

    name: str
    expression: str
    type: str
    axis: int
    views: list[str]
    stored: list[list[int]]
    gradients: int
    new: bool


@dataclass
class Peer:
    m: Library
    expressions: Callable[[int], dict[str, Expression]]
    upload: Callable[[Array], Array]
    download: Callable[[Array], Array]
    wait: Callable[[Sequence[Array]], object] = lambda results: None
    compile: Callable[[Call], Call] | None = None
    vjp: Library = None


def with_own_code(call: Call) -> Call:
    """torch.compile keeps its guards with a function's code, and gives up on code that it has compiled often."""
    return types.FunctionType(call.__code__.replace(), globals(), closure=call.__closure__)


def load() -> Peer:
    names = {"jax.jit": "jax.numpy", "CuPy": "cupy", "NumPy": "numpy", "numexpr": "numpy"}
    m = importlib.import_module(names.get(COLUMN, "torch"))
    peer = Peer(m, lambda axis: array_work.plain(m, axis), m.asarray, numpy.asarray)
    if COLUMN in ("PyTorch", "CuPy", "NumPy"):
        peer.expressions = lambda axis: array_work.plain(m, axis) | array_work.operators(m, axis)
    if COLUMN == "jax.jit":
        jax = importlib.import_module("jax")
        peer.wait, peer.compile, peer.vjp = jax.block_until_ready, jax.jit, jax.vjp
    elif COLUMN == "CuPy":
        peer.download, peer.wait = m.asnumpy, lambda results: m.cuda.Device().synchronize()
    elif COLUMN == "numexpr":
        numexpr = importlib.import_module("numexpr")
        peer.expressions = lambda axis: array_work.blocked(numexpr, m, axis)
    elif COLUMN != "NumPy":
        peer.upload, peer.download, peer.vjp = lambda x: m.from_numpy(x).to(DEVICE), lambda x: x.cpu().numpy(), m.func.vjp
        if DEVICE == "cuda":
            peer.wait = lambda results: m.cuda.synchronize()
        if COLUMN == "fused":
            peer.expressions = lambda axis: array_work.fused(m, axis)
        if COLUMN == "torch.compile":
            peer.compile = lambda call: m.compile(with_own_code(call), dynamic=False, fullgraph=True)
    return peer


def build(row: Row, expression: Expression) -> Call:
    view_x, view_y = (VIEWS[name] for name in row.views)
    vjp = peer.vjp
    calls: list[Call] = [
        lambda x, y, b: (expression(view_x(x), view_y(y), b),),
        lambda x, y, b: vjp(lambda x: expression(x, y, b), x)[1](y),
        lambda x, y, b: vjp(lambda x, b: expression(x, y, b), x, b)[1](y),
    ]
    return peer.compile(calls[row.gradients]) if peer.compile else calls[row.gradients]


@cache
def pattern(operand: int, dtype: str) -> Array:
    return peer.upload(numpy.load("patterns.npy")[operand].astype(dtype))


def operand(row: Row, index: int) -> Array:
    values, size = pattern(index, row.type), prod(row.stored[index])
    return peer.m.tile(values, (size // len(values) + 1,))[:size].reshape(row.stored[index])


# Only the latest inputs are kept, since all the peers share one device's memory.
latest: dict[str, list[Array]] = {}


def inputs(row: Row) -> list[Array]:
    key = f"{row.type} {row.stored}"
    if key not in latest:
        latest.clear()
        latest[key] = [operand(row, index) for index in range(3)]
        peer.wait(latest[key])
    return latest[key]


class Contestant:
    """A row's call, compiled."""

    def __init__(self, row: Row, expression: Expression) -> None:
        self.row, self.expression, self.call = row, expression, build(row, expression)
        self.serials = itertools.count()
        self.per_call = 0.0
        if peer.compile or COLUMN == "CuPy":
            peer.wait(self.call(*inputs(row)))

    def save_sample(self) -> None:
        flat = [result.reshape(-1) for result in self.call(*inputs(self.row))]
        samples = [peer.download(each[:: len(each) // SAMPLES | 1]) for each in flat]
        numpy.concatenate(samples).astype("float32").tofile("results")

    def seconds(self, count: int) -> float:
        x, y, b = inputs(self.row)
        runs = count if self.per_call * count <= LONGEST_ROUND else max(1, int(LONGEST_ROUND / self.per_call))
        start, call = time.perf_counter(), self.call
        if self.row.new:
            call = build(self.row, array_work.novel(peer.m, self.expression, next(self.serials)))
        for _ in range(runs - 1):
            call(x, y, b)
        peer.wait(call(x, y, b))
        self.per_call = (time.perf_counter() - start) / runs
        return self.per_call * count


def leave_out(what: str, error: Exception) -> None:
    print(f"{COLUMN} is left out of {what}: {error!r:.400}", file=sys.stderr, flush=True)


def prepare() -> None:
    for fields in json.loads(pathlib.Path("rows.json").read_text())[SHARE::SHARES]:
        row = Row(**fields)
        expression = peer.expressions(row.axis).get(row.expression)
        if expression and (peer.vjp or not row.gradients) and (peer.compile or not row.new):
            try:
                contestants[row.name] = Contestant(row, expression)
            except Exception as error:
                leave_out(row.name, error)


def answer(name: str, count: int) -> dict[str, float]:
    try:
        if name in contestants and count > 0:
            return {COLUMN: contestants[name].seconds(count)}
        if name in contestants:
            contestants[name].save_sample()
    except Exception as error:
        leave_out(name, error)
        del contestants[name]
    return {}


# What a library prints must not be taken for an answer.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
contestants: dict[str, Contestant] = {}
try:
    numpy = importlib.import_module("numpy")
    peer = load()
    prepare()
except Exception as error:
    leave_out("every row", error)

for line in sys.stdin:
    count, name = line.strip().split(" ", 1)
    print(json.dumps(answer(name, int(count))), file=answers, flush=True)
