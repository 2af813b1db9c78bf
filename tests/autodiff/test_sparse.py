"""Sparse fields, whose set of active cells is one more thing that a gradient needs."""

import numpy as np
import pytest
import tinct as ti
from support import check, field, place, refused

LAYOUTS = {
    "pointer": lambda: ti.root.pointer(ti.i, 8).dense(ti.i, 4),
    "bitmasked": lambda: ti.root.bitmasked(ti.i, 32),
    "hash": lambda: ti.root.hash(ti.i, 8).dense(ti.i, 4),
}


@pytest.fixture(params=LAYOUTS)
def grid(request):
    made = ti.field(float)
    LAYOUTS[request.param]().place(made)
    ti.root.lazy_grad()
    ti.root.lazy_dual()
    return made


def test_scatter_and_gather(grid):
    values = np.array([1.0, 2, 3, 4, 5])
    x, loss = field(5, values=values), field()

    @ti.kernel
    def scatter():
        for p in x:
            grid[5 * p] += x[p] ** 2
            grid[5 * p + 1] += x[p]

    @ti.kernel
    def gather():
        for i in grid:
            loss[None] += grid[i] * grid[(i + 1) % 32]

    with ti.ad.Tape(loss):
        scatter()
        gather()
    np.testing.assert_allclose(x.grad.to_numpy(), 3 * values**2)
    ti.deactivate_all_snodes()
    with ti.ad.FwdMode(loss, x, np.ones(5)):
        scatter()
        gather()
    assert loss.dual[None] == pytest.approx(3 * (values**2).sum())


def test_more_cells_are_active_later(grid):
    w, loss = field(values=2), field()
    grid[0] = 1

    @ti.kernel
    def count():
        for _ in grid:
            loss[None] += w[None]

    @ti.kernel
    def grow():
        grid[20] = 1

    @ti.kernel
    def both():
        for _ in grid:
            loss[None] += w[None]
        grid[30] = 1

    with refused("other cells are active", place(count, "loss")), ti.ad.Tape(loss):
        count()
        grow()
    with refused("which cells are active", place(both, "grid[30]")):
        both.grad()


def test_cells_are_deactivated_on_the_tape(grid):
    x, loss = field(values=2), field()

    @ti.kernel
    def write():
        grid[9] = 3 * x[None]

    @ti.kernel
    def read():
        loss[None] += grid[9]

    with ti.ad.Tape(loss):
        write()
        read()
    assert x.grad[None] == 3
    with refused("grid was overwritten", place(read, "grid[9]")), ti.ad.Tape(loss):
        write()
        read()
        ti.deactivate_all_snodes()


def test_a_kernel_reads_what_it_wrote(grid):
    x, loss = field(6, values=np.arange(6)), field()

    @ti.kernel
    def run():
        for p in x:
            grid[5 * p] = 2 * x[p]
            loss[None] += grid[5 * p] ** 2
        for i in grid:
            loss[None] += grid[i] ** 2

    check(run, x, loss, 16.0 * np.arange(6))
