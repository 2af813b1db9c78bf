"""Heat in a cube, in double precision: a seven-point stencil with short rows."""
import taichi as ti

N = 90
STEP = "diffuse"

heat = ti.field(ti.f64, shape=(N, N, N))
later = ti.field(ti.f64, shape=(N, N, N))


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.func
def sweep(src: ti.template(), dst: ti.template()):
    for cell in ti.grouped(ti.ndrange((1, N - 1), (1, N - 1), (1, N - 1))):
        flux = -6 * src[cell]
        for axis in ti.static(range(3)):
            unit = ti.Vector.unit(3, axis, ti.i32)
            flux += src[cell + unit] + src[cell - unit]
        dst[cell] = src[cell] + 0.125 * flux


@ti.kernel
def setup():
    for i, j, k in heat:
        heat[i, j, k] = noise((i * N + j) * N + k, 1)


@ti.kernel
def diffuse():
    sweep(heat, later)
    sweep(later, heat)


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i, j, k in heat:
        total += heat[i, j, k] * noise((i * N + j) * N + k, 9)
    return total
