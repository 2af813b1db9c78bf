import numpy as np
from common import f32, kernel, noise, numbered, weighted
from numba import prange


@kernel
def sweep(src, dst, rhs):
    n = len(src)
    for k in range(n):
        dst[0, k] = dst[n - 1, k] = 0
    for i in prange(1, n - 1):
        dst[i, 0] = dst[i, n - 1] = 0
        for j in range(1, n - 1):
            dst[i, j] = f32(0.25) * (src[i - 1, j] + src[i + 1, j] + src[i, j - 1] + src[i, j + 1] + rhs[i, j])


def make(n):
    u, rhs, v = noise(numbered(n, n), 1), noise(numbered(n, n), 2), np.zeros((n, n), f32)
    return lambda: (sweep(u, v, rhs), sweep(v, u, rhs)), lambda: weighted(u)
