"""The textbook matrix product, summed straight into the result."""
import taichi as ti

N = 300
STEP = "multiply"

a = ti.field(ti.f32, shape=(N, N))
b = ti.field(ti.f32, shape=(N, N))
c = ti.field(ti.f32, shape=(N, N))


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.kernel
def setup():
    for i, j in a:
        a[i, j] = noise(i * N + j, 1)
        b[i, j] = noise(i * N + j, 2)


@ti.kernel
def multiply():
    for i, j in c:
        c[i, j] = 0
        for k in range(N):
            c[i, j] += a[i, k] * b[k, j]


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i, j in c:
        total += ti.f64(c[i, j] * noise(i * N + j, 9))
    return total
