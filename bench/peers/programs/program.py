"""What the peers of examples/ share: their flags, inputs and outputs. The suite programs runs them.

A peer is run as `with_LIBRARY.py PROGRAM FLAG...`, takes the example's flags, and prints what the example prints.
"""

import argparse
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy

# An array of NumPy, CuPy, PyTorch or JAX. None of them is installed where this is checked.
Array = Any

DATES = 252
SPOT, STRIKE, RATE, VOLATILITY = 100.0, 100.0, 0.05, 0.2
MEAN, DEVIATION = (RATE - VOLATILITY**2 / 2) / DATES, VOLATILITY / math.sqrt(DATES)

CLASSES, POINTS, BATCH = 5, 1 << 16, 256
STEPS = POINTS // BATCH
LEARNING_RATE, BETA1, BETA2, EPSILON = 0.003, 0.9, 0.999, 1e-8

parser = argparse.ArgumentParser()
parser.add_argument("program")
parser.add_argument("-tuned", action="store_true", help="spend time at the start for a faster steady state")
parser.add_argument("-gate", action="store_true", help="wait for the end of the input after the first round")
parser.add_argument("-in", dest="source")
parser.add_argument("-sigma", type=float)
parser.add_argument("-hidden", type=int, default=128)
parser.add_argument("-repeat", "-epochs", type=int, default=1)
for name in "out", "vectors", "listen":
    parser.add_argument("-" + name)
for name in "width", "paths", "size", "frames", "steps":
    parser.add_argument("-" + name, type=int)
flags = parser.parse_args()
LAYERS = [(2, flags.hidden), (flags.hidden, flags.hidden), (flags.hidden, CLASSES)]


def rounds() -> Iterator[int]:
    """Times each turn of the caller's loop."""
    for turn in range(flags.repeat):
        start = time.perf_counter()
        yield turn
        print(f"took {time.perf_counter() - start:.9f}s", flush=True)
        if flags.gate and turn == 0:
            sys.stdin.read()


def read_input() -> Array:
    if flags.program == "search":
        return numpy.load(flags.vectors)
    from PIL import Image, ImageOps

    picture = Image.open(flags.source)
    picture.draft("L", picture.size)
    ImageOps.exif_transpose(picture, in_place=True)
    return numpy.array(picture if picture.mode == "L" else picture.convert("L"))


def start_reading() -> Callable[[], Array]:
    """Reads the program's file while the library is imported and the GPU starts."""
    content: list[Array] = []
    reader = threading.Thread(target=lambda: content.append(read_input()))
    if flags.vectors or flags.source:
        reader.start()

    def wait() -> Array:
        reader.join()
        return content.pop()

    return wait


file_content = start_reading()


def resized(picture: Array) -> tuple[int, int]:
    return round(flags.width * picture.shape[0] / picture.shape[1]), flags.width


def bell() -> list[float]:
    radius = math.ceil(3 * flags.sigma)
    weights = [math.exp(-((i / flags.sigma) ** 2) / 2) for i in range(-radius, radius + 1)]
    return [weight / sum(weights) for weight in weights]


def blur_and_sobel(x: Array, weights: list[float], pad: Callable[[Array, int], Array]) -> Array:
    """Returns the squared gradient. Pad repeats the edges."""
    h, w = x.shape
    x = pad(x, len(weights) // 2)
    x = sum(weight * x[:, i : i + w] for i, weight in enumerate(weights))
    x = pad(sum(weight * x[i : i + h] for i, weight in enumerate(weights)), 1)
    across, down = x[:, 2:] - x[:, :-2], x[2:] - x[:-2]
    return (across[:-2] + 2 * across[1:-1] + across[2:]) ** 2 + (down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]) ** 2


def save_png(pixels: Array) -> None:
    from PIL import Image

    Image.fromarray(pixels).save(flags.out, compress_level=1)


def print_prices(sums: list[float]) -> None:
    """Takes the sum of the payoffs and that of their squares, for each option."""
    for name, (total, squares) in ("arithmetic", sums[:2]), ("geometric", sums[2:]):
        mean, discount = total / flags.paths, math.exp(-RATE)
        error = math.sqrt((squares / flags.paths - mean * mean) / (flags.paths - 1))
        print(f"{name} {discount * mean:.5f} ± {discount * error:.5f}")


def scene() -> tuple[Array, Array]:
    """Returns the heights and the stiffness, which is 0 on the border too."""
    places = (numpy.arange(flags.size) + 0.5) / flags.size
    x, y = places[None, :], places[:, None]
    still = (abs(x - 0.4) < 0.01) & (abs(abs(y - 0.5) - 0.08) > 0.025)
    still[[0, -1], :] = still[:, [0, -1]] = True
    heights = 12 * numpy.exp(-((x - 0.2) ** 2 + (y - 0.5) ** 2) * 4000)
    return (heights * ~still).astype("float32"), (0.25 * ~still).astype("float32")


def next_heights(padded: Array, before: Array, stiffness: Array) -> Array:
    now = padded[1:-1, 1:-1]
    return 2 * now - before + stiffness * (padded[1:-1, :-2] + padded[1:-1, 2:] + padded[:-2, 1:-1] + padded[2:, 1:-1] - 4 * now)


def save_gif(film: Array) -> None:
    from PIL import Image

    palette = [0, 0, 0]
    for i in range(1, 256):
        palette += [255 - 2 * max(128 - i, 0), 255 - 2 * abs(i - 128), 255 - 2 * max(i - 128, 0)]
    frames = [Image.fromarray(frame) for frame in film]
    for frame in frames:
        frame.putpalette(palette)
    frames[0].save(flags.out, save_all=True, append_images=frames[1:], duration=40, loop=0, optimize=False)


def spirals() -> tuple[Array, Array]:
    """Returns the points, and a row for each that is 1 at its class."""
    random = numpy.random.default_rng(1)
    labels, radius = numpy.arange(POINTS) % CLASSES, 0.2 + 1.8 * random.random(POINTS)
    angle = 2 * math.pi / CLASSES * labels + 3 * radius + 0.25 * random.standard_normal(POINTS)
    points = numpy.stack([radius * numpy.cos(angle), radius * numpy.sin(angle)], 1)
    return points.astype("float32"), numpy.eye(CLASSES, dtype="float32")[labels]


def first_weights() -> list[Array]:
    """Returns each layer's matrix and bias."""
    random = numpy.random.default_rng(2)
    layers = [(random.standard_normal((m, n)) * math.sqrt(2 / m), numpy.zeros(n)) for m, n in LAYERS]
    return [part.astype("float32") for layer in layers for part in layer]


def print_accuracy(accuracy: float) -> None:
    print(f"accuracy {accuracy:.4f}")
