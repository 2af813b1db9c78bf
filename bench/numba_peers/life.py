import numpy as np
from common import inline, kernel, noise, numbered, weighted
from numba import prange


@inline
def next_state(above, row, below, left, j, right):
    around = above[left] + above[j] + above[right] + row[left] + row[right] + below[left] + below[j] + below[right]
    return (around == 3) | ((around == 2) & (row[j] == 1))


@kernel
def generation(src, dst):
    n = len(src)
    for row_number in prange(n):
        i = np.int64(row_number)
        above, row, below = src[(i + n - 1) % n], src[i], src[(i + 1) % n]
        dst[i, 0] = next_state(above, row, below, n - 1, 0, 1)
        for j in range(n - 2):
            dst[i, j + 1] = next_state(above, row, below, j, j + 1, j + 2)
        dst[i, n - 1] = next_state(above, row, below, n - 2, n - 1, 0)


def make(n):
    even, odd = (noise(numbered(n, n), 1) < 0.35).astype(np.uint8), np.zeros((n, n), np.uint8)
    return lambda: (generation(even, odd), generation(odd, even)), lambda: weighted(even)
