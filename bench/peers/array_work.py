"""The array expressions that the peers time. arraywork.go has Kiln's forms, under the same names."""

from collections.abc import Callable
from typing import Any

# The libraries share NumPy's spelling, and no types.
Array = Any
Library = Any
Expression = Callable[[Array, Array, Array], Array]

VIEWS: dict[str, Callable[[Array], Array]] = {
    "": lambda x: x,
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1:-1, 1:-1],
    "stepped": lambda x: x[:, ::2],
}

UNARY = ["tanh", "sin", "cos", "abs", "square"]


def plain(m: Library, axis: int) -> dict[str, Expression]:
    """Each expression operation by operation, in PyTorch, JAX, CuPy or NumPy."""

    def along(name: str, x: Array) -> Array:
        if m.__name__ == "torch":
            return getattr(m, name)(x, axis, keepdim=True)
        return getattr(m, name)(x, axis=axis, keepdims=True)

    def gelu(x: Array, y: Array, b: Array) -> Array:
        h = x + b
        return 0.5 * h * (1 + m.tanh(0.7978845608 * (h + 0.044715 * h * h * h))) + y

    def softmax(x: Array, y: Array, b: Array) -> Array:
        e = m.exp(x - along("amax", x))
        return e / along("sum", e)

    def layer_norm(x: Array, y: Array, b: Array) -> Array:
        d = x - along("mean", x)
        return d / m.sqrt(along("mean", d * d) + 1e-5) * b + b

    def distance(x: Array, y: Array, b: Array) -> Array:
        d = x - y
        return m.sum(d * d)

    def variance(x: Array, y: Array, b: Array) -> Array:
        d = x - along("mean", x)
        return along("mean", d * d)

    return {
        "GELU": gelu,
        "softmax": softmax,
        "layer norm": layer_norm,
        "squared distance": distance,
        "sum of x*y": lambda x, y, b: along("sum", x * y),
        "x+y": lambda x, y, b: x + y,
        "max": lambda x, y, b: along("amax", x),
        "argmax": lambda x, y, b: along("argmax", x),
        "cumsum": lambda x, y, b: m.cumsum(x, axis),
        "variance": variance,
    }


def operators(m: Library, axis: int) -> dict[str, Expression]:
    """Products, sorting and scatter-add, in PyTorch, CuPy or NumPy. Sorts are stable, and top-k finds the indices too."""
    if m.__name__ == "torch":
        return {
            "matmul": lambda x, y, b: x @ y,
            "sort": lambda x, y, b: m.sort(x, dim=axis, stable=True).values,
            "argsort": lambda x, y, b: m.argsort(x, dim=axis, stable=True),
            "top 10": lambda x, y, b: m.topk(x, 10, axis).values,
            "top 100": lambda x, y, b: m.topk(x, 100, axis).values,
            "scatter-add": lambda x, y, b: x.index_add(0, (y.abs() * 500).long(), x),
        }

    def top(x: Array, k: int) -> Array:
        indices = m.argpartition(x, -k, axis)[..., -k:]
        return m.sort(m.take_along_axis(x, indices, axis), axis)[..., ::-1]

    def scatter_add(x: Array, y: Array, b: Array) -> Array:
        result = x.copy()
        m.add.at(result, (m.abs(y) * 500).astype("int64"), x)
        return result

    return {
        "matmul": lambda x, y, b: x @ y,
        "sort": lambda x, y, b: m.sort(x, axis),
        "argsort": lambda x, y, b: m.argsort(x, axis, kind="stable"),
        "top 10": lambda x, y, b: top(x, 10),
        "top 100": lambda x, y, b: top(x, 100),
        "scatter-add": scatter_add,
    }


def fused(torch: Library, axis: int) -> dict[str, Expression]:
    """Those that PyTorch has an operator for."""
    f = torch.nn.functional
    return {
        "GELU": lambda x, y, b: f.gelu(x + b, approximate="tanh") + y,
        "softmax": lambda x, y, b: torch.softmax(x, axis),
        "layer norm": lambda x, y, b: f.layer_norm(x, b.shape, b, b),
        "squared distance": lambda x, y, b: f.mse_loss(x, y, reduction="sum"),
        "variance": lambda x, y, b: torch.var(x, axis, correction=0, keepdim=True),
    }


def blocked(numexpr: Library, numpy: Library, axis: int) -> dict[str, Expression]:
    """numexpr's forms. Its own reductions run on one thread and are slower than NumPy's, so they are left to NumPy."""

    def evaluate(text: str, **operands: Array) -> Array:
        # A literal would make the whole expression float64.
        scalar = operands["x"].dtype.type
        constants = {"half": 0.5, "one": 1, "c": 0.7978845608, "k": 0.044715}
        return numexpr.evaluate(text, operands | {name: scalar(value) for name, value in constants.items()})

    def softmax(x: Array, y: Array, b: Array) -> Array:
        e = evaluate("exp(x - top)", x=x, top=x.max(axis, keepdims=True))
        return evaluate("x / total", x=e, total=e.sum(axis, keepdims=True))

    def variance(x: Array, mean: Array) -> Array:
        return evaluate("(x - mean)**2", x=x, mean=mean).mean(axis, keepdims=True)

    def layer_norm(x: Array, y: Array, b: Array) -> Array:
        mean = x.mean(axis, keepdims=True)
        return evaluate("(x - mean) / s * b + b", x=x, mean=mean, s=numpy.sqrt(variance(x, mean) + 1e-5), b=b)

    return {
        "GELU": lambda x, y, b: evaluate("half*(x+b) * (one + tanh(c * ((x+b) + k*(x+b)*(x+b)*(x+b)))) + y", x=x, y=y, b=b),
        "softmax": softmax,
        "layer norm": layer_norm,
        "squared distance": lambda x, y, b: evaluate("(x - y)**2", x=x, y=y).sum(),
        "sum of x*y": lambda x, y, b: evaluate("x * y", x=x, y=y).sum(axis, keepdims=True),
        "x+y": lambda x, y, b: evaluate("x + y", x=x, y=y),
        "variance": lambda x, y, b: variance(x, x.mean(axis, keepdims=True)),
    }


def novel(m: Library, expression: Expression, serial: int) -> Expression:
    """The expression of functions of x and y, which differ with the serial number."""
    f, g = (getattr(m, UNARY[digit % len(UNARY)]) for digit in divmod(serial, len(UNARY)))
    return lambda x, y, b: expression(f(x) * g(y), y, b)
