import numpy as np
from common import f32, kernel, noise
from numba import prange


@kernel
def summarise(x, y, out):
    dot, peak, above = f32(0), f32(0), np.int32(0)
    for i in prange(len(x)):
        dot += x[i] * y[i]
        peak = max(peak, abs(x[i] - y[i]))
        above += x[i] > y[i]
    out[0] = dot + peak * len(x) + above


def make(n):
    x, y, out = noise(np.arange(n), 1), noise(np.arange(n), 2), np.zeros(1)
    return lambda: summarise(x, y, out), lambda: float(out[0])
