"""What the Numba versions of the workloads share. Each module's `make(n)` gives its step and its checksum."""

import numba
import numpy as np

f32 = np.float32
kernel = numba.njit(parallel=True, fastmath=True, error_model="numpy")
inline = numba.njit(forceinline=True, fastmath=True, error_model="numpy")


def noise(i, salt):
    h = np.asarray(i).astype(np.uint32) * np.uint32(747796405) + np.atleast_1d(salt).astype(np.uint32) * 1181783497
    h = (h ^ (h >> 16)) * np.uint32(73244475)
    h = (h ^ (h >> 15)) * np.uint32(73244475)
    return ((h ^ (h >> 16)) >> 8).astype(f32) / f32(16777216)


def numbered(*shape):
    return np.arange(np.prod(shape)).reshape(shape)


def weighted(cells):
    return float(np.sum(cells * noise(numbered(*cells.shape), 9), dtype=np.float64))


def striped(cells):
    i, j = np.indices(cells.shape)
    return float(np.sum(cells * (1 + (i + 2 * j) % 5), dtype=np.float64))
