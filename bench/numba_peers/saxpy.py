import numpy as np
from common import f32, kernel, noise, weighted
from numba import prange


@kernel
def axpy(x, y):
    for i in prange(len(y)):
        y[i] = f32(0.25) * x[i] + f32(0.5) * y[i]


def make(n):
    x, y = noise(np.arange(n), 1), noise(np.arange(n), 2)
    return lambda: axpy(x, y), lambda: weighted(y)
