"""Particles in NumPy arrays of 3-vectors, passed to each launch. It needs Python as its host."""
import numpy as np
import taichi as ti

N = 400000
STEP = "step"

points = ti.types.ndarray(ti.math.vec3, ndim=1)
random = np.random.default_rng(1)
pos = random.random((N, 3), np.float32)
vel = random.random((N, 3), np.float32) - np.float32(0.5)


@ti.kernel
def advance(pos: points, vel: points, dt: ti.f32):
    for p in pos:
        arm = pos[p] - 0.5
        vel[p] -= dt * arm / (arm.norm() + 0.1) ** 3
        pos[p] += dt * vel[p]
        for d in range(3):
            if not 0 < pos[p][d] < 1:
                vel[p][d] *= -0.9


def setup():
    pass


def step():
    advance(pos, vel, 1e-3)


def checksum():
    return float(np.abs(vel).sum(dtype=np.float64))
