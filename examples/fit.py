"""A chain of masses and springs that swings, and the error of its path against one that was observed.

Each step writes a new row of `x` and `v`, so the whole history is there for the gradient.
"""

import tinct as ti

MASSES = 64
STEPS = 400
DT = 0.02

stiffness = ti.field(ti.f32, shape=(), needs_grad=True)
damping = ti.field(ti.f32, shape=(), needs_grad=True)
loss = ti.field(ti.f32, shape=(), needs_grad=True)
x = ti.field(ti.f32, shape=(STEPS + 1, MASSES + 2), needs_grad=True)  # both ends stay at 0
v = ti.field(ti.f32, shape=(STEPS + 1, MASSES + 2), needs_grad=True)
observed = ti.field(ti.f32, shape=(STEPS + 1, MASSES + 2))


@ti.kernel
def pluck():
    for i in range(1, MASSES + 1):
        x[0, i] = ti.exp(-(((i - MASSES / 3) / 6) ** 2))


@ti.kernel
def step(t: ti.i32):
    for i in range(1, MASSES + 1):
        force = stiffness[None] * (x[t, i - 1] - 2 * x[t, i] + x[t, i + 1]) - damping[None] * v[t, i]
        v[t + 1, i] = v[t, i] + DT * force
        x[t + 1, i] = x[t, i] + DT * v[t + 1, i]


@ti.kernel
def measure():
    for t, i in x:
        loss[None] += (x[t, i] - observed[t, i]) ** 2 / STEPS
