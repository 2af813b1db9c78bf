import numpy as np
from common import f32, inline, kernel, striped
from numba import prange


@inline
def length(x, y, z):
    return np.sqrt(x * x + y * y + z * z)


@inline
def scene(x, y, z):
    zero, one = f32(0), f32(1)
    ball = length(x + f32(0.5), y - f32(0.1), z) - f32(0.6)
    qx, qy, qz = abs(x - f32(0.6)) - f32(0.4), abs(y) - f32(0.4), abs(z - f32(0.2)) - f32(0.4)
    box = length(max(qx, zero), max(qy, zero), max(qz, zero)) + min(max(qx, qy, qz), zero)
    h = min(max(f32(0.5) + f32(2) * (box - ball), zero), one)
    return min(box * (one - h) + ball * h - f32(0.25) * h * (one - h), y + f32(0.6))


@inline
def light_at(x, y, z):
    e = f32(1e-2)
    nx = scene(x + e, y, z) - scene(x - e, y, z)
    ny = scene(x, y + e, z) - scene(x, y - e, z)
    nz = scene(x, y, z + e) - scene(x, y, z - e)
    return max((f32(0.48) * nx + f32(0.8) * ny - f32(0.36) * nz) / (length(nx, ny, nz) + f32(1e-9)), f32(0.05))


@kernel
def render(image):
    n = len(image)
    for i in prange(n):
        for j in range(n):
            dx, dy = f32(i / n - 0.5), f32(j / n - 0.6)
            dz, t = f32(1) / length(dx, dy, f32(1)), f32(0)
            image[i, j, 0], image[i, j, 1], image[i, j, 2] = 0.5, 0.7, 0.9
            for _ in range(96):
                x, y, z = t * dx * dz, f32(0.4) + t * dy * dz, t * dz - f32(3)
                d = scene(x, y, z)
                if d < 1e-3:
                    light = light_at(x, y, z)
                    image[i, j, 0], image[i, j, 1], image[i, j, 2] = light * 0.9, light * 0.6, light * 0.3
                    break
                t += d
                if t > 12:
                    break


def make(n):
    image = np.zeros((n, n, 3), f32)
    return lambda: render(image), lambda: striped(image.sum(axis=2))
