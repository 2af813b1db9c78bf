"""A gradient is right, or an error that names the field and the line."""

import numpy as np
import pytest
import tinct as ti
from support import check, field, place, refused


def test_a_kernel_overwrites_what_it_read():
    state, loss = field(9, values=np.arange(9)), field()

    @ti.kernel
    def square():
        for i in state:
            old = state[i]
            state[i] = old * old

    with refused("state was overwritten", place(square, "old ="), place(square, "old * old")), ti.ad.Tape(loss):
        square()
    with refused("overwrites state", place(square, "old ="), place(square, "old * old")):
        square.grad()
        ti.sync()


def test_a_write_hides_the_branch_that_led_to_it():
    flags, x, loss = ti.field(int, 4), field(4), field()
    flags.fill(1)

    @ti.kernel
    def once():
        for i in x:
            if flags[i]:
                loss[None] += x[i]
                flags[i] = 0

    with refused("flags was overwritten", place(once, "if flags")), ti.ad.Tape(loss):
        once()
    with refused("overwrite flags", place(once, "flags[i] = 0")):
        once.grad()


@pytest.mark.parametrize("how", ["kernel", "element", "fill", "numpy", "swap", "negate"])
def test_something_later_on_the_tape_overwrites(how):
    speed, loss = field(8, ti.math.vec2, np.arange(1, 17).reshape(8, 2)), field()

    @ti.kernel
    def energy():
        for i in speed:
            loss[None] += speed[i].norm_sqr()

    @ti.kernel
    def change():
        for i in range(4):
            if ti.static(how == "swap"):
                speed[i], speed[i + 4] = speed[i + 4], speed[i]
            else:
                speed[i] *= -1 if how == "negate" else 2

    with refused("speed was overwritten", place(energy, "norm_sqr")), ti.ad.Tape(loss):
        energy()
        if how == "element":
            speed[7].y = 0
        elif how == "fill":
            speed.fill(1)
        elif how == "numpy":
            np.asarray(speed)[3, 0] += 1e-9
        else:
            change()


def test_overwriting_what_no_gradient_needs_is_right():
    x, y, loss = field(6, values=np.arange(6)), field(6), field()

    @ti.kernel
    def relax():
        for i in x:
            y[i] = 0.5 * y[i] + x[i] ** 2

    @ti.kernel
    def total():
        for i in x:
            loss[None] += y[i]

    with ti.ad.Tape(loss):
        for _ in range(3):
            relax()
        total()
    np.testing.assert_allclose(x.grad.to_numpy(), 1.75 * 2 * np.arange(6))


def test_indices_that_only_a_run_can_tell_apart(rng):
    parents = [0, 0, 0, 1, 3, 2, 5]
    parent, x, chain, loss = ti.field(int, 7), field(7, values=rng.uniform(1, 2, 7)), field(7), field()
    parent.from_numpy(np.array(parents))

    @ti.kernel
    def run():
        chain[0] = x[0]
        ti.loop_config(serialize=True)
        for k in range(1, 7):
            chain[k] = chain[parent[k]] * x[k]
            loss[None] += chain[k]

    def model(x):
        chain = x.copy()
        for k in range(1, 7):
            chain[k] *= chain[parents[k]]
        return chain[1:].sum()

    check(run, x, loss, model, 1e-6)
    parent[2] = 4
    with refused("overwrites chain", place(run, "parent[k]")):
        run.grad()
        ti.sync()


def test_steps_that_only_the_arguments_tell_apart():
    x, loss = field((2, 5), values=[np.arange(5), np.zeros(5)]), field()

    @ti.kernel
    def step(old: int, new: int):
        for i in range(5):
            x[new, i] = x[old, i] ** 2
            loss[None] += x[new, i]

    loss.grad[None] = 1
    step(0, 1)
    step.grad(0, 1)
    assert x.grad.to_numpy().tolist() == [[0, 2, 4, 6, 8], [0] * 5]
    with refused("overwrites x", place(step, "** 2")):
        step.grad(1, 1)
        ti.sync()


def test_the_result_of_an_atomic():
    x, packed, count = field(8), field(8), ti.field(int, ())

    @ti.kernel
    def pack():
        for i in x:
            packed[ti.atomic_add(count[None], 1)] = x[i]

    with refused("atomic update of count", place(pack, "atomic_add")):
        pack.grad()


def test_a_product_in_a_field():
    x, product = field(8), field()

    @ti.kernel
    def multiply():
        for i in x:
            product[None] *= x[i]

    with refused("overwrites product", place(multiply, "*=")):
        multiply.grad()


@pytest.mark.parametrize("clears", [False, True])
def test_a_maximum_that_is_used_and_then_changed(clears):
    x, peak, loss = field(8), field(), field()

    @ti.kernel
    def run():
        for i in x:
            ti.atomic_max(peak[None], x[i])
        loss[None] += peak[None]
        if ti.static(clears):
            peak[None] = 0
        else:
            ti.atomic_max(peak[None], 2 * x[0])

    line = place(run, "= 0" if clears else "2 * x")
    with refused("overwrite peak", line):
        run.grad()
    with refused("overwrite peak", line), ti.ad.Tape(loss):
        run()


def test_a_float_rebuilt_from_its_bits():
    x, loss = field(), field()

    @ti.kernel
    def halve():
        loss[None] = ti.bit_cast(ti.bit_cast(x[None], ti.i64) - (ti.i64(1) << 52), ti.f64)

    for derivative in halve.grad, halve.dual:
        with refused("bit_cast", place(halve, "bit_cast")):
            derivative()


def test_a_second_derivative():
    x, loss = field(), field()

    @ti.kernel
    def penalty():
        loss[None] += x.grad[None] ** 2

    with refused("x.grad is a derivative", place(penalty, "x.grad")):
        penalty.grad()


def test_a_real_function():
    x, loss = field(values=2), field()

    @ti.real_func
    def power(base: float, n: int) -> float:
        if n == 0:
            return 1.0
        return base * power(base, n - 1)

    @ti.kernel
    def cube():
        loss[None] = power(x[None], 3)

    with refused("not inlined", place(cube, "power(")):
        cube.grad()


def test_arrays_that_overlap():
    a = ti.ndarray(float, 4, needs_grad=True)
    loss = field()
    a.fill(3)

    @ti.kernel
    def square(source: ti.types.ndarray(), target: ti.types.ndarray()):
        for i in source:
            target[i] = source[i] ** 2

    with refused("source was overwritten"), ti.ad.Tape(loss):
        square(a, a)
    with refused("overwrite source"):
        square.grad(a, a)
