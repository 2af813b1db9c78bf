"""Heat spreading over a plate, of which this module holds ROWS rows from row FIRST. See halo.c."""

import tinct as ti

HEIGHT, WIDTH = 120, 200
FIRST, ROWS = 0, HEIGHT

heat = ti.field(ti.f32, shape=(ROWS, WIDTH))
later = ti.field(ti.f32, shape=(ROWS, WIDTH))

# This strip's outermost rows, and its neighbours'. Past the plate's edge it is cold.
top = ti.field(ti.f32, shape=WIDTH)
bottom = ti.field(ti.f32, shape=WIDTH)
above = ti.field(ti.f32, shape=WIDTH)
below = ti.field(ti.f32, shape=WIDTH)


@ti.func
def share_edges():
    for j in top:
        top[j] = heat[0, j]
        bottom[j] = heat[ROWS - 1, j]


@ti.kernel
def start():
    for i, j in heat:
        heat[i, j] = ((FIRST + i) * 7 + j * 13) % 101
    share_edges()


@ti.kernel
def step():
    for i, j in later:
        up = heat[i - 1, j] if i > 0 else above[j]
        down = heat[i + 1, j] if i < ROWS - 1 else below[j]
        later[i, j] = 0.25 * (up + down + heat[i, (j - 1) % WIDTH] + heat[i, (j + 1) % WIDTH])
    for i, j in heat:
        heat[i, j] = later[i, j]
    share_edges()
