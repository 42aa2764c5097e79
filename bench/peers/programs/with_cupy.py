"""The five programs in CuPy, with the raw kernels of with_cupy.cu. Each program compiles only its own."""

# The input is read during the imports that follow.
import program  # isort: skip

import math
import os
from collections.abc import Callable

import cupy
import numpy
from numpy import float32, int32
from program import Array, flags

Kernel = Callable[[tuple[int, ...], tuple[int, ...], tuple[object, ...]], None]


def kernels(*names: str) -> list[Kernel]:
    with open(os.path.splitext(__file__)[0] + ".cu") as source:
        module = cupy.RawModule(code=source.read(), options=(f"-D{flags.program.upper()}",))
    return [module.get_function(name) for name in names]


def blocks(threads: int, block: int = 256) -> int:
    return -(-threads // block)


def pinned(shape: tuple[int, ...]) -> Array:
    return numpy.frombuffer(cupy.cuda.alloc_pinned_memory(math.prod(shape)), "uint8", math.prod(shape)).reshape(shape)


def search() -> None:
    import server

    measure, least, pick = kernels("measure", "least", "pick")
    vectors = cupy.asarray(program.file_content())
    n, dimensions = vectors.shape
    norms, chunks = cupy.empty(n, "float32"), blocks(n, 4096)
    measure((blocks(32 * n),), (256,), (vectors, norms, int32(n), int32(dimensions)))

    def nearest(queries: Array, k: int) -> tuple[Array, Array]:
        batch = len(queries)
        dots, keys = cupy.asarray(queries) @ vectors.T, cupy.empty((batch, chunks), "uint64")
        partial, indices = cupy.empty((batch, k), "float32"), cupy.empty((batch, k), "int32")
        least((chunks, batch), (256,), (dots, norms, int32(n), keys))
        pick((batch,), (256,), (dots, norms, int32(n), keys, int32(chunks), int32(k), partial, indices))
        return partial.get() + (queries * queries).sum(1, keepdims=True), indices.get()

    server.serve(nearest, dimensions)


def edges() -> None:
    resize, blur, sobel = kernels("resize", "blur", "sobel")
    picture = program.file_content()
    h, w = program.resized(picture)
    grid, block, size, result = (blocks(w, 32), blocks(h, 8)), (32, 8), (int32(w), int32(h)), pinned((h, w))
    weights = cupy.asarray(numpy.array(program.bell(), "float32"))
    for _ in program.rounds():
        a, b, out = cupy.empty((h, w), "float32"), cupy.empty((h, w), "float32"), cupy.empty((h, w), "uint8")
        resize(grid, block, (cupy.asarray(picture), int32(picture.shape[1]), int32(picture.shape[0]), a, *size))
        blur(grid, block, (a, b, *size, weights, int32(len(weights)), int32(1), int32(0)))
        blur(grid, block, (b, a, *size, weights, int32(len(weights)), int32(0), int32(1)))
        sobel(grid, block, (a, out, *size))
        out.get(out=result)
    program.save_png(result)


def montecarlo() -> None:
    (asian,) = kernels("asian")
    option = [float32(each) for each in (program.SPOT, program.MEAN, program.DEVIATION, program.STRIKE)]
    for _ in program.rounds():
        on_gpu = cupy.zeros(4, "float64")
        asian((blocks(flags.paths),), (256,), (*option, int32(2), int32(flags.paths), on_gpu))
        sums = on_gpu.get().tolist()
    program.print_prices(sums)


def wave() -> None:
    step, shade = kernels("step", "shade")
    heights, medium = program.scene()
    size, film = flags.size, pinned((flags.frames, flags.size, flags.size))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        now, before, stiffness = (cupy.empty((size, size), "float32") for _ in range(3))
        on_gpu = cupy.empty(film.shape, "uint8")
        stream.begin_capture()
        for a, b in [(now, before), (before, now)] * (flags.steps // 2):
            step((blocks(size * size),), (256,), (a, b, stiffness, int32(size)))
        graph = stream.end_capture()
        for _ in program.rounds():
            now.set(heights)
            stiffness.set(medium)
            before.data.copy_from_device_async(now.data, now.nbytes)
            for frame in on_gpu:
                graph.launch()
                shade((blocks(size * size),), (256,), (now, stiffness, frame, int32(size * size)))
            on_gpu.get(out=film)
    program.save_gif(film)


def train() -> None:
    # CuPy has no gradients, so they are worked out by hand. It refuses to capture cuBLAS in a graph.
    gather, activate, entropy, back, adam = kernels("gather", "activate", "entropy", "back", "adam")
    points, targets = program.spirals()
    x, y, parts = cupy.asarray(points), cupy.asarray(targets), program.first_weights()
    weights = cupy.asarray(numpy.concatenate([part.ravel() for part in parts]))
    gradient, means, squares = (cupy.zeros(len(weights), "float32") for _ in range(3))
    ends = numpy.cumsum([part.size for part in parts]).tolist()
    w, g = ([flat[e - p.size : e].reshape(p.shape) for p, e in zip(parts, ends, strict=True)] for flat in (weights, gradient))
    batch, classes = program.BATCH, program.CLASSES
    inputs, wanted = cupy.empty((batch, 2), "float32"), cupy.empty((batch, classes), "float32")
    random = numpy.random.default_rng(3)

    def forward(x: Array) -> list[Array]:
        layers = [x]
        for i in range(0, len(w), 2):
            h = layers[-1].dot(w[i])
            activate((blocks(h.size),), (256,), (h, w[i + 1], int32(h.size), int32(h.shape[1]), int32(i < len(w) - 2)))
            layers.append(h)
        return layers

    for epoch in program.rounds():
        total = cupy.zeros(1, "float32")
        all_picks = cupy.asarray(random.integers(program.POINTS, size=(program.STEPS, batch), dtype="int32"))
        for count, picks in enumerate(all_picks, epoch * program.STEPS + 1):
            gather((1,), (batch,), (picks, x, y, inputs, wanted, int32(classes)))
            *layers, slope = forward(inputs)
            entropy((1,), (batch,), (slope, wanted, int32(classes), total))
            for i in reversed(range(len(layers))):
                back((slope.shape[1],), (batch,), (slope, layers[i + 1] if i + 1 < len(layers) else numpy.intp(0), g[2 * i + 1]))
                layers[i].T.dot(slope, out=g[2 * i])
                if i:
                    slope = slope.dot(w[2 * i].T)
            rate = program.LEARNING_RATE * math.sqrt(1 - program.BETA2**count) / (1 - program.BETA1**count)
            numbers = (float32(each) for each in (rate, program.BETA1, program.BETA2, program.EPSILON))
            adam((blocks(len(weights)),), (256,), (weights, gradient, means, squares, int32(len(weights)), *numbers))
        print(f"loss {total.item() / program.STEPS:.4f}")
    program.print_accuracy((forward(x)[-1].get().argmax(1) == targets.argmax(1)).mean())


globals()[flags.program]()
