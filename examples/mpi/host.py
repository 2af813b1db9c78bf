"""mpirun -n 4 python3 -m mpi4py host.py OUTPUT [BACKEND]...: what plate.c does, from Python."""

import sys

import tinct as ti
from mpi4py import MPI
from tinct.mpi import Split

HEIGHT, WIDTH, STEPS = 90, 64, 30
output, *backends = sys.argv[1:]

split = Split(MPI.COMM_WORLD, HEIGHT, halo=1, periodic=True)
ti.init(backends[split.rank % len(backends)] if backends else None, enable_fallback=False)
heat = ti.field(ti.f32, shape=(split.rows + 2, WIDTH), offset=(-1, 0))
later = ti.field(ti.f32, shape=(split.rows, WIDTH))


@ti.kernel
def start():
    for i, j in later:
        heat[i, j] = ((split.first + i) * 7 + j * 13) % 101


@ti.kernel
def step() -> ti.f32:
    most = 0.0
    for i, j in later:
        later[i, j] = 0.25 * (heat[i - 1, j] + heat[i + 1, j] + heat[i, (j - 1) % WIDTH] + heat[i, (j + 1) % WIDTH])
    for i, j in later:
        heat[i, j] = later[i, j]
        ti.atomic_max(most, later[i, j])
    return most


start()
for _ in range(STEPS):
    split.exchange(heat)
    most = step()

most = MPI.COMM_WORLD.allreduce(most, MPI.MAX)
whole = split.gather(heat)
if split.rank == 0:
    print(f"hottest: {most:.4f}")
    whole.tofile(output)
