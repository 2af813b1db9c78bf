"""Loops over the cells of small blocks, whose rows the CPU backend takes together."""

import numpy as np
import pytest

STENCIL = """
x, y = ti.field(ti.i32), ti.field(ti.i32)
axes = ti.axes(*range(len(BLOCK)))
blocks = ti.root.pointer(axes, 3)
blocks.dense(axes, BLOCK).place(x, y)
given, out = ti.field(ti.i32, shape=x.shape), ti.field(ti.i32, shape=x.shape)

@ti.kernel
def run():
    for cell in ti.grouped(given):
        if given[cell]:
            x[cell] = given[cell]
    for cell in ti.grouped(x):
        total = 1
        if ti.static(SKIPS):
            if cell[len(BLOCK) - 2] % 3 == 1:
                continue
        for axis in ti.static(range(len(BLOCK))):
            step = ti.Vector.unit(len(BLOCK), axis, ti.i32)
            if cell[axis] > 0:
                total += (2 + axis) * x[cell - step]
            if cell[axis] < x.shape[axis] - 1:
                total += (5 + axis) * x[cell + step]
        y[cell] = total
    for cell in ti.grouped(out):
        out[cell] = y[cell]
"""


@pytest.mark.parametrize("skips", [False, True], ids=["all rows", "some rows"])
@pytest.mark.parametrize("block", [(8, 8), (3, 5), (16, 4), (4, 4, 4)], ids=str)
def test_neighbours_across_blocks(tinct, rng, block, skips):
    active = np.kron(rng.random((3,) * len(block)) < 0.6, np.ones(block, np.int32))
    given = (active * rng.integers(1, 99, active.shape)).astype(np.int32)
    out = np.ones_like(given)
    for axis in range(len(block)):
        along, total = np.moveaxis(given, axis, 0), np.moveaxis(out, axis, 0)
        total[1:] += (2 + axis) * along[:-1]
        total[:-1] += (5 + axis) * along[1:]
    if skips:
        out[..., 1::3, :] = 0
    source = f"\nBLOCK, SKIPS = {block}, {skips}{STENCIL}"
    tinct.check(source, "run", given={"given": given}, expect={"out": out * active})


def test_a_fault_in_a_later_row_names_that_row(tinct):
    source = """
    x, y = ti.field(ti.f32), ti.field(ti.f32)
    ti.root.pointer(ti.ij, 2).dense(ti.ij, 8).place(x, y)
    x[15, 0] = 1

    @ti.kernel
    def run():
        for i, j in x:
            y[i, j] = x[i + 1, j]
    """
    assert "module.py:9" in (message := tinct.error(source, "run")) and "16, " in message
