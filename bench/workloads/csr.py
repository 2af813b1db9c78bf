"""A sparse matrix times a vector: rows of uneven length, and indirect reads."""
import taichi as ti

N = 100000
STEP = "multiply"
LONGEST = 32

starts = ti.field(ti.i32, shape=N + 1)
columns = ti.field(ti.i32, shape=N * LONGEST)
values = ti.field(ti.f32, shape=N * LONGEST)
x = ti.field(ti.f32, shape=N)
y = ti.field(ti.f32, shape=N)


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.kernel
def setup():
    ti.loop_config(serialize=True)
    for row in range(N):
        starts[row + 1] = starts[row] + 2 + int(noise(row, 1) * (LONGEST - 2))
    for row in x:
        x[row] = noise(row, 2)
        for k in range(starts[row], starts[row + 1]):
            columns[k] = (row + int(noise(k, 3) * 2000)) % N
            values[k] = noise(k, 4)


@ti.kernel
def multiply():
    for row in y:
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i in y:
        total += ti.f64(y[i] * noise(i, 9))
    return total
