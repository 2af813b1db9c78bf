"""Where Tinct differs from Taichi on purpose."""

import numpy as np
import pytest

FAULTS = """
    CHECKED = True
    ti.init(check_out_of_bound=CHECKED)
    x = ti.field(ti.i32, shape=(4, 70))

    @ti.func
    def peek(i, j):
        return x[i, j]

    @ti.kernel
    def read(shift: ti.i32):
        for i, j in ti.ndrange(3, 70):
            x[3, j] += peek(i, j + shift)

    @ti.kernel
    def write(j: ti.i32):
        x[1, j] = 1

    @ti.kernel
    def component(k: ti.i32) -> ti.i32:
        return ti.Vector([1, 2, 3])[k]

    @ti.kernel
    def divide(by: ti.i32):
        for i, j in x:
            x[i, j] = 100 // (j - by) + 100 % (j + by + 1000)

    @ti.kernel
    def require(limit: ti.i32):
        for i, j in x:
            assert i * j < limit, f"{i} by {j} is too large"

    @ti.kernel
    def choose(j: ti.i32) -> ti.i32:
        return ti.select(j != 70, x[0, j], 5)
"""


@pytest.mark.parametrize(
    ("call", "line", "words"),
    [
        ("read(1)", 8, ["70", "check_out_of_bound"]),
        ("read(-1)", 8, ["-1"]),
        ("write(2000000000)", 17, ["2000000000"]),
        ("component(3)", 21, ["3"]),
        ("divide(69)", 26, ["zero"]),
        ("divide(-1001)", 26, ["zero"]),
        ("require(207)", 31, ["3 by 69 is too large"]),
        ("choose(71)", 35, ["71"]),
    ],
)
def test_faults_are_errors(tinct, call, line, words):
    message = tinct.error(FAULTS, call)
    assert all(word in message for word in [f"module.py:{line}", *words]), message


def test_near_misses_are_not(tinct):
    calls = ["read(0)", "write(69)", "divide(70)", "require(208)", "component(2)", "choose(70)"]
    assert tinct.output(FAULTS, *calls) == ["3", "5"]


def test_checks_can_be_turned_off(tinct):
    assert tinct.fields(FAULTS, "write(70)", wanted=["x"], CHECKED=False)["x"].sum() == 1


def test_sides_that_are_not_taken(tinct, rng, n):
    source = """
        N = 1
        x = ti.field(ti.i32, shape=N)
        v = ti.Vector.field(2, ti.i32, shape=N)
        out = ti.Vector.field(7, ti.i32, shape=N)
        calls = ti.field(ti.i32, shape=N)

        @ti.func
        def counted(i):
            calls[i] += 1
            return True

        @ti.kernel
        def run():
            for i in x:
                v[i] = [x[i], i]
            for i in x:
                ahead = x[i + 1]
                out[i] = [
                    ti.select(i > 0, x[i - 1], x[0]),
                    ti.select(i == N - 1, -1, 2 * ahead + 1),
                    ti.select(i > 1, v[i - 2], 0).sum(),
                    ti.select(False, x[N + i], 4),
                    x[i - 1] if i > 0 else 0,
                    i + 1 < N and x[i + 1] > 4,
                    x[i] == 0 or 8 // x[i] > 1,
                ]
                a = i % 2 == 0 and counted(i)
                b = i % 3 == 0 or counted(i)
                c = counted(i) if i % 5 == 0 else False
                d = 4 < i < counted(i)
    """
    x, i = rng.integers(0, 9, n, np.int32), np.arange(n)
    before, after = np.roll(x, 1) * (i > 0), np.roll(x, -1) * (i < n - 1)
    out = [
        x[np.maximum(i - 1, 0)],
        np.where(i < n - 1, 2 * after + 1, -1),
        np.roll(x + i, 2) * (i > 1),
        4 + 0 * i,
        before,
        after > 4,
        x < 5,
    ]
    calls = np.sum([i % 2 == 0, i % 3 != 0, i % 5 == 0, i > 4], axis=0)
    tinct.check(source, "run", given={"x": x}, expect={"out": np.stack(out, 1), "calls": calls}, N=n)


BRANCHING_SIDES = """
    N, EDGE = 1, 0
    x, y = ti.field(ti.f32, shape=N, needs_grad=True), ti.field(ti.f32, shape=N, needs_grad=True)
    out = ti.Vector.field(6, ti.f32, shape=N)

    @ti.func
    def folded(v):
        result = v
        if v < 4:
            result = 3 * v
        return result

    @ti.func
    def halvings(v):
        count = 0
        while v != 1:  # endless for the zero that stands for a read out of range
            v = ti.ceil(v / 2)
            count += 1
        return count

    @ti.func
    def noted(v):
        if v > 4:
            y[0] = 1
        return v

    @ti.kernel
    def run():
        for i in x:
            left = x[i - 1]
            out[i] = [
                ti.select(i > EDGE, folded(x[i - 1]), -1),
                ti.select(i > 0, folded(folded(left)) + left, -1),
                ti.select(i == 0, -1, ti.select(i == N - 1, -2, folded(x[i + 1]))),
                ti.select(i > 0, x[i - 1] if x[i] > 4 else 0, -1),
                ti.select(i > 0, x[i - 1] < 4 and x[i - 1] != 2, -1),
                ti.select(i > 0, halvings(folded(x[i - 1])), -1),
            ]

    @ti.kernel
    def smooth():
        for i in x:
            y[i] = ti.select(i > 0, folded(x[i - 1]), 0)

    @ti.kernel
    def writes():
        for i in x:
            out[i].x = ti.select(i > 0, noted(x[i - 1]), 0)
"""


