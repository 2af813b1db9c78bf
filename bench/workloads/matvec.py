"""A dense matrix times a vector: each iteration walks along a row of its own."""
import taichi as ti

N = 1500
STEP = "multiply"

matrix = ti.field(ti.f32, shape=(N, N))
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
    for i, j in matrix:
        matrix[i, j] = noise(i * N + j, 1)
    for i in x:
        x[i] = noise(i, 2)


@ti.kernel
def multiply():
    for i in range(N):
        total = 0.0
        for j in range(N):
            total += matrix[i, j] * x[j]
        y[i] = total


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i in y:
        total += ti.f64(y[i] * noise(i, 9))
    return total
