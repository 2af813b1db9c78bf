import numpy as np
from common import f32, kernel, noise, weighted
from numba import prange

CELLS = 128


@kernel
def density(pos, lengths, members, rho):
    lengths[:] = 0
    for p in range(len(pos)):  # serial, since Numba has no atomics on the CPU
        i, j = int(pos[p, 0] * CELLS), int(pos[p, 1] * CELLS)
        members[i, j, lengths[i, j]] = p
        lengths[i, j] += 1
    for p in prange(len(pos)):
        x, y, total = pos[p, 0], pos[p, 1], f32(0)
        for i in range(int(x * CELLS) - 1, int(x * CELLS) + 2):
            for j in range(int(y * CELLS) - 1, int(y * CELLS) + 2):
                for k in range(lengths[i, j]):
                    other = members[i, j, k]
                    dx, dy = (pos[other, 0] - x) * f32(CELLS), (pos[other, 1] - y) * f32(CELLS)
                    q = max(f32(1) - dx * dx - dy * dy, f32(0))
                    total += q * q * q
        rho[p] = total


def make(n):
    pos = 0.02 + 0.96 * np.stack([noise(np.arange(n), 1), noise(np.arange(n), 2)], axis=1)
    longest = int(np.histogram2d(*pos.T, CELLS, [(0, 1), (0, 1)])[0].max())
    lengths, members = np.zeros((CELLS, CELLS), np.int32), np.zeros((CELLS, CELLS, longest), np.uint32)
    rho = np.zeros(n, f32)
    return lambda: density(pos, lengths, members, rho), lambda: weighted(rho)
