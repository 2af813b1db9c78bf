"""Inner loops along rows, at the ends of their counters' ranges and beyond one strip of 65,536 rounds."""

import numpy as np
import pytest

LONG = 140003


@pytest.mark.parametrize(
    ("bits", "first"), [(32, -(2**31) + 1), (32, 2**31 - 301), (64, 2**32 - 70), (64, 2**63 - 301)]
)
def test_a_counter_at_the_end_of_its_range(tinct, rng, bits, first):
    source = f"""
        a = ti.field(ti.i32, shape=400)
        @ti.kernel
        def run(first: ti.i{bits}, distance: ti.i32):
            ti.loop_config(serialize=True)
            for j in range(first, first + 300):
                a[j - first + 50] = a[j - first + 50 + distance] + 1
    """
    distances = [0, -1, 9, -40]
    a = rng.integers(0, 99, 400, dtype=np.int32)
    wanted = a.copy()
    for distance in distances:
        for j in range(50, 350):
            wanted[j] = wanted[j + distance] + 1
    tinct.check(source, *(f"run({first}, {distance})" for distance in distances), given={"a": a}, expect={"a": wanted})


@pytest.mark.parametrize("cell", [65535, 65536, 131077])
def test_a_cell_that_all_rounds_read_changes_late_in_a_long_loop(tinct, rng, cell):
    source = f"""
        a = ti.field(ti.i32, shape={LONG})
        @ti.kernel
        def run(cell: ti.i32):
            ti.loop_config(serialize=True)
            for j in range({LONG}):
                a[j] = a[cell] + j
    """
    a = rng.integers(0, 99, LONG, dtype=np.int32)
    rounds = np.arange(LONG)
    tinct.check(source, f"run({cell})", given={"a": a}, expect={"a": a[cell] + rounds + cell * (rounds > cell)})


def test_a_recurrence_along_long_rows(tinct, rng):
    source = """
        a = ti.field(ti.i32, shape=(19, 70001))
        @ti.kernel
        def run():
            for i in range(19):
                for j in range(1, 70001):
                    a[i, j] += a[i, j - 1]
    """
    a = rng.integers(0, 99, (19, 70001), dtype=np.int32)
    tinct.check(source, "run", given={"a": a}, expect={"a": np.cumsum(a, axis=1)})
