import numpy as np
from common import f32, inline, kernel, noise, weighted
from numba import prange


@inline
def locate(x, y, n):
    x, y = min(max(x, f32(0)), f32(n - 1.5)), min(max(y, f32(0)), f32(n - 1.5))
    i, j = np.uint32(x), np.uint32(y)
    return i, j, x - f32(i), y - f32(j)


@inline
def sample(field, place, c):
    i, j, wx, wy = place
    low = field[i, j, c] * (f32(1) - wx) + field[i + 1, j, c] * wx
    high = field[i, j + 1, c] * (f32(1) - wx) + field[i + 1, j + 1, c] * wx
    return low * (f32(1) - wy) + high * wy


@kernel
def transport(flow, dye, moved):
    n = len(dye)
    for i in prange(n):
        for j in range(n):
            halfway = locate(f32(i) - f32(0.5) * flow[i, j, 0], f32(j) - f32(0.5) * flow[i, j, 1], n)
            source = locate(f32(i) - sample(flow, halfway, 0), f32(j) - sample(flow, halfway, 1), n)
            for c in range(3):
                moved[i, j, c] = sample(dye, source, c)
    to, fresh = dye.reshape(-1), moved.reshape(-1)
    for k in prange(len(to)):
        to[k] = fresh[k]


def make(n):
    i, j = np.indices((n, n))
    flow = np.stack([4 * np.sin(j * 9 / n), 4 * np.cos(i * 7 / n)], axis=2).astype(f32)
    dye = np.stack([noise(i // 8, j // 8), i / n, j / n], axis=2).astype(f32)
    moved = np.zeros_like(dye)
    return lambda: transport(flow, dye, moved), lambda: weighted((dye * dye).sum(axis=2))
