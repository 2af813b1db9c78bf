"""Heat spreading over a ring of HEIGHT rows, of which a rank holds ROWS from row FIRST. See plate.c."""

import tinct as ti

HEIGHT, WIDTH = 90, 64
FIRST, ROWS = 0, HEIGHT

# Rows -1 and ROWS are the halos.
heat = ti.field(ti.f32, shape=(ROWS + 2, WIDTH), offset=(-1, 0))
later = ti.field(ti.f32, shape=(ROWS, WIDTH))


@ti.kernel
def start():
    for i, j in later:
        heat[i, j] = ((FIRST + i) * 7 + j * 13) % 101


@ti.kernel
def step():
    for i, j in later:
        later[i, j] = 0.25 * (heat[i - 1, j] + heat[i + 1, j] + heat[i, (j - 1) % WIDTH] + heat[i, (j + 1) % WIDTH])
    for i, j in later:
        heat[i, j] = later[i, j]


@ti.kernel
def hottest() -> ti.f32:
    most = 0.0
    for i, j in later:
        ti.atomic_max(most, heat[i, j])
    return most
