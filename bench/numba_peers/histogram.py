import numpy as np
from common import f32, kernel, noise, weighted
from numba import get_num_threads, prange


@kernel
def count(samples, parts):
    for part in prange(len(parts)):
        bins = parts[part]
        for b in range(256):
            bins[b] = 0
        for sample in samples[part * len(samples) // len(parts) : (part + 1) * len(samples) // len(parts)]:
            bins[np.uint32(min(np.int32(sample * f32(256)), 255))] += 1


def make(n):
    samples = f32(0.5) * (noise(np.arange(n), 1) + noise(np.arange(n), 2))
    parts = np.zeros((get_num_threads(), 256), np.int32)
    return lambda: (count(samples, parts), parts.sum(axis=0)), lambda: weighted(parts.sum(axis=0))