def test_sides_that_branch(tinct, rng, n):
    x, i = rng.integers(1, 9, n).astype(np.float32), np.arange(n)
    folded = np.where(x < 4, 3 * x, x)
    sides = [
        np.roll(folded, 1),
        np.roll(np.where(folded < 4, 3 * folded, folded) + x, 1),
        np.where(i == n - 1, -2, np.roll(folded, -1)),
        np.roll(x, 1) * (x > 4),
        np.roll((x < 4) & (x != 2), 1),
        np.roll(np.ceil(np.log2(folded)), 1),
    ]
    expect = {"out": np.where(i > 0, sides, -1).T, "x.grad": np.where(x < 4, 3, 1) * (i < n - 1)}
    given = {"x": x, "y.grad": np.ones(n, np.float32)}
    tinct.check(BRANCHING_SIDES, "run", "smooth.grad", given=given, expect=expect, N=n)


@pytest.mark.parametrize(("call", "edge", "line"), [("run", -1, 32), ("writes", 0, 48)])
def test_a_side_that_is_chosen_or_writes_still_faults(tinct, call, edge, line):
    message = tinct.error(BRANCHING_SIDES, call, options=["-D", f"EDGE={edge}"])
    assert f"module.py:{line}: index (-1) is out of range" in message


def test_a_select_that_is_never_used_does_not_fault(tinct):
    source = """
        x = ti.field(ti.i32, 5)
        @ti.kernel
        def run():
            for i in x:
                unused = ti.select(i > 0, x[i - 1], 0)
                x[i] = 7
    """
    tinct.check(source, "run", expect={"x": [7] * 5})


def test_components_that_are_not_chosen(tinct, rng):
    v, k = rng.integers(1, 9, (67, 20), np.int32), rng.integers(-10, 30, 67, np.int32)
    chosen = np.where((k >= 0) & (k < 20), v[np.arange(67), k % 20], 0)
    expect = {
        "ti.select(0 <= k < 20, v[k], 0)": chosen,
        "ti.select(0 <= k < 20, v_[i][k], 0)": chosen,
        "ti.select(0 <= k < 3, v.xyz[k], 0)": chosen * (k < 3),
    }
    tinct.check_expressions({"v": v, "k": k}, expect)


def test_floating_point_is_ieee(tinct):
    x = np.resize(np.array([np.nan, np.inf, -0.0, 1e-40, 3, 1e8], np.float32), 256)
    byte, wide = np.arange(256).astype(np.uint8), np.arange(256) / 7
    expect = {
        "x != x": np.isnan(x),
        "x - x": x - x,
        "x * 0": x * 0,
        "1 / (x + 0.0)": 1 / (x + 0),
        "x * 0.5": x / 2,
        "(x + 1) - x": (x + 1) - x,
        "ti.f32(byte) / 255.0": byte.astype(np.float32) / 255,
        "wide * 0.1": wide * 0.1,
        "ti.math.clamp(wide, 0.1, 3.3)": np.clip(wide, 0.1, 3.3),
    }
    tinct.check_expressions({"x": x, "byte": byte, "wide": wide}, expect)


def test_shared_products_are_atomic(tinct):
    source = """
        cells = ti.field(ti.u32, shape=3)

        @ti.kernel
        def run():
            cells.fill(1)
            shared = ti.u32(1)
            for i in range(30000):
                cells[i % 2] *= ti.u32(3)
                shared *= ti.u32(5)
            cells[2] = shared
    """
    tinct.check(source, "run", expect={"cells": [pow(3, 15000, 2**32)] * 2 + [pow(5, 30000, 2**32)]})


def test_a_shared_integer_can_be_scaled_by_a_float(tinct):
    source = """
        cells = ti.field(ti.i32, shape=4)

        @ti.kernel
        def run(n: int):
            whole = 1 << 24
            few = ti.Vector([3, 3])
            many = ti.Vector([5] * 20)
            for i in range(3000):
                whole *= 0.5 if i % 150 == 0 else 1.0
                few[i % 2] *= 2.0 if i < 9 else 1.0
                many[n] *= 2.0 if i < 4 else 1.0
                many[0] *= 2.0 if i < 2 else 1.0
            cells[0], cells[1], cells[2], cells[3] = whole, few.x - few.y, many[n], many[0]
    """
    tinct.check(source, "run(7)", expect={"cells": [16, 96 - 48, 80, 20]})


def test_loops_past_two_to_the_31(tinct):
    if tinct.backend != "cpu":
        pytest.skip("two thousand million iterations take too long here")
    source = """
        reached = ti.field(ti.i32, shape=40000)

        @ti.kernel
        def sweep(rows: ti.i32, columns: ti.i32):
            for r, c in ti.ndrange(rows, columns):
                if c == columns - 1:
                    reached[r] = 1
    """
    tinct.check(source, "sweep(40000, 53700)", expect={"reached": [1] * 40000})


def test_fields_past_two_to_the_31(tinct):
    source = """
        x = ti.field(ti.u8, shape=(40000, 53700))

        @ti.kernel
        def corner(i: ti.i32, j: ti.i32) -> ti.i32:
            for k in range(70):
                x[i, j - k] = ti.u8(k)
            return x[39999, 53690]
    """
    assert tinct.output(source, "corner(39999, 53699)") == ["9"]


def test_an_axis_too_long_names_default_ip(tinct):
    source = """
        x = ti.field(ti.u8, shape=2**31 + 5)

        @ti.kernel
        def run():
            for i in x:
                x[i] = ti.u8(1)
    """
    assert "default_ip" in tinct.error(source, "run")
