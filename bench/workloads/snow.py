"""Plastic flow of 3x3 deformation gradients: a singular value decomposition for each particle."""
import taichi as ti

N = 50000
STEP = "deform"

gradient = ti.Matrix.field(3, 3, ti.f32, shape=N)
shear = ti.Matrix.field(3, 3, ti.f32, shape=N)


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.kernel
def setup():
    for p in gradient:
        gradient[p] = ti.Matrix.identity(ti.f32, 3)
        for i, j in ti.static(ti.ndrange(3, 3)):
            shear[p][i, j] = noise(p, 3 * i + j) - 0.5


@ti.kernel
def deform():
    for p in gradient:
        u, sigma, v = ti.svd(gradient[p] + 0.05 * shear[p] @ gradient[p])
        for d in ti.static(range(3)):
            sigma[d, d] = ti.min(ti.max(sigma[d, d], 0.9), 1.1)
        gradient[p] = u @ sigma @ v.transpose()


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for p in gradient:
        total += ti.f64(gradient[p].norm() * noise(p, 9))
    return total
