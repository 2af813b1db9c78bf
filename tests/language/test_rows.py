"""Inner loops that run along rows: turned if their rounds are independent, and else in tiles."""

import numpy as np
import pytest

PRODUCT = """
    N = 67
    a, b, c = (ti.field(ti.i32, shape=(N, N)) for _ in range(3))
    @ti.kernel
    def run():
        for i in range(N):
            for k in range(N):
                for j in range(N):
                    c[i, j] += a[i, k] * b[k, j]
"""

SHORTEST_PATHS = """
    N = 67
    d = ti.field(ti.i32, shape=(N, N))
    @ti.kernel
    def run():
        ti.loop_config(serialize=True)
        for k in range(N):
            for i in range(N):
                for j in range(N):
                    d[i, j] = d[i, j] // 2 + d[i, k] - d[k, j] % 7
"""

CENTRED = """
    N = 67
    a, out = (ti.field(ti.f32, shape=(N, 203)) for _ in range(2))
    @ti.kernel
    def run():
        for i in range(N):
            total = 0.0
            for j in range(203):
                total += a[i, j]
            for j in range(203):
                out[i, j] = 203 * a[i, j] - total
"""

BOTH_WAYS = """
    N = 67
    a = ti.field(ti.i32, shape=(N, 43))
    @ti.kernel
    def run():
        for i in range(N):
            for j in range(1, 43):
                a[i, j] += a[i, j - 1]
            for j in range(42):
                a[i, 41 - j] -= 3 * a[i, 42 - j]
"""

BRIGHTNESS = """
    N = 3
    a, out = ti.field(ti.u8, shape=(N, 203)), ti.Vector.field(2, ti.i32, shape=N)
    @ti.kernel
    def run():
        for i in out:
            total, lowest = i, 200
            for j in range(203):
                lowest = ti.min(lowest, a[i, j])
                if a[i, j] > 9:
                    total -= a[i, j]
            out[i] = [total, lowest]
"""

HASHES = """
    N = 67
    a, out = ti.field(ti.i16, shape=(N, 43)), ti.field(ti.i32, shape=N)
    @ti.kernel
    def run():
        for i in out:
            h = 0
            for j in range(43):
                h = 31 * h + a[i, j] - a[i, 42 - j] // 2
            out[i] = h
"""


def test_totals_of_integers_along_rows(tinct, rng, n):
    a = rng.integers(0, 256, (n, 203), dtype=np.uint8)
    out = np.stack([np.arange(n) - (a * (a > 9)).sum(1, dtype=np.int32), a.min(1)], axis=1)
    tinct.check(BRIGHTNESS, "run", given={"a": a}, expect={"out": out}, N=n)


def test_each_lane_walks_a_row_of_small_cells_both_ways(tinct, rng, n):
    a = rng.integers(-9999, 9999, (n, 43), dtype=np.int16)
    out = np.zeros(n, np.int32)
    for j in range(43):
        out = 31 * out + a[:, j] - a[:, 42 - j] // 2
    tinct.check(HASHES, "run", given={"a": a}, expect={"out": out}, N=n)


def test_a_serial_sum_of_floats_keeps_its_order(tinct, rng):
    source = """
        a, out = ti.field(ti.f32, shape=999), ti.field(ti.f32, shape=())
        @ti.kernel
        def run():
            total = 0.0
            ti.loop_config(serialize=True)
            for j in range(999):
                total += a[j]
            out[None] = total
    """
    a = rng.normal(0, 1e4, 999).astype(np.float32)
    tinct.check(source, "run", given={"a": a}, expect={"out": np.cumsum(a)[-1]})


def test_fast_math_frees_the_order_of_such_a_sum(tinct, rng):
    source = """
        ti.init(fast_math=True)
        a, out = ti.field(ti.f32, shape=999), ti.field(ti.f32, shape=())
        @ti.kernel
        def run():
            total = 5.0
            ti.loop_config(serialize=True)
            for j in range(999):
                total -= a[j]
            out[None] = total
    """
    a = rng.integers(0, 99, 999).astype(np.float32)
    tinct.check(source, "run", given={"a": a}, expect={"out": 5 - a.sum()})
    if tinct.backend == "cpu":
        assert tinct.report(source) == ["module.py:8: loop with 16 lanes along its rounds"]


def test_a_product_whose_inner_loop_runs_along_rows(tinct, rng, n):
    a, b = rng.integers(-9, 9, (2, n, n), dtype=np.int32)
    tinct.check(PRODUCT, "run", given={"a": a, "b": b}, expect={"c": a @ b}, N=n)


def test_a_round_that_changes_a_cell_which_all_rounds_read(tinct, rng):
    d = rng.integers(0, 99, (37, 37), dtype=np.int32)
    wanted = d.copy()
    for k, i, j in np.ndindex(37, 37, 37):
        wanted[i, j] = wanted[i, j] // 2 + wanted[i, k] - wanted[k, j] % 7
    tinct.check(SHORTEST_PATHS, "run", given={"d": d}, expect={"d": wanted}, N=37)


def test_a_sum_across_lanes_and_then_a_loop_for_each_lane(tinct, rng, n):
    a = rng.integers(0, 99, (n, 203)).astype(np.float32)
    tinct.check(CENTRED, "run", given={"a": a}, expect={"out": 203 * a - a.sum(1, keepdims=True)}, N=n)


