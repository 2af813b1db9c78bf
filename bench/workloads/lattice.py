"""Lattice Boltzmann flow: a field of nine-vectors, streamed with wrapped indices."""
import taichi as ti

N = 400
STEP = "advance"

DIRECTIONS = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
f_old = ti.Vector.field(9, ti.f32, shape=(N, N))
f_new = ti.Vector.field(9, ti.f32, shape=(N, N))
velocity = ti.Vector.field(2, ti.f32, shape=(N, N))


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.func
def equilibrium(density, u):
    f = ti.Vector.zero(ti.f32, 9)
    for k in ti.static(range(9)):
        along = ti.Vector(DIRECTIONS[k]).dot(u)
        f[k] = WEIGHTS[k] * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * u.dot(u))
    return f


@ti.kernel
def setup():
    for i, j in f_old:
        f_old[i, j] = equilibrium(1.0, ti.Vector([0.1 * ti.sin(j * 6.28 / N), 0.02 * noise(i, j)]))


@ti.kernel
def advance():
    for i, j in f_new:
        f = ti.Vector.zero(ti.f32, 9)
        momentum = ti.Vector([0.0, 0.0])
        for k in ti.static(range(9)):
            f[k] = f_old[(i - DIRECTIONS[k][0]) % N, (j - DIRECTIONS[k][1]) % N][k]
            momentum += f[k] * ti.Vector(DIRECTIONS[k])
        velocity[i, j] = momentum / f.sum()
        f_new[i, j] = f + 1.2 * (equilibrium(f.sum(), velocity[i, j]) - f)
    for i, j in f_old:
        f_old[i, j] = f_new[i, j]


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i, j in velocity:
        total += ti.f64(velocity[i, j].norm() * noise(i * N + j, 9))
    return total
