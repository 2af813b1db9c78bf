"""Edges of an RGB picture in a NumPy array of bytes, with sizes known at run time. It needs Python as its host."""
import numpy as np
import taichi as ti

N = 1000
STEP = "step"

picture = np.random.default_rng(1).integers(0, 256, (N, N, 3), np.uint8)
grey = np.zeros((N, N), np.float32)
edged = np.zeros_like(picture)


@ti.kernel
def outline(src: ti.types.ndarray(), grey: ti.types.ndarray(), dst: ti.types.ndarray()):
    for i, j in grey:
        grey[i, j] = 0.3 * src[i, j, 0] + 0.59 * src[i, j, 1] + 0.11 * src[i, j, 2]
    for i in range(1, src.shape[0] - 1):
        for j in range(1, src.shape[1] - 1):
            edge = abs(grey[i + 1, j] - grey[i - 1, j]) + abs(grey[i, j + 1] - grey[i, j - 1])
            for c in range(3):
                dst[i, j, c] = ti.u8(ti.min(src[i, j, c] + edge, 255))


@ti.kernel
def darken(image: ti.types.ndarray()):
    for i, j, c in image:
        image[i, j, c] = image[i, j, c] >> 1


def setup():
    pass


def step():
    outline(picture, grey, edged)
    darken(edged)


def checksum():
    return float(edged.sum(dtype=np.float64))
