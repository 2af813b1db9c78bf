"""Each form that the CPU backend gives a loop: that it is right in every cell, and that it is chosen."""

import numpy as np
import pytest

STENCIL = """
    N = 67
    a = ti.field(ti.f32, shape=(5, N))
    out = ti.field(ti.f32, shape=(5, N))
    @ti.kernel
    def run():
        for i, j in out:
            edge = 0.0
            if 0 < j < N - 1:
                edge = a[i, j - 1] - a[i, j + 1]
            out[i, j] = edge + 2 * a[(i + 1) % 5, (j + N - 2) % N] + 4 * a[i, ti.min(j + 3, N - 1)]
"""

CONVOLUTION = """
    N = 67
    a = ti.field(ti.u8, shape=N)
    out = ti.field(ti.i32, shape=N)
    @ti.kernel
    def run(radius: ti.i32):
        for i in out:
            total = 0
            for d in range(-radius, radius + 1):
                total += (d + 9) * a[ti.math.clamp(i + d, 0, N - 1)]
            out[i] = total
"""

ROW_WALK = """
    N = 67
    matrix = ti.field(ti.i32, shape=(N, 43))
    out = ti.field(ti.i32, shape=N)
    @ti.kernel
    def run():
        for i in out:
            total = 0
            for j in range(43):
                total = 3 * total + matrix[i, j]
            out[i] = total
"""

NESTED = """
    a = ti.field(ti.f32, shape=(4, 64))
    @ti.kernel
    def run():
        for i in range(4):
            for j in range(64):
                a[i, j] += j
"""

SCATTER = """
    N = 67
    keys = ti.field(ti.i32, shape=N)
    bins = ti.field(ti.f32, shape=7)
    highest = ti.field(ti.i32, shape=())
    @ti.kernel
    def run():
        for i in keys:
            bins[keys[i] % 7] += i
            ti.atomic_max(highest[None], keys[i])
"""


def test_boundary_tests_wraps_and_clamps(tinct, rng, n):
    a = rng.integers(0, 99, (5, n)).astype(np.float32)
    out = 2 * np.roll(a, (-1, 2), (0, 1)) + 4 * a[:, np.minimum(np.arange(n) + 3, n - 1)]
    out[:, 1:-1] += a[:, :-2] - a[:, 2:]
    tinct.check(STENCIL, "run", given={"a": a}, expect={"out": out}, N=n)


@pytest.mark.parametrize("radius", [0, 2, 40])
def test_window_of_a_run_time_radius(tinct, rng, n, radius):
    a = rng.integers(0, 256, n, dtype=np.uint8)
    padded = np.pad(a.astype(np.int32), radius, "edge")
    out = np.correlate(padded, np.arange(-radius, radius + 1) + 9)
    tinct.check(CONVOLUTION, f"run({radius})", given={"a": a}, expect={"out": out}, N=n)


def test_each_lane_walks_its_row_in_order_to_the_buffers_end(tinct, rng, n):
    matrix = rng.integers(-99, 99, (n, 43), dtype=np.int32)
    out = np.zeros(n, np.int32)
    for column in matrix.T:
        out = 3 * out + column
    tinct.check(ROW_WALK, "run", given={"matrix": matrix}, expect={"out": out}, N=n)


def test_colliding_lanes_and_threads_all_count(tinct, rng, n):
    keys = rng.integers(0, 1000, n, dtype=np.int32)
    expect = {"bins": 2 * np.bincount(keys % 7, np.arange(n), 7), "highest": keys.max()}
    tinct.check(SCATTER, "run", "run", given={"keys": keys}, expect=expect, N=n)


def test_a_cell_that_an_inner_loop_updates_in_some_rounds(tinct, rng, n):
    source = """
        N = 67
        a = ti.field(ti.i32, shape=N)
        @ti.kernel
        def run():
            for i in a:
                for k in range(6):
                    if a[i] % 3 != k % 3:
                        a[i] = 2 * a[i] + k
    """
    a = rng.integers(0, 99, n, dtype=np.int32)
    wanted = a
    for k in range(6):
        wanted = np.where(wanted % 3 != k % 3, 2 * wanted + k, wanted)
    tinct.check(source, "run", given={"a": a}, expect={"a": wanted}, N=n)


