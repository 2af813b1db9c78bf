"""Tapes, forward mode, layouts, ndarrays and gradients of one's own."""

import gc

import numpy as np
import pytest
import tinct as ti
from support import check, field, slopes


def test_a_simulation(rng):
    steps, n = 12, 19
    start, loss, u = field(n, values=rng.uniform(0, 1, n)), field(), field((steps + 1, n))

    @ti.kernel
    def begin():
        for i in start:
            u[0, i] = start[i]

    @ti.kernel
    def step(t: int):
        for i in start:
            u[t + 1, i] = u[t, i] + 0.2 * (u[t, (i + 1) % n] - u[t, i]) * u[t, (i - 1) % n]

    @ti.kernel
    def measure():
        for i in start:
            loss[None] += u[steps, i] ** 2

    def model(u):
        for _ in range(steps):
            u = u + 0.2 * (np.roll(u, -1) - u) * np.roll(u, 1)
        return (u**2).sum()

    with ti.ad.Tape(loss, grad_check=[start]):
        begin()
        for t in range(steps):
            step(t)
        measure()
    assert loss[None] == pytest.approx(model(start.to_numpy()))
    np.testing.assert_allclose(start.grad.to_numpy(), slopes(model, start.to_numpy()), atol=1e-7)


@pytest.mark.parametrize("layout", ["lazy", "beside", "apart", "blocked", "member"])
def test_layouts(layout, rng):
    x, loss = ti.Vector.field(3, float), field()
    if layout == "member":
        whole = ti.Struct.field({"id": int, "at": ti.math.vec3}, (4, 6), offset=(-1, 0))
        ti.root.lazy_grad()
        ti.root.lazy_dual()
        x = whole.at
    elif layout == "beside":
        ti.root.dense(ti.ij, (4, 6)).place(x, x.grad, x.dual, offset=(-1, 0))
    elif layout == "apart":
        ti.root.dense(ti.ij, (4, 6)).place(x, x.dual, offset=(-1, 0))
        for k in range(3):
            ti.root.dense(ti.j, 6).dense(ti.i, 4).place(x.grad.get_scalar_field(k), offset=(-1, 0))
    else:
        cells = ti.root.dense(ti.ij, (4, 6)) if layout == "lazy" else ti.root.dense(ti.ij, 2).dense(ti.ij, (2, 3))
        cells.place(x, offset=(-1, 0))
        ti.root.lazy_grad()
        ti.root.lazy_dual()
    x.from_numpy(rng.normal(size=(4, 6, 3)))

    @ti.kernel
    def run():
        for i, j in x:
            loss[None] += x[i, j].x * x[i, j][j % 3] * i

    def model(x):
        return (x[..., 0] * x[:, np.arange(6), np.arange(6) % 3] * np.arange(-1, 3)[:, None]).sum()

    check(run, x, loss, model)


def test_a_grad_that_is_missing():
    constant = ti.field(float, 3)

    @ti.kernel
    def read() -> float:
        return constant.grad[0]

    with pytest.raises(ti.TaichiCompilationError, match="constant has no grad"):
        read()
    with pytest.raises(RuntimeError, match="needs_grad"), ti.ad.Tape(ti.field(float, ())):
        pass
    with pytest.raises(RuntimeError, match="single float"), ti.ad.Tape(field(2)):
        pass
    with pytest.raises(RuntimeError, match="only floats"):
        ti.field(int, 3, needs_grad=True)


@ti.kernel
def add_squares(x: ti.types.ndarray(), weights: ti.types.ndarray(), loss: ti.types.ndarray()):
    for i in x:
        loss[None] += weights[i] * x[i].norm_sqr()


def test_ndarrays(rng):
    x = ti.ndarray(ti.math.vec2, 11, needs_grad=True, needs_dual=True)
    loss = ti.ndarray(float, (), needs_grad=True, needs_dual=True)
    values, weights = rng.normal(size=(11, 2)), rng.normal(size=22)
    x.from_numpy(values)
    expected = 2 * values * weights[::2, None]
    for _ in range(2):
        with ti.ad.Tape(loss):
            add_squares(x, weights[::2].copy(), loss)  # the tape keeps this copy alive
            gc.collect()
            np.full(11, np.nan)
        np.testing.assert_allclose(x.grad.to_numpy(), expected)
    with ti.ad.FwdMode(loss, x, np.ones((11, 2))):
        add_squares(x, weights[::2], loss)
    assert loss.dual[None] == pytest.approx(expected.sum())


class Tensor:
    """As much of PyTorch's as gradients use."""

    def __init__(self, values, requires_grad=False):
        self.values, self.requires_grad, self.grad = np.asarray(values, float), requires_grad, None
        self.shape = self.values.shape

    def __dlpack__(self, **options):
        assert not self.requires_grad
        return self.values.__dlpack__(**options)

    def detach(self):
        return Tensor(self.values)

    def clone(self):
        return Tensor(self.values.copy())

    def fill_(self, number):
        self.values[...] = number
        return self

    def zero_(self):
        return self.fill_(0)


