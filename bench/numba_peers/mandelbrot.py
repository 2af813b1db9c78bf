import numpy as np
from common import f32, kernel, striped
from numba import prange


@kernel
def render(counts):
    n = len(counts)
    for row in prange(n):
        i = row // 2 + row % 2 * ((n + 1) // 2)  # evens out the threads' shares
        for j in range(n):
            cx, cy = f32(i * 3.0 / n - 2.1), f32(j * 2.4 / n - 1.2)
            x, y, k = f32(0), f32(0), 0
            while x * x + y * y < 4 and k < 200:
                x, y = x * x - y * y + cx, f32(2) * x * y + cy
                k += 1
            counts[i, j] = k


def make(n):
    counts = np.zeros((n, n), np.int32)
    return lambda: render(counts), lambda: striped(counts)