def test_lanes_keep_what_they_had_when_they_left_a_loop(tinct, n):
    source = """
        N = 67
        out = ti.Vector.field(2, ti.i32, shape=N)
        @ti.kernel
        def run():
            for i in out:
                x, steps = i + 1, 0
                while x != 1:
                    x = x // 2 if x % 2 == 0 else 3 * x + 1
                    if x > 200:
                        break
                    steps += 1
                out[i] = [x, steps]
    """

    def collatz(x):
        steps = 0
        while x != 1 and (x := x // 2 if x % 2 == 0 else 3 * x + 1) <= 200:
            steps += 1
        return x, steps

    tinct.check(source, "run", expect={"out": [collatz(i + 1) for i in range(n)]}, N=n)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        (STENCIL, ["7: parallel loop with 16 lanes along axis 1; the edges"]),
        (CONVOLUTION, ["7: parallel loop with 16 lanes along axis 0; the edges"]),
        (ROW_WALK, ["7: parallel loop with 16 lanes along axis 0", "10: load of several rounds at once"]),
        (NESTED, ["5: parallel loop with 16 lanes along axis 1"]),
        (SCATTER, ["8: parallel loop", "9: update of a copy for each thread", "10: update gathered in a register"]),
    ],
    ids=["stencil", "convolution", "row walk", "nested", "scatter"],
)
def test_the_report_shows_no_gather_check_or_atomic_left(tinct, source, lines):
    tinct.check_report(source, lines)


def test_the_report_names_the_call_of_a_real_function_and_not_its_checks(tinct):
    source = """
        a = ti.field(ti.i32, shape=64)
        @ti.real_func
        def look_up(k: ti.i32) -> ti.i32:
            return a[k]
        @ti.kernel
        def run():
            for i in a:
                a[i] = look_up(i // 2)
    """
    assert tinct.report(source)[1:] == ["module.py:9: call for one lane at a time"]


@pytest.mark.parametrize("extra", ["", ", ti.field(ti.f32)"], ids=["packed", "with a hole"])
def test_matrices_in_an_array_of_structs(tinct, rng, n, extra):
    source = f"""
        N = 67
        a = ti.Matrix.field(3, 3, ti.f32)
        ti.root.dense(ti.i, N).place(a{extra})
        @ti.kernel
        def run():
            for i in a:
                if i % 5 != 3:
                    a[i] = a[i] @ a[i].transpose()
                a[i] += i
    """
    a = rng.integers(-9, 9, (n, 3, 3)).astype(np.float32)
    i = np.arange(n)[:, None, None]
    wanted = np.where(i % 5 != 3, a @ a.transpose(0, 2, 1), a) + i
    tinct.check(source, "run", given={"a": a}, expect={"a": wanted}, N=n)


def test_an_inner_loop_keeps_its_order_wherever_that_matters(tinct, rng, n):
    source = """
        N = 67
        a, free, chained, last, stopped = (ti.field(ti.i32, shape=(4, N)) for _ in range(5))
        @ti.kernel
        def run():
            for i in range(4):
                for j in range(N):
                    if a[i, j] % 3 == 0:
                        continue
                    free[i, j] = a[i, j]
            for i in range(4):
                for j in range(1, N):
                    chained[i, j] = chained[i, j - 1] + a[i, j]
            for i in range(4):
                for j in range(N):
                    last[i, j] = j
                    last[i, 0] = a[i, j]
            for i in range(4):
                for j in range(N):
                    if a[i, j] > 90:
                        break
                    stopped[i, j] = 1
    """
    a = rng.integers(0, 99, (4, n), dtype=np.int32)
    expect = {
        "free": np.where(a % 3 == 0, 0, a),
        "chained": np.cumsum(a, axis=1) - a[:, :1],
        "last": np.where(np.arange(n) == 0, a[:, -1:], np.arange(n)),
        "stopped": np.cumprod(a <= 90, axis=1),
    }
    tinct.check(source, "run", given={"a": a}, expect=expect, N=n)


