"""The five programs in PyTorch, whose matrix products use no TF32 by default. The flag -tuned adds torch.compile."""

# The input is read during the imports that follow.
import program  # isort: skip

from collections.abc import Callable
from typing import TypeVar

import torch
from program import Array, flags
from torch.nn import functional

GPU = "cuda"
Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    result: Function = torch.compile(function, dynamic=False) if flags.tuned else function
    return result


def record(work: Callable[[], object]) -> Callable[[], None]:
    """Does the work once, as a capture needs, and returns what replays it."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        work()
    with torch.cuda.graph(graph, stream=stream):
        work()
    replay: Callable[[], None] = graph.replay
    return replay


def search() -> None:
    import server

    torch.cuda.synchronize()
    vectors = torch.from_numpy(program.file_content()).to(GPU)
    norms = vectors.square().sum(1)

    def nearest(queries: Array, k: int) -> tuple[Array, Array]:
        partial, indices = torch.addmm(norms, torch.from_numpy(queries).to(GPU), vectors.T, alpha=-2).topk(k, largest=False)
        return partial.cpu().numpy() + (queries * queries).sum(1, keepdims=True), indices.cpu().numpy()

    server.serve(nearest, vectors.shape[1])


def edges() -> None:
    torch.cuda.synchronize()
    picture, weights = torch.from_numpy(program.file_content()), program.bell()
    size = program.resized(picture)

    @compiled
    def pipeline(pixels: Array) -> Array:
        x = functional.interpolate(pixels[None, None].float(), size, mode="bilinear", antialias=True)[0, 0]
        square = program.blur_and_sobel(x, weights, lambda x, n: functional.pad(x[None], (n, n, n, n), "replicate")[0])
        return (square.sqrt() + 0.5).clamp(max=255).to(torch.uint8)

    # PyTorch copies to pinned memory on many cores, which beats the driver's own staging.
    staged = torch.empty(picture.shape, dtype=torch.uint8, pin_memory=True)
    result = torch.empty(size, dtype=torch.uint8, pin_memory=True)
    for _ in program.rounds():
        result.copy_(pipeline(staged.copy_(picture).to(GPU, non_blocking=True)))
    program.save_png(result.numpy())


def montecarlo() -> None:
    together = 12

    @compiled
    def advance(x: Array, prices: Array, logs: Array) -> tuple[Array, Array, Array]:
        for _ in range(together):
            x = x + (program.MEAN + program.DEVIATION * torch.randn_like(x))
            prices, logs = prices + x.exp(), logs + x
        return x, prices, logs

    for _ in program.rounds():
        x, prices, logs = (torch.zeros(flags.paths, device=GPU) for _ in range(3))
        for _ in range(program.DATES // together):
            x, prices, logs = advance(x, prices, logs)
        means = prices / program.DATES, (logs / program.DATES).exp()
        payoffs = [(program.SPOT * mean - program.STRIKE).relu() for mean in means]
        sums = torch.stack([(payoff**power).sum() for payoff in payoffs for power in (1, 2)]).tolist()
    program.print_prices(sums)


def wave() -> None:
    heights, medium = map(torch.from_numpy, program.scene())
    now, before, stiffness = heights.to(GPU), heights.to(GPU), medium.to(GPU)
    frame = torch.empty(heights.shape, dtype=torch.uint8, device=GPU)
    film = torch.empty((flags.frames, *heights.shape), dtype=torch.uint8, pin_memory=True)
    on_gpu = torch.empty_like(film, device=GPU)

    @compiled
    def step(now: Array, before: Array) -> None:
        before.copy_(program.next_heights(functional.pad(now, (1, 1, 1, 1)), before, stiffness))

    @compiled
    def shade() -> None:
        frame.copy_(torch.where(stiffness == 0, 0, 128.5 + 127 * now.clamp(-1, 1)))

    def advance() -> None:
        for _ in range(flags.steps // 2):
            step(now, before)
            step(before, now)
        shade()

    replay = record(advance)
    for _ in program.rounds():
        before.copy_(now.copy_(heights))
        stiffness.copy_(medium)
        for each in on_gpu:
            replay()
            each.copy_(frame)
        film.copy_(on_gpu)
    program.save_gif(film.numpy())


def train() -> None:
    # With all the weights in one tensor Adam is a few kernels, and torch.optim's slow import of the compiler is spared.
    x, y = (torch.from_numpy(each).to(GPU) for each in program.spirals())
    parts = [torch.from_numpy(part) for part in program.first_weights()]
    shapes, sizes = [tuple(part.shape) for part in parts], [part.numel() for part in parts]
    first = torch.cat([part.flatten() for part in parts]).to(GPU)
    weights = first.clone().requires_grad_()
    means, squares = torch.zeros_like(first), torch.zeros_like(first)
    count, total = torch.zeros((), device=GPU), torch.zeros((), device=GPU)

    def scores(x: Array) -> Array:
        layers = [part.view(shape) for part, shape in zip(weights.split(sizes), shapes, strict=True)]
        for i in range(0, len(layers), 2):
            x = torch.addmm(layers[i + 1], x.relu() if i else x, layers[i])
        return x

    @compiled
    def loss() -> Array:
        picks = torch.randint(program.POINTS, (program.BATCH,), device=GPU)
        return -(scores(x[picks]).log_softmax(1) * y[picks]).sum() / program.BATCH

    @compiled
    def adam(value: Array, gradient: Array) -> None:
        total.add_(value)
        count.add_(1)
        rate = program.LEARNING_RATE * (1 - program.BETA2**count).sqrt() / (1 - program.BETA1**count)
        means.lerp_(gradient, 1 - program.BETA1)
        squares.lerp_(gradient * gradient, 1 - program.BETA2)
        weights.sub_(rate * means / (squares.sqrt() + program.EPSILON))

    def step() -> None:
        value = loss()
        (gradient,) = torch.autograd.grad(value, weights)
        with torch.no_grad():
            adam(value.detach(), gradient)

    replay = record(step)
    torch.set_grad_enabled(False)
    weights.copy_(first)
    for each in means, squares, count:
        each.zero_()
    for _ in program.rounds():
        total.zero_()
        for _ in range(program.STEPS):
            replay()
        print(f"loss {total.item() / program.STEPS:.4f}")
    program.print_accuracy((scores(x).argmax(1) == y.argmax(1)).sum().item() / program.POINTS)


globals()[flags.program]()
