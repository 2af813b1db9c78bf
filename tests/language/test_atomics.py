"""Atomics, whose lanes and threads must all count, and random numbers."""

import numpy as np
import pytest


@pytest.mark.parametrize("scalar", ["i8", "u16", "i32", "u32", "i64", "u64", "f32", "f64"])
def test_scatter_and_reduce(tinct, rng, scalar):
    source = """
        T = ti.i32
        x = ti.field(T, shape=1031)
        bins = ti.Vector.field(4, T, shape=5)
        whole = ti.Vector.field(4, T, shape=())

        @ti.func
        def update(cell: ti.template(), value):
            cell[0] += value
            ti.atomic_sub(cell[1], value)
            ti.atomic_min(cell[2], value)
            ti.atomic_max(cell[3], value)

        @ti.kernel
        def run():
            shared = ti.Vector([50, 50, 50, 50], T)
            for i in x:
                update(bins[i * i % 5], x[i])
                if i % 3:
                    update(shared, x[i])
            whole[None] = shared
    """
    dtype = np.dtype(f"{scalar[0]}{int(scalar[1:]) // 8}")
    x, i = rng.integers(-100, 100, 1031).astype(dtype), np.arange(1031)

    def folded(values):
        start = np.full(1, 50, dtype)
        total = values.sum(dtype=dtype)
        return np.concatenate(
            [start + total, start - total, values.min(initial=50, keepdims=True), values.max(initial=50, keepdims=True)]
        )

    expect = {"bins": [folded(x[i * i % 5 == k]) for k in range(5)], "whole": folded(x[i % 3 > 0])}
    tinct.check(source, "run", given={"x": x, "bins": np.full((5, 4), 50, dtype)}, expect=expect, T=f"ti.{scalar}")


def test_old_values_and_neighbours(tinct, n):
    source = """
        N = 1
        count = ti.field(ti.i32, shape=())
        taken = ti.field(ti.i32, shape=N)
        spread = ti.field(ti.i32, shape=N + 1)
        rows = ti.field(ti.i32, shape=4)
        bits = ti.field(ti.i32, shape=3)

        @ti.kernel
        def run():
            bits[0] = -1
            for i in taken:
                if i % 2 == 0:
                    taken[ti.atomic_add(count[None], 1)] += 1
                own = i
                spread[i] += ti.atomic_add(own, 1)
                spread[i + 1] += own
                bits[0] &= ~(1 << i % 20)
                ti.atomic_or(bits[1], 1 << i % 20)
                bits[2] ^= i
            for i, j in ti.ndrange(4, N):
                rows[i] += j
    """
    i, half, mask = np.arange(n), (n + 1) // 2, 2 ** min(n, 20) - 1
    expect = {"count": half, "taken": i < half, "spread": np.append(2 * i, n), "rows": [i.sum()] * 4}
    tinct.check(source, "run", expect=expect | {"bits": [~mask, mask, np.bitwise_xor.reduce(i)]}, N=n)


RANDOM = """
    SEED = 0
    ti.init(random_seed=SEED)
    real = ti.Vector.field(4, ti.f64, shape=4099)
    whole = ti.field(ti.u64, shape=4099)

    @ti.kernel
    def draw():
        for i in real:
            real[i] = [ti.random(), ti.random(ti.f64), ti.randn(), 0]
            for _ in range(12):
                real[i].w += ti.random()
            whole[i] = ti.random(ti.u64)
"""


def test_random_distributions(tinct):
    real, whole = tinct.fields(RANDOM, "draw", wanted=["real", "whole"]).values()
    assert (real[:, :2] >= 0).all() and (real[:, :2] < 1).all()
    np.testing.assert_allclose(real.mean(0), [0.5, 0.5, 0, 6], atol=0.07)
    np.testing.assert_allclose(real.var(0), [1 / 12, 1 / 12, 1, 1], rtol=0.1)
    np.testing.assert_allclose(np.corrcoef(np.hstack([real[1:], real[:-1]]).T), np.eye(8), atol=0.07)
    np.testing.assert_allclose(np.unpackbits(whole.view(np.uint8)).reshape(-1, 64).mean(0), 0.5, atol=0.04)


def test_random_depends_on_the_seed_and_the_launch_but_not_the_backend(tinct):
    def drawn(*calls, seed=0):
        return tinct.fields(RANDOM, *calls, wanted=["whole"], SEED=seed)["whole"]

    first = drawn("draw")
    assert len(np.unique([first, drawn("draw", "draw"), drawn("draw", seed=1)])) == 3 * len(first)
    tinct.backend = "interp"
    assert (drawn("draw") == first).all()
