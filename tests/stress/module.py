"""A little of everything, for the tests in this folder. total() gives N * (N - 1) * times after fill()."""

import tinct as ti
from sizes import N

x = ti.field(ti.f32, shape=N, needs_grad=True)
loss = ti.field(ti.f32, shape=(), needs_grad=True)
cells = ti.Struct.field({"mass": ti.i32, "speed": ti.types.vector(2, ti.f32)})
ti.root.dense(ti.i, 4).dense(ti.i, N // 4).place(cells)
marks = ti.field(ti.i32)
ti.root.pointer(ti.i, N).dense(ti.i, 1024).place(marks)


@ti.kernel
def fill():
    for i in x:
        x[i] = i
        cells[i].speed = ti.Vector([i, i])


@ti.kernel
def total(times: ti.i32) -> ti.i32:
    result = 0
    for i in cells:
        result += times * int(cells[i].speed.sum())
    return result


@ti.kernel
def twice(a: ti.f32) -> ti.f32:
    return 2 * a


@ti.kernel
def add(to: ti.types.ndarray(ti.f32, 1), f: ti.template()):
    for i in to:
        to[i] += f[i]


@ti.kernel
def pick(i: ti.i32) -> ti.f32:
    print("picking", i)
    return x[i]


@ti.kernel
def square():
    for i in x:
        loss[None] += x[i] ** 2


@ti.kernel
def mark() -> ti.i32:
    count = 0
    for i in range(N):
        marks[1024 * i] = 1
    for i in marks:
        count += marks[i]
    return count


@ti.kernel
def spin():
    for i in x:
        while x[i] >= 0:
            cells[i].mass += 1
