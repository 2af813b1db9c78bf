import numpy as np
from common import f32, kernel, noise, weighted
from numba import prange


@kernel
def advance(pos, vel, mass):
    n, dt = len(mass), f32(1e-3)
    for i in prange(n):
        px, py, pz = f32(0), f32(0), f32(0)
        for j in range(n):
            dx, dy, dz = pos[0, j] - pos[0, i], pos[1, j] - pos[1, i], pos[2, j] - pos[2, i]
            r2 = dx * dx + dy * dy + dz * dz + f32(1e-3)
            pull = mass[j] / (r2 * np.sqrt(r2))
            px, py, pz = px + dx * pull, py + dy * pull, pz + dz * pull
        vel[0, i] += dt * px
        vel[1, i] += dt * py
        vel[2, i] += dt * pz
    pos += dt * vel


def make(n):
    pos = np.stack([noise(np.arange(n), salt) for salt in (1, 2, 3)])
    vel, mass = np.zeros_like(pos), (f32(0.5) + noise(np.arange(n), 4)) / f32(n)
    return lambda: advance(pos, vel, mass), lambda: weighted(np.linalg.norm(vel, axis=0))