def test_tensors_of_another_library():
    @ti.kernel
    def cubes(x: ti.types.ndarray(), loss: ti.types.ndarray()):
        for i in x:
            loss[0] += x[i] ** 3

    x, loss = Tensor([1, 2, 3], requires_grad=True), Tensor([5], requires_grad=True)
    with ti.ad.Tape(loss):
        cubes(x, loss)
    assert loss.values[0] == 36
    assert x.grad.values.tolist() == [3, 12, 27]


@ti.kernel
def double(source: ti.template(), target: ti.template()):
    for i in source:
        target[i] = 2 * source[i]


@ti.kernel
def add_up(source: ti.template(), loss: ti.template()):
    for i in source:
        loss[None] += source[i]


@pytest.mark.parametrize("forward", [False, True])
def test_what_the_host_writes_and_copies(forward):
    x, y, z, loss = field(3), field(3), field(3), field()
    with ti.ad.FwdMode(loss, x, [1, 10, 100]) if forward else ti.ad.Tape(loss, grad_check=[x]):
        double(x, y)
        y[1] = 7
        z.copy_from(y)
        y.fill(1)
        add_up(y, loss)
        add_up(z, loss)
    assert loss.dual[None] == 202 if forward else x.grad.to_numpy().tolist() == [2, 0, 2]


def test_a_gradient_of_ones_own():
    x, y, loss = field(3, values=[1, 2, 3]), field(3), field()

    class Model:
        @ti.ad.grad_replaced
        def triple(self, source, target):
            target.from_numpy(3 * source.to_numpy())

        @ti.ad.grad_for(triple)
        def triple_grad(self, source, target):
            source.grad.from_numpy(source.grad.to_numpy() + 3 * target.grad.to_numpy())

    with ti.ad.Tape(loss):
        Model().triple(x, target=y)
        add_up(y, loss)
        ti.ad.no_grad(add_up)(x, loss)
    assert loss[None] == 24
    assert x.grad.to_numpy().tolist() == [3, 3, 3]


def test_a_check_finds_a_wrong_gradient():
    x, y, loss = field(3), field(3), field()

    @ti.ad.grad_replaced
    def forward():
        double(x, y)

    @ti.ad.grad_for(forward)
    def backward():
        x.grad.copy_from(y.grad)

    with pytest.raises(AssertionError, match="finite differences"), ti.ad.Tape(loss, grad_check=[x]):
        forward()
        add_up(y, loss)


def test_a_tape_ends_on_any_error():
    x, loss = field(3), field()
    broken = ti.ad.grad_replaced(lambda: None)
    ti.ad.grad_for(broken)(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError), ti.ad.Tape(loss):
        broken()
    with pytest.raises(RuntimeError, match="tape already"), ti.ad.Tape(loss), ti.ad.Tape(loss):
        pass
    with ti.ad.Tape(loss):
        add_up(x, loss)
    assert x.grad[0] == 1


def test_a_tape_with_no_loss():
    x, y = field(3), field(3)
    with ti.ad.Tape() as tape:
        double(x, y)
    y.grad.from_numpy(np.array([1.0, 2, 3]))
    tape.grad()
    assert x.grad.to_numpy().tolist() == [2, 4, 6]


def test_inputs_that_the_host_sets_on_the_tape():
    x, y, loss = field(3), field(3), field()
    with ti.ad.Tape(loss):
        x.fill(5)
        double(x, y)
        y[1] = 7
        add_up(y, loss)
    assert x.grad.to_numpy().tolist() == [2, 0, 2]
    assert y.grad.to_numpy().tolist() == [0, 1, 0]


@pytest.mark.parametrize("t", [0, 17, 39])
def test_scatter_into_one_step_of_a_long_history(t, rng):
    """Large enough for each thread to copy only that step, and with both of its ends in use."""
    count, side = 30_000, 48
    cells = rng.integers(0, side, (count, 2))
    cells[-2:] = [[0, 0], [side - 1, side - 1]]
    where, grid, loss = ti.Vector.field(2, int, count), field((40, side, side), ti.math.vec2), field()
    where.from_numpy(cells)

    @ti.kernel
    def deposit(t: int):
        for p in where:
            grid[t, where[p]] += [1, 2]

    @ti.kernel
    def gather(t: int):
        for p in where:
            loss[None] += grid[t, where[p]].dot([1, 2])

    expected = np.zeros((40, side, side, 2))
    np.add.at(expected, (t, *cells.T), [1, 2])
    deposit(t)
    with ti.ad.Tape(loss):
        gather(t)
    assert (grid.to_numpy() == expected).all()
    assert (grid.grad.to_numpy() == expected).all()


def test_forward_mode_refuses_a_replaced_gradient():
    x, loss = field(3), field()
    with ti.ad.FwdMode(loss, x, [1, 1, 1]):
        ti.ad.no_grad(add_up)(x, loss)
        with pytest.raises(ti.TaichiCompilationError, match="no forward mode"):
            ti.ad.grad_replaced(add_up)(x, loss)
    assert loss.dual[None] == 0


def test_a_field_is_named_by_its_parameter():
    @ti.kernel
    def square(source: ti.template(), target: ti.template()):
        for i in source:
            target[i] = source[i] ** 2

    a, b = field(4, values=[1, 2, 3, 4]), field(4)
    with pytest.raises(AssertionError, match="source was overwritten"), ti.ad.Tape(field()):
        square(a, b)
        square(b, a)
