"""Cloud-in-cell deposit of particles, kept as an array of structs, on a large 3D grid."""
import taichi as ti

N = 300000
STEP = "deposit"
CELLS = 128


@ti.dataclass
class Particle:
    pos: ti.math.vec3
    charge: ti.f32


particles = Particle.field()
ti.root.dense(ti.i, N).place(particles)
density = ti.field(ti.f32, shape=(CELLS, CELLS, CELLS))


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.kernel
def setup():
    for p in particles:
        particles[p].pos = [noise(p, 1), noise(p, 2), noise(p, 3)]
        particles[p].charge = noise(p, 4)


@ti.kernel
def deposit():
    for cell in ti.grouped(density):
        density[cell] = 0
    for p in particles:
        at = particles[p].pos * (CELLS - 1)
        corner = int(at)
        w = [1 - (at - corner), at - corner]
        for i, j, k in ti.static(ti.ndrange(2, 2, 2)):
            density[corner + [i, j, k]] += particles[p].charge * w[i].x * w[j].y * w[k].z


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i, j, k in density:
        total += ti.f64(density[i, j, k] * noise((i * CELLS + j) * CELLS + k, 9))
    return total
