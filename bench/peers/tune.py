"""Compiles and times candidates one by one in CuPy, and then times winners again. The suite tune runs it."""

import itertools
import json
import pathlib
import statistics
import sys
import time
from collections.abc import Callable

import cupy
import numpy

Config = dict[str, int]
Launch = Callable[[], object]

RUNS = 7  # Kernel Tuner's default
ROUNDS = 200

given = json.load(sys.stdin)
job = given["job"]
source = pathlib.Path(job["file"]).read_text()
random = numpy.random.default_rng(0)
arrays = [
    (a, cupy.asarray(random.random(a["length"], numpy.float32) if a["random"] else numpy.zeros(a["length"], numpy.float32)))
    for a in job["arrays"]
]
arguments = tuple(values for a, values in arrays if not a["variable"])


def build(config: Config) -> Launch:
    options = tuple(f"-D{name}={value}" for name, value in config.items())
    module = cupy.RawModule(code=source, options=options, name_expressions=[job["kernel"]])
    kernel = module.get_function(job["kernel"])
    for a, values in arrays:
        if a["variable"]:
            module.get_global(a["name"]).copy_from_device(values.data, values.nbytes)
    block = tuple(config[axis["block"]] for axis in job["axes"])
    grid = tuple(-(-axis["size"] // (config[axis["block"]] * config[axis["tile"]])) for axis in job["axes"])
    return lambda: (module, kernel(grid, block, arguments))


def seconds(launch: Launch, runs: int) -> float:
    """The median of some runs, after one that is not timed."""
    events = [cupy.cuda.Event() for _ in range(runs + 1)]
    for event in events:
        launch()
        event.record()
    events[-1].synchronize()
    return statistics.median(float(cupy.cuda.get_elapsed_time(a, b)) for a, b in itertools.pairwise(events)) / 1e3


names = [p["name"] for p in job["vary"]]
configs = [dict(zip(names, values, strict=True)) for values in itertools.product(*(p["values"] for p in job["vary"]))]
seconds(build(configs[0] | {"WARM_UP": 1}), 1)

start = time.perf_counter()
times = [seconds(build(config), RUNS) for config in configs]
elapsed = time.perf_counter() - start
best = configs[times.index(min(times))]

winners = [build(config) for config in [*given["winners"], best]]
rounds = [[seconds(launch, 3) for launch in winners] for _ in range(ROUNDS)]
again = [statistics.median(column) for column in zip(*rounds, strict=True)]
json.dump({"seconds": elapsed, "best": best, "right": len(times), "again": again}, sys.stdout)
