"""Gathers and scatters that the CPU backend does together, and loops that it takes in another order."""

import json

import numpy as np
import pytest

INTERPOLATE = """
    N = 67
    table = ti.field(ti.{type}, shape=21)
    at = ti.field(ti.i32, shape=N)
    out = ti.field(ti.f64, shape=N)
    @ti.kernel
    def run():
        for i in out:
            total = ti.f64(table[at[i]])
            if at[i] > 0:
                total += 100 * ti.f64(table[at[i] - 1])
            if at[i] < 20:
                total += 10000 * ti.f64(table[at[i] + 1])
            out[i] = total
"""


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, np.float32, np.int64, np.float64])
@pytest.mark.parametrize("ends", [False, True], ids=["middle", "ends"])
def test_cells_around_an_index_that_depends_on_the_data(tinct, rng, dtype, ends):
    table = rng.integers(0, 99, 21).astype(dtype)
    at = rng.integers(*((0, 21) if ends else (2, 16)), 131, dtype=np.int32)
    padded = np.pad(table.astype(np.float64), 1)
    out = padded[at + 1] + 100 * padded[at] + 10000 * padded[at + 2]
    source = INTERPOLATE.format(type=f"{table.dtype.kind}{8 * table.itemsize}")
    tinct.check(source, "run", given={"table": table, "at": at}, expect={"out": out}, N=131)


def test_a_neighbour_past_the_end_is_a_fault_at_its_own_line(tinct):
    source = """
        table, out = ti.field(ti.f32, shape=64), ti.field(ti.f32, shape=64)
        @ti.kernel
        def run():
            for i in out:
                k = i * i * 63 // (63 * 63)
                first = table[k]
                out[i] = first + table[k + 1]
    """
    assert "module.py:8" in (message := tinct.error(source, "run")) and "64" in message


def test_a_store_between_two_gathers_is_seen_by_the_second(tinct, rng, n):
    source = """
        N = 67
        a, at = ti.field(ti.i32, shape=2 * N), ti.field(ti.i32, shape=N)
        @ti.kernel
        def run():
            for i in at:
                k = 2 * at[i]
                a[k + at[i] % 2] = a[k] + 1
                at[i] = a[k + 1]
    """
    a, at = rng.integers(0, 99, 2 * n, dtype=np.int32), rng.permutation(n).astype(np.int32)
    wanted = np.where(at % 2, a[2 * at] + 1, a[2 * at + 1])
    tinct.check(source, "run", given={"a": a, "at": at}, expect={"at": wanted}, N=n)


@pytest.mark.parametrize("side", [6, 70], ids=["small grid", "large grid"])
def test_more_deposits_than_one_batch_holds(tinct, rng, n, side):
    source = """
        N, SIDE = 67, 6
        at = ti.Vector.field(3, ti.i32, shape=N)
        grid = ti.Vector.field(3, ti.i32, shape=(SIDE,) * 3)
        lowest = ti.field(ti.i64, shape=(SIDE,) * 3)
        @ti.kernel
        def run():
            for p in at:
                for step in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
                    grid[at[p] + step - 1] += p * step + 1
                    if ti.static(step.sum() == 3):
                        ti.atomic_min(lowest[at[p] + step - 1], -p)
    """
    at = rng.integers(1, 5, (n, 3), dtype=np.int32)
    grid, lowest = np.zeros((side,) * 3 + (3,), np.int32), np.zeros((side,) * 3, np.int64)
    for step in np.ndindex(3, 3, 3):
        cells = tuple((at + step - 1).T)
        np.add.at(grid, cells, np.outer(np.arange(n), step) + 1)
        np.minimum.at(lowest, cells, -np.arange(n) * (sum(step) == 3))
    tinct.check(source, "run", given={"at": at}, expect={"grid": grid, "lowest": lowest}, N=n, SIDE=side)


@pytest.mark.parametrize("rows", [1, 16, 37])
def test_a_transpose_of_part_of_each_layer(tinct, rng, n, rows):
    source = """
        N, ROWS = 67, 5
        a, out = ti.field(ti.i32, shape=(2, N, ROWS + 20)), ti.field(ti.i32, shape=(2, ROWS + 20, N))
        @ti.kernel
        def run(first: ti.i32):
            for layer, i, j in ti.ndrange(2, (first, first + ROWS), N):
                out[layer, i, j] += a[layer, j, i]
    """
    a = rng.integers(1, 99, (2, n, rows + 20), dtype=np.int32)
    out = np.zeros((2, rows + 20, n), np.int32)
    out[:, 3 : 3 + rows] = a.transpose(0, 2, 1)[:, 3 : 3 + rows]
    tinct.check(source, "run(3)", given={"a": a}, expect={"out": out}, N=n, ROWS=rows)


@pytest.mark.parametrize("distance", [1, 5, 100])
def test_a_serial_loop_keeps_its_order_across_strips(tinct, distance):
    source = """
        a = ti.field(ti.i32, shape=140000)
        total = ti.field(ti.f32, shape=())
        @ti.kernel
        def run(distance: ti.i32, end: ti.i32):
            running = 0.0
            ti.loop_config(serialize=True)
            for i in range(distance, end):
                a[i] = a[i - distance] + 1
            ti.loop_config(serialize=True)
            for i in range(end):
                running += ti.f32(a[i] + i)
            total[None] = running
    """
    a = np.arange(140000) // distance
    total = np.cumsum((a + np.arange(140000)).astype(np.float32))[-1]
    tinct.check(source, f"run({distance}, 140000)", expect={"a": a, "total": total})
    assert "140000" in tinct.error(source, f"run({distance}, 200000)")


def test_each_launch_counts_once_while_the_backend_tries_one_thread_and_many(tinct):
    if tinct.backend != "cpu":
        pytest.skip("only the cpu backend does so")
    source = """
        N = 200003
        tickets, bins = ti.field(ti.i32, shape=13), ti.field(ti.i32, shape=7)
        visits, drawn = ti.field(ti.i32, shape=N), ti.field(ti.i64, shape=())
        @ti.kernel
        def run():
            for i in visits:
                visits[i] += 1
                bins[i * i % 7] += 1
                drawn[None] += ti.atomic_add(tickets[i % 13], 1)
    """
    (tinct.folder / "config.json").write_text(json.dumps({"cpu": {"threads": 4}}))
    i = np.arange(200003, dtype=np.int32)
    tickets = 30 * np.bincount(i % 13)
    expect = {
        "visits": np.full(len(i), 30),
        "bins": 30 * np.bincount(i * i % 7, minlength=7),
        "drawn": (tickets * (tickets - 1) // 2).sum(),
    }
    tinct.check(source, *["run"] * 30, expect=expect)
