"""Hints never change an answer, even where what they promise is false."""

import numpy as np
import pytest


@pytest.mark.parametrize("config", ["block_dim=1", "block_dim=48", "block_dim=5000", "parallelize=2", "parallelize=1"])
def test_false_promises(tinct, rng, config):
    source = f"""
        x = ti.field(ti.i32, 301)
        y = ti.field(ti.i32, 301)
        bins = ti.field(ti.i32, 5)

        @ti.kernel
        def run():
            ti.loop_config({config})
            ti.block_local(x, bins)
            ti.cache_read_only(x, y)
            for i in x:
                y[i] = x[ti.assume_in_range(x[i], i, -1, 2)]
                y[i] += y[i]
                bins[ti.loop_unique(x[i] % 5, covers=bins)] += 1
    """
    x = rng.integers(0, 301, 301, dtype=np.int32)
    tinct.check(source, "run", given={"x": x}, expect={"y": 2 * x[x], "bins": np.bincount(x % 5)})


def test_a_promise_removes_no_check(tinct):
    source = """
        x = ti.field(ti.i32, 8)

        @ti.kernel
        def run(far: int):
            for i in x:
                x[ti.assume_in_range(i + far, i, 0, 1)] = 1
    """
    assert "index (8) is out of range" in tinct.error(source, "run(1)")
