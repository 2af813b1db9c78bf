"""A small cloth with many short launches a frame, where the cost of a launch shows."""
import taichi as ti

N = 48
STEP = "pull move pull move pull move pull move pull move pull move pull move pull move"
DT = 2e-4

pos = ti.Vector.field(3, ti.f32, shape=(N, N))
vel = ti.Vector.field(3, ti.f32, shape=(N, N))
SPRINGS = [(i, j) for i in range(-1, 2) for j in range(-1, 2) if (i, j) != (0, 0)]


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.kernel
def setup():
    for i, j in pos:
        pos[i, j] = [i / N, 0.6 + 0.002 * noise(i, j), j / N]


@ti.kernel
def pull():
    for node in ti.grouped(pos):
        force = ti.Vector([0.0, -9.8, 0.0])
        for offset in ti.static(SPRINGS):
            other = node + ti.Vector(offset)
            if 0 <= other[0] < N and 0 <= other[1] < N:
                span = pos[other] - pos[node]
                rest = ti.Vector(offset).cast(float).norm() / N
                force += 3e3 * span.normalized() * (span.norm() / rest - 1)
        vel[node] += DT * force


@ti.kernel
def move():
    for node in ti.grouped(pos):
        vel[node] *= ti.exp(-DT)
        if node[0] > 0:
            pos[node] += DT * vel[node]


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for i, j in pos:
        total += ti.f64(vel[i, j].norm() * noise(i * N + j, 9))
    return total
