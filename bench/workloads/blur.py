"""A box blur of an RGB picture in bytes, with clamped borders and a radius chosen at run time."""
import taichi as ti

N = 900
STEP = "blur"

picture = ti.field(ti.types.vector(3, ti.u8))
blurred = ti.field(ti.types.vector(3, ti.u8))
ti.root.dense(ti.ij, N).place(picture)
ti.root.dense(ti.ij, N).place(blurred)
radius = ti.field(ti.i32, shape=())


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.kernel
def setup():
    radius[None] = 2
    for i, j in picture:
        picture[i, j] = ti.cast(255 * ti.Vector([noise(i, j), noise(j, i), i / N]), ti.u8)


@ti.kernel
def blur():
    for i, j in picture:
        r = radius[None]
        total = ti.Vector([0, 0, 0])
        for di in range(-r, r + 1):
            for dj in range(-r, r + 1):
                total += picture[ti.math.clamp(i + di, 0, N - 1), ti.math.clamp(j + dj, 0, N - 1)]
        blurred[i, j] = ti.cast(total // (2 * r + 1) ** 2, ti.u8)


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i, j in blurred:
        total += ti.f64(ti.cast(blurred[i, j], ti.i32).sum() * noise(i * N + j, 9))
    return total
