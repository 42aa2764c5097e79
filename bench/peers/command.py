"""What a user would write in place of `kiln run` or `kiln eval`: `command.py COLUMN WORK`, with files in the working folder."""

import importlib
import sys

import numpy

COLUMN, WORK = sys.argv[1:]
m = importlib.import_module(COLUMN.lower())
x = m.asarray(numpy.load("x.npy"))

if WORK == "softmax":
    y = m.exp(x - x.max(1, keepdims=True))
    y /= y.sum(1, keepdims=True)
elif COLUMN == "NumPy":
    y = numpy.load("y.npy")
    y += 2 * x
else:
    y = m.asarray(numpy.load("y.npy"))
    with open("peers/c/saxpy.cu") as source:
        saxpy = m.RawKernel('extern "C" ' + source.read(), "saxpy")
    saxpy((-(-y.size // 256),), (256,), (numpy.float32(2), x, y, numpy.int32(y.size)))

m.save(COLUMN + ".npy", y)
