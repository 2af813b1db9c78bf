"""Loops, branches, shared variables and random numbers."""

import numpy as np
import pytest
import tinct as ti
from support import check, field


def test_while_with_break_and_continue(rng):
    x, loss = field(21, values=rng.uniform(0.2, 1, 21)), field()

    def iterate(a):
        value, k = a, 0
        while value < 20:
            k += 1
            if k % 3 == 0:
                continue
            value = value * (1 + a) + np.sin(value) / 8
            if k > 12:
                break
        return value

    @ti.func
    def in_kernel(a):
        value, k = a, 0
        while value < 20:
            k += 1
            if k % 3 == 0:
                continue
            value = value * (1 + a) + ti.sin(value) / 8
            if k > 12:
                break
        return value

    @ti.kernel
    def run():
        for i in x:
            loss[None] += in_kernel(x[i])

    check(run, x, loss, lambda x: sum(iterate(a) for a in x), 1e-6)


def test_a_long_loop_that_carries_a_vector():
    steps, angles = 20_000, np.array([1e-4, 2e-4, 3e-4])
    x, loss, lengths = field(3, values=angles), field(), ti.field(int, 3)
    lengths.from_numpy(np.array([steps, 0, 7]))

    @ti.kernel
    def run():
        for i in x:
            point = ti.Vector([1.0, 0.0])
            for _ in range(lengths[i]):
                point = ti.math.rotation2d(x[i]) @ point
            loss[None] += point.y

    check(run, x, loss, lengths.to_numpy() * np.cos(lengths.to_numpy() * angles))


def test_too_many_saved_values_are_an_error():
    x, loss = field(values=1), field()

    @ti.kernel
    def run(steps: ti.i64):
        for _ in range(2):
            value = ti.Vector([x[None]] * 64)
            for _k in range(steps):
                value = ti.sin(value)
                value[0] += value.sum()
            loss[None] += value.sum()

    with pytest.raises(MemoryError):
        run.grad(2**50)
        ti.sync()
    loss.grad[None] = 1
    run.grad(0)
    assert x.grad[None] == 128


@pytest.mark.parametrize("size", [4, 24])
def test_local_vector_with_run_time_indices(size, rng):
    x, loss = field((3, size), values=rng.uniform(0.5, 1.5, (3, size))), field()

    @ti.kernel
    def run():
        for i in range(3):
            sums = ti.Vector([1.0] * size)
            for k in range(1, size):
                sums[(k + i) % size] = sums[(k + i - 1) % size] * x[i, k]
            loss[None] += sums.sum()

    check(run, x, loss, lambda x: np.cumprod(x[:, 1:], axis=1).sum(), 1e-6)


def test_serial_code_between_parallel_loops(rng):
    x, y, loss = field(33, values=rng.uniform(1, 2, 33)), field(33), field()

    @ti.kernel
    def run():
        total = x[0]
        for i in x:
            total += x[i] ** 2
        norm = total
        while abs(norm * norm - total) > 1e-13 * total:
            norm = (norm + total / norm) / 2
        for i in x:
            y[i] = x[i] / norm
        total = 0.0
        for i in x:
            total += ti.sin(y[i])
        loss[None] += total * norm

    def model(x):
        norm = np.sqrt(x[0] + (x**2).sum())
        return np.sin(x / norm).sum() * norm

    check(run, x, loss, model, 1e-6)


def test_reductions(rng):
    x, peak, loss = field(40, values=rng.uniform(0.8, 1.2, 40)), field(), field()

    @ti.kernel
    def run():
        least, product = 9.0, 1.0
        peak[None] = 0
        for i in x:
            ti.atomic_min(least, x[i])
            ti.atomic_max(peak[None], x[i] ** 2)
        for i in x:
            product *= x[i]
        loss[None] += least * product * peak[None]

    check(run, x, loss, lambda x: x.min() * x.prod() * x.max() ** 2, 1e-6)


def test_a_tie_and_a_repeated_store_count_once():
    x, loss = field(50, values=np.ones(50)), field()

    @ti.kernel
    def run():
        for i in x:
            ti.atomic_max(loss[None], x[i])

    @ti.kernel
    def stores():
        for _ in x:
            loss[None] = 3 * x[0]

    with ti.ad.Tape(loss):
        stores()
    assert x.grad.to_numpy().tolist() == [3] + [0] * 49
    with ti.ad.Tape(loss):
        run()
    assert sorted(x.grad.to_numpy()) == [0] * 49 + [1]


def test_random_numbers_that_are_never_drawn():
    x, loss = field(3, values=np.full(3, 2)), field()

    @ti.kernel
    def run():
        for i in x:
            value = x[i]
            for j in range(3):
                k = 0
                while k < 3 and (j * 2 + j) % 3 != 0:
                    k += 1
                    value *= ti.random()
            loss[None] += value * value

    run()
    loss.grad[None] = 1
    run.grad()
    np.testing.assert_allclose(x.grad.to_numpy(), 4)


def test_random_numbers_are_replayed():
    x, y, loss = field(37, values=np.full(37, 2)), field((3, 37)), field()

    @ti.kernel
    def run(t: int):
        for i in x:
            y[t, i] = 0
            for _ in range(i % 4):
                y[t, i] += x[i] * ti.random()
            loss[None] += y[t, i]

    with ti.ad.Tape(loss):
        for t in range(3):
            run(t)
    np.testing.assert_allclose(x.grad.to_numpy(), y.to_numpy().sum(axis=0) / 2)

    ti.ad.clear_all_gradients()
    loss.grad[None] = 1
    for t in range(3):
        run(t)
    for t in 2, 0, 1:
        run.grad(t)
    np.testing.assert_allclose(x.grad.to_numpy(), y.to_numpy().sum(axis=0) / 2)
    with pytest.raises(ti.TaichiRuntimeError, match="random numbers"):
        run.grad(7)


def test_stop_grad_holds_in_its_block():
    x, loss = field(4, values=[1, 2, 3, 4]), field()

    @ti.kernel
    def run():
        for i in x:
            if i < 2:
                loss[None] += x[i] ** 2
                ti.stop_grad(x)
            else:
                loss[None] += x[i] ** 2
            loss[None] += x[i]

    check(run, x, loss, np.array([1.0, 1, 7, 9]))


def test_a_gradient_checks_its_indices():
    x, loss, where = field(4), field(), ti.field(int, 4)

    @ti.kernel
    def run():
        for i in where:
            loss[None] += x[where[i]]

    where[2] = 1 << 20
    with pytest.raises(IndexError, match="out of range for x"):
        run.grad()
        ti.sync()
