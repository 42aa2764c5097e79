"""The five programs in JAX. The flag -tuned unrolls their loops."""

# The input is read during the imports that follow.
import program  # isort: skip

from functools import partial

import jax
import jax.numpy as jnp
import numpy
from program import Array, flags

jax.config.update("jax_default_matmul_precision", "highest")


def search() -> None:
    import server

    def closest(vectors: Array, norms: Array, queries: Array, k: int) -> tuple[Array, Array]:
        scores, indices = jax.lax.top_k(2 * queries @ vectors.T - norms, k)
        return (queries * queries).sum(1, keepdims=True) - scores, indices

    vectors = jax.device_put(program.file_content())
    norms = jax.jit(lambda x: (x * x).sum(1))(vectors)
    compiled = jax.jit(closest, static_argnums=3)

    def nearest(queries: Array, k: int) -> tuple[Array, Array]:
        # Each size of batch would be a compile.
        padded = numpy.pad(queries, ((0, server.MAX_BATCH - len(queries)), (0, 0)))
        squares, indices = jax.device_get(compiled(vectors, norms, padded, k))
        return squares, indices

    server.serve(nearest, vectors.shape[1])


def edges() -> None:
    def pipeline(picture: Array) -> Array:
        x = jax.image.resize(picture.astype("float32"), program.resized(picture), "linear")
        square = program.blur_and_sobel(x, program.bell(), partial(jnp.pad, mode="edge"))
        return jnp.minimum(jnp.sqrt(square) + 0.5, 255).astype("uint8")

    jax.devices()
    picture, compiled = program.file_content(), jax.jit(pipeline)
    for _ in program.rounds():
        result = numpy.asarray(compiled(picture))
    program.save_png(result)


def montecarlo() -> None:
    def date(state: tuple[Array, Array, Array], key: Array) -> tuple[tuple[Array, Array, Array], None]:
        x, prices, logs = state
        x += program.MEAN + program.DEVIATION * jax.random.normal(key, x.shape)
        return (x, prices + jnp.exp(x), logs + x), None

    def simulate(seed: int) -> Array:
        keys, zeros = jax.random.split(jax.random.key(seed), program.DATES), jnp.zeros(flags.paths)
        (_, prices, logs), _ = jax.lax.scan(date, (zeros, zeros, zeros), keys, unroll=6 if flags.tuned else 1)
        means = prices / program.DATES, jnp.exp(logs / program.DATES)
        payoffs = [jnp.maximum(program.SPOT * mean - program.STRIKE, 0) for mean in means]
        return jnp.stack([(payoff**power).sum() for payoff in payoffs for power in (1, 2)])

    compiled = jax.jit(simulate)
    for _ in program.rounds():
        sums = compiled(1).tolist()
    program.print_prices(sums)


def wave() -> None:
    def simulate(heights: Array, stiffness: Array) -> Array:
        def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
            return program.next_heights(jnp.pad(state[0], 1), state[1], stiffness), state[0]

        def frame(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
            state = jax.lax.fori_loop(0, flags.steps, step, state, unroll=flags.steps if flags.tuned else 2)
            return state, jnp.where(stiffness == 0, 0, 128.5 + 127 * state[0].clip(-1, 1)).astype("uint8")

        return jax.lax.scan(frame, (heights, heights), length=flags.frames)[1]

    scene, compiled = program.scene(), jax.jit(simulate)
    for _ in program.rounds():
        film = numpy.asarray(compiled(*scene))
    program.save_gif(film)


# The weights, Adam's two means of each, and the number of steps.
State = tuple[list[Array], list[Array], list[Array], Array]


def train() -> None:
    def scores(weights: list[Array], x: Array) -> Array:
        for i in range(0, len(weights), 2):
            x = (jax.nn.relu(x) if i else x) @ weights[i] + weights[i + 1]
        return x

    def loss(weights: list[Array], x: Array, y: Array) -> Array:
        return -(jax.nn.log_softmax(scores(weights, x)) * y).sum() / len(x)

    def step(state: State, batch: tuple[Array, Array]) -> tuple[State, Array]:
        weights, means, squares, count = state
        value, gradients = jax.value_and_grad(loss)(weights, *batch)
        count += 1
        rate = program.LEARNING_RATE * jnp.sqrt(1 - program.BETA2**count) / (1 - program.BETA1**count)
        means = jax.tree.map(lambda m, g: m + (1 - program.BETA1) * (g - m), means, gradients)
        squares = jax.tree.map(lambda v, g: v + (1 - program.BETA2) * (g * g - v), squares, gradients)
        weights = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + program.EPSILON), weights, means, squares)
        return (weights, means, squares, count), value

    def epoch(state: State, seed: int, x: Array, y: Array) -> tuple[State, Array]:
        picks = jax.random.randint(jax.random.key(seed), (program.STEPS, program.BATCH), 0, program.POINTS)
        state, losses = jax.lax.scan(step, state, (x[picks], y[picks]), unroll=8 if flags.tuned else 1)
        return state, losses.mean()

    x, y = jax.device_put(program.spirals())
    weights, compiled = program.first_weights(), jax.jit(epoch)
    zeros = [numpy.zeros_like(part) for part in weights]
    state = jax.device_put((weights, zeros, zeros, numpy.float32(0)))
    for number in program.rounds():
        state, mean_loss = compiled(state, number, x, y)
        print(f"loss {float(mean_loss):.4f}")
    program.print_accuracy(float(jax.jit(lambda w, x, y: (scores(w, x).argmax(1) == y.argmax(1)).mean())(state[0], x, y)))


globals()[flags.program]()
