import numpy as np
from common import f32, inline, kernel, noise, weighted
from numba import get_num_threads, prange

CELLS, DT, MU, LAMBDA = 128, f32(1e-4), f32(400), f32(300)
SIZE = f32(CELLS)


@inline
def spline(x):
    corner = np.uint32(x * SIZE - f32(0.5))
    f = x * SIZE - f32(corner)
    low, middle, high = f32(1.5) - f, f - f32(1), f - f32(0.5)
    return corner, f, (f32(0.5) * low * low, f32(0.75) - middle * middle, f32(0.5) * high * high)


@inline
def deform(affine, strain):
    """Advances one particle's strain, and gives the matrix that it pushes the grid with."""
    a = strain[0] + DT * (affine[0] * strain[0] + affine[1] * strain[2])
    b = strain[1] + DT * (affine[0] * strain[1] + affine[1] * strain[3])
    c = strain[2] + DT * (affine[2] * strain[0] + affine[3] * strain[2])
    d = strain[3] + DT * (affine[2] * strain[1] + affine[3] * strain[3])
    strain[0], strain[1], strain[2], strain[3] = a, b, c, d
    scale = f32(1) / np.sqrt((a + d) * (a + d) + (c - b) * (c - b))
    cos, sin, volume = (a + d) * scale, (c - b) * scale, a * d - b * c
    pressure, shear, gain = LAMBDA * volume * (volume - f32(1)), f32(2) * MU, f32(4) * DT * SIZE * SIZE
    return (
        affine[0] - gain * (shear * ((a - cos) * a + (b + sin) * b) + pressure),
        affine[1] - gain * shear * ((a - cos) * c + (b + sin) * d),
        affine[2] - gain * shear * ((c - sin) * a + (d - cos) * b),
        affine[3] - gain * (shear * ((c - sin) * c + (d - cos) * d) + pressure),
    )


@kernel
def scatter(pos, vel, affine, strain, grids):
    for part in prange(len(grids)):
        grid = grids[part]
        grid[:] = 0
        for p in range(part * len(pos) // len(grids), (part + 1) * len(pos) // len(grids)):
            push = deform(affine[p], strain[p])
            (i, fx, wx), (j, fy, wy) = spline(pos[p, 0]), spline(pos[p, 1])
            for a in range(3):
                for b in range(3):
                    share, ax, ay = wx[a] * wy[b], (f32(a) - fx) / SIZE, (f32(b) - fy) / SIZE
                    grid[i + a, j + b, 0] += share * (vel[p, 0] + push[0] * ax + push[1] * ay)
                    grid[i + a, j + b, 1] += share * (vel[p, 1] + push[2] * ax + push[3] * ay)
                    grid[i + a, j + b, 2] += share


@kernel
def solve(grids):
    for i in prange(CELLS):
        for j in range(CELLS):
            for part in range(1, len(grids)):
                for c in range(3):
                    grids[0, i, j, c] += grids[part, i, j, c]
            weight, free = grids[0, i, j, 2], 4 <= i <= CELLS - 5 and 4 <= j <= CELLS - 5
            if weight > 0:
                grids[0, i, j, 0] = grids[0, i, j, 0] / weight if free else 0
                grids[0, i, j, 1] = grids[0, i, j, 1] / weight - f32(9.8) * DT if free else 0


@kernel
def gather(pos, vel, affine, grid):
    for p in prange(len(pos)):
        (i, fx, wx), (j, fy, wy) = spline(pos[p, 0]), spline(pos[p, 1])
        for c in range(2):
            v, along_x, along_y = f32(0), f32(0), f32(0)
            for a in range(3):
                for b in range(3):
                    part = wx[a] * wy[b] * grid[i + a, j + b, c]
                    v, along_x, along_y = v + part, along_x + part * (f32(a) - fx), along_y + part * (f32(b) - fy)
            vel[p, c], affine[p, 2 * c], affine[p, 2 * c + 1] = v, f32(4) * SIZE * along_x, f32(4) * SIZE * along_y
            pos[p, c] += DT * v


def make(n):
    x, y = noise(np.arange(n), 1), noise(np.arange(n), 2)
    pos, vel = 0.2 + 0.6 * np.stack([x, y], axis=1), np.stack([0.5 - y, x * x - 0.3], axis=1)
    affine, strain = np.zeros((n, 4), f32), np.tile(np.eye(2, dtype=f32).ravel(), (n, 1))
    grids = np.zeros((get_num_threads(), CELLS, CELLS, 3), f32)
    return (
        lambda: (scatter(pos, vel, affine, strain, grids), solve(grids), gather(pos, vel, affine, grids[0])),
        lambda: weighted(np.linalg.norm(vel, axis=1) + np.linalg.norm(affine, axis=1)),
    )