def test_recurrences_forwards_and_backwards_in_place(tinct, rng, n):
    a = rng.integers(-99, 99, (n, 43), dtype=np.int32)
    wanted = np.cumsum(a, axis=1, dtype=np.int32)
    for j in range(41, -1, -1):
        wanted[:, j] -= 3 * wanted[:, j + 1]
    tinct.check(BOTH_WAYS, "run", given={"a": a}, expect={"a": wanted}, N=n)


@pytest.mark.parametrize("step", [1, -1])
def test_rounds_that_meet_at_a_distance_known_only_at_run_time(tinct, rng, step):
    source = f"""
        a = ti.field(ti.i32, shape=400)
        @ti.kernel
        def run(distance: ti.i32):
            ti.loop_config(serialize=True)
            for j in range(100):
                a[200 + {step} * j] = a[200 + {step} * j + distance] + j
    """
    distances = [0, 1, -1, 7, -7, 15, -15, 16, -16, 31, -31, 63, -63, 64, -64, 90, -90]
    a = rng.integers(0, 99, 400, dtype=np.int32)
    wanted = a.copy()
    for distance in distances:
        for j in range(100):
            wanted[200 + step * j] = wanted[200 + step * j + distance] + j
    tinct.check(source, *(f"run({distance})" for distance in distances), given={"a": a}, expect={"a": wanted})


@pytest.mark.parametrize("longest", [3, 90])
def test_rows_of_uneven_length(tinct, rng, longest):
    counts = rng.integers(0, longest + 1, 67)
    source = f"""
        starts, out = ti.field(ti.i32, shape=68), ti.field(ti.i32, shape={counts.sum()})
        @ti.kernel
        def run():
            for i in range(67):
                for k in range(starts[i], starts[i + 1]):
                    out[k] = i + k
    """
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    out = np.repeat(np.arange(67), counts) + np.arange(counts.sum())
    tinct.check(source, "run", given={"starts": starts}, expect={"out": out})


def test_a_serial_loop_faults_in_its_first_bad_round(tinct):
    source = """
        a, b, out = (ti.field(ti.i32, shape=size) for size in (70009, 70005, 80000))
        @ti.kernel
        def run(n: ti.i32):
            ti.loop_config(serialize=True)
            for j in range(n):
                out[j] = a[j] + b[j]
    """
    assert "70005" in tinct.error(source, "run(80000)")


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        (PRODUCT, ["6: parallel loop with 1 lanes", "8: loop with 16 lanes along its rounds"]),
        (SHORTEST_PATHS, ["9: loop with 16 lanes along its rounds"]),
        (CENTRED, ["6: parallel loop", "9: load of several rounds at once", "10: loop with 16 lanes along its rounds"]),
        (BRIGHTNESS, ["6: parallel loop", "8: loop with 16 lanes along its rounds"]),
        (HASHES, ["6: parallel loop", "9: load of several rounds at once, transposed (2 times)"]),
        (
            BOTH_WAYS,
            ["6: parallel loop"]
            + [
                f"{line}: {text}"
                for line in (8, 10)
                for text in ("gather in the first round only", "load of several", "store of several")
            ],
        ),
    ],
    ids=["product", "shortest paths", "centred", "brightness", "hashes", "both ways"],
)
def test_the_report_shows_no_gather_or_scatter_in_each_round(tinct, source, lines):
    tinct.check_report(source, lines)


def test_a_fault_spares_a_later_rounds_endless_loop(tinct):
    source = """
        counts, out = ti.field(ti.i64, 64), ti.field(ti.f32, 64)
        @ti.kernel
        def run():
            counts[1] = ti.i64(1) << 50
            ti.loop_config(serialize=True)
            for j in range(64):
                total = 0.0
                for _ in range(counts[j]):
                    total = total * 0.5 + 1
                assert total > 0, "no rounds"
                out[j] = total
    """
    assert "no rounds" in tinct.error(source, "run")


def test_an_assertion_spares_a_later_rounds_unchecked_load(tinct):
    source = """
        ti.init(check_out_of_bound=False)
        keys, a, out = ti.field(ti.i32, 65), ti.field(ti.f32, 640), ti.field(ti.f32, 64)
        @ti.kernel
        def run():
            keys[5] = 500000000
            ti.loop_config(serialize=True)
            for j in range(64):
                v = ti.sin(a[keys[j]])
                assert v < 2 and keys[j + 1] < 64, "a bad key is next"
                out[j] = ti.sin(v)
    """
    assert "a bad key is next" in tinct.error(source, "run")


def test_equal_cells_give_equal_results_to_the_end_of_a_row(tinct):
    source = """
        a, out = ti.field(ti.f32, (100, 67)), ti.field(ti.f32, (100, 67))
        @ti.kernel
        def run():
            ti.loop_config(serialize=True)
            for i in range(100):
                for j in range(67):
                    out[i, j] = ti.sin(a[i, j]) + ti.log(a[i, j])
    """
    a = np.repeat(np.linspace(0.1, 3, 100, dtype=np.float32)[:, None], 67, axis=1)
    out = tinct.fields(source, "run", given={"a": a}, wanted=["out"])["out"]
    assert np.array_equal(out, np.repeat(out[:, :1], 67, axis=1))