def test_exp_is_within_two_units_from_underflow_to_overflow(tinct):
    x = np.concatenate([np.linspace(-110, 95, 20001), [-np.inf, np.inf, np.nan, 0, -1e30, 1e30]]).astype(np.float32)
    wanted = np.exp(x.astype(np.float64)).astype(np.float32)
    found = tinct.evaluate({"x": x}, {"ti.exp(x)": x})["ti.exp(x)"]
    assert np.array_equal(np.isnan(found), np.isnan(wanted))
    assert np.abs(found.view(np.int32) - wanted.view(np.int32))[~np.isnan(x)].max() <= 2


def test_short_loops_and_axes_visit_each_cell_once(tinct, rng, n):
    source = """
        N = 67
        a = ti.field(ti.i32, shape=(N, 2, 3))
        @ti.kernel
        def run():
            for i, j, k in a:
                digits = ti.Vector([i, j, k])
                for d in range(1, 4):
                    a[i, j, k] = 10 * a[i, j, k] + digits[d - 1]
    """
    a = rng.integers(0, 9, (n, 2, 3), dtype=np.int32)
    i, j, k = np.indices(a.shape)
    tinct.check(source, "run", given={"a": a}, expect={"a": 1000 * a + 100 * i + 10 * j + k}, N=n)


@pytest.mark.parametrize("block", [4, 8, 24])
def test_neighbours_in_a_layout_of_blocks(tinct, rng, block):
    source = f"""
        a, out = ti.field(ti.i32), ti.field(ti.i32)
        ti.root.dense(ti.ij, (2, 5)).dense(ti.ij, {block}).place(a)
        ti.root.dense(ti.ij, (2, 5)).dense(ti.ij, {block}).place(out)
        @ti.kernel
        def run():
            for i, j in out:
                out[i, j] = a[i, j] + j // {block}
                if i > 0 and j >= 16:
                    out[i, j] += 2 * a[i - 1, j] + 3 * a[i, j - 1] + 4 * a[i, j - 16]
    """
    a = rng.integers(0, 99, (2 * block, 5 * block), dtype=np.int32)
    out = a + np.arange(5 * block) // block
    out[1:, 16:] += 2 * a[:-1, 16:] + 3 * a[1:, 15:-1] + 4 * a[1:, :-16]
    tinct.check(source, "run", given={"a": a}, expect={"out": out})


def test_a_long_task_keeps_its_variables_apart(tinct, rng):
    source = """
        a, out = ti.field(ti.i32, 67), ti.field(ti.i32, 67)
        @ti.kernel
        def run():
            for i in a:
                total, early = 0, 1
                if a[i] % 2:
                    early = a[66 - i]
                for s in ti.static(range(250)):
                    step = s
                    for k in range(a[i] % 4):
                        if (total + k) % 3:
                            step += a[k]
                        total += early
                    total = total // 2 + step
                out[i] = total + early
    """
    a = rng.integers(0, 99, 67, dtype=np.int32)
    total, early = np.zeros(67, np.int32), np.where(a % 2, a[::-1], 1)
    for s in range(250):
        step = np.full(67, s)
        for k in range(3):
            step += a[k] * (k < a % 4) * ((total + k) % 3 != 0)
            total = total + early * (k < a % 4)
        total = total // 2 + step
    tinct.check(source, "run", given={"a": a}, expect={"out": total + early})


def test_a_task_too_long_to_optimise_with_a_constant_for_each_statement(tinct, rng):
    source = """
        a, out = ti.field(ti.f64, shape=37), ti.field(ti.f64, shape=37)
        @ti.kernel
        def run():
            for i in out:
                total = ti.f64(0)
                for k in ti.static(range(3100)):
                    total += a[(i + k) % 37] * (k + 0.5)
                out[i] = total
    """
    a, k = rng.integers(0, 99, 37).astype(np.float64), np.arange(3100)
    tinct.check(source, "run", given={"a": a}, expect={"out": a[(np.arange(37)[:, None] + k) % 37] @ (k + 0.5)})


