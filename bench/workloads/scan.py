"""Work that cannot be spread over lanes: a serial running filter, then stream compaction."""
import taichi as ti

N = 1000000
STEP = "smooth compact"

signal = ti.field(ti.f32, shape=N)
filtered = ti.field(ti.f32, shape=N)
peaks = ti.field(ti.i32, shape=N)
count = ti.field(ti.i32, shape=())


@ti.func
def noise(i, salt):
    """A repeatable value in [0, 1) for the integer pair (i, salt)."""
    h = ti.u32(i) * ti.u32(747796405) + ti.u32(salt) * ti.u32(1181783497)
    h = (h ^ (h >> 16)) * ti.u32(73244475)
    h = (h ^ (h >> 15)) * ti.u32(73244475)
    return ti.f32((h ^ (h >> 16)) >> 8) / 16777216.0


@ti.kernel
def setup():
    for i in signal:
        signal[i] = noise(i, 1)


@ti.kernel
def smooth():
    level = 0.0
    ti.loop_config(serialize=True)
    for i in range(N):
        level = 0.9 * level + 0.1 * signal[i]
        filtered[i] = level


@ti.kernel
def compact():
    count[None] = 0
    for i in range(1, N - 1):
        if filtered[i] > ti.max(filtered[i - 1], filtered[i + 1]):
            peaks[ti.atomic_add(count[None], 1)] = i


@ti.kernel
def checksum() -> ti.f64:
    total = ti.f64(0.0)
    for k in range(count[None]):
        total += ti.f64(noise(peaks[k], 9))
    return total