@pytest.mark.parametrize("divisor", [1, 3, 49, 2**21 - 1, 2**24 + 1, 2**31 - 1, -7])
def test_dividing_by_an_argument_next_to_its_multiples(tinct, rng, divisor):
    source = """
        x = ti.field(ti.i32, shape=3000)
        out = ti.Vector.field(4, ti.i64, shape=3000)
        @ti.kernel
        def run(d: ti.i32):
            for i in x:
                out[i] = [x[i] // d, x[i] % d, (x[i] & 0x1FFFFF) // d, 0]
                out[i].w = ti.u32(x[i]) // ti.u32(d)
    """
    near = np.concatenate([rng.integers(-(2**31), 2**31, 500), rng.integers(2**20, 2**21, 498), [-(2**31), 2**31 - 1]])
    x = (near[:, None] // divisor * divisor + [-1, 0, 1]).ravel().astype(np.int32)
    wide = x.astype(np.int64)
    unsigned = wide % 2**32 // (divisor % 2**32)
    out = np.stack([wide // divisor, wide % divisor, (wide & 0x1FFFFF) // divisor, unsigned], 1)
    tinct.check(source, f"run({divisor})", given={"x": x}, expect={"out": out})


@pytest.mark.parametrize("period", [1, 3, 50])
@pytest.mark.parametrize("opening", ["if i % {} == 0:", "if i % {}: continue\n                if ti.static(True):"])
def test_a_branch_of_gathers_that_few_lanes_or_many_take(tinct, rng, period, opening):
    source = f"""
        links, marks, out = ti.field(ti.i32, (300, 6)), ti.field(ti.i32, 300), ti.field(ti.i32, 300)
        visits = ti.field(ti.i32, ())
        @ti.kernel
        def run():
            for i in out:
                {opening.format(period)}
                    total = 0
                    for k in range(6):
                        total += marks[links[i, k]]
                    out[i] = total
                    visits[None] += total
    """
    links, marks = rng.integers(0, 300, (300, 6), dtype=np.int32), rng.integers(0, 99, 300, dtype=np.int32)
    out = marks[links].sum(1) * (np.arange(300) % period == 0)
    tinct.check(source, "run", given={"links": links, "marks": marks}, expect={"out": out, "visits": out.sum()})
    if period > 1 and tinct.backend == "cpu":
        assert any("scalar code for when" in line for line in tinct.report(source))


def test_a_rare_branch_of_gathers_that_updates_a_cell_which_its_loop_reads(tinct, rng):
    source = """
        links, marks, out = ti.field(ti.i32, (300, 6)), ti.field(ti.i32, 300), ti.field(ti.i32, 300)
        @ti.kernel
        def run():
            for i in out:
                for turn in range(40):
                    old = out[i]
                    if (i + turn) % 19 == 0:
                        out[i] = 2 * old + sum([marks[links[i, k]] for k in ti.static(range(6))])
    """
    links, marks = rng.integers(0, 300, (300, 6), dtype=np.int32), rng.integers(0, 99, 300, dtype=np.int32)
    out = np.zeros(300, np.int32)
    for turn in range(40):
        out = np.where((np.arange(300) + turn) % 19 == 0, 2 * out + marks[links].sum(1), out)
    tinct.check(source, "run", given={"links": links, "marks": marks}, expect={"out": out})


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("size", [3, 20, 64, 100, 256, 260])
def test_looking_up_a_small_table(tinct, rng, dtype, size):
    kind = f"ti.{np.dtype(dtype).kind}{8 * np.dtype(dtype).itemsize}"
    source = f"""
        table, keys, out = ti.field({kind}, {size}), ti.field(ti.i32, 531), ti.field({kind}, 531)
        @ti.kernel
        def run():
            for i in out:
                out[i] = table[keys[i]]
    """
    table, keys = rng.integers(0, 200, size).astype(dtype), rng.permutation(531).astype(np.int32) % size
    tinct.check(source, "run", given={"table": table, "keys": keys}, expect={"out": table[keys]})
    if size == 256 and tinct.backend == "cpu":
        assert "module.py:6: load from a small table, with permutes" in tinct.report(source)
