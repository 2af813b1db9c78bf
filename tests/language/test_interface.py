"""What crosses a kernel's boundary: ndarrays, and structs and tuples as arguments and results."""

import numpy as np


def test_ndarrays_of_scalars_and_vectors(tinct, rng, n):
    source = """
        N = 1
        weights = ti.ndarray(ti.i16, (N, 3))
        points = ti.ndarray(ti.math.ivec2, N)

        @ti.func
        def row_sum(a: ti.types.ndarray(), i):
            total = 0
            for j in range(a.shape[1]):
                total += a[i, j]
            return total

        @ti.kernel
        def scale(by: ti.types.ndarray(ti.i16, 2), to: ti.types.ndarray(ti.math.ivec2, 1)):
            for i in to:
                to[i] = to[i].yx * row_sum(by, i)
    """
    weights, points = rng.integers(-99, 99, (n, 3)), rng.integers(-99, 99, (n, 2))
    given = {"weights": weights, "points": points}
    expect = {"weights": weights, "points": points[:, ::-1] * weights.sum(1, keepdims=True)}
    tinct.check(source, "scale(weights, points)", given=given, expect=expect, N=n)


def test_one_kernel_takes_any_array_and_the_same_one_twice(tinct, n):
    source = """
        N = 1
        line, other = ti.ndarray(ti.i32, N), ti.ndarray(ti.f64, N)
        grid = ti.ndarray(ti.u8, (2, N))

        @ti.kernel
        def mix(a: ti.types.ndarray(), b: ti.types.ndarray()):
            for index in ti.grouped(a):
                a[index] = index.sum()
                b[index] = 1
                a[index] += 2 * b[index]
    """
    expect = {"line": np.arange(n) + 2, "other": np.ones(n), "grid": np.full((2, n), 3)}
    tinct.check(source, "mix(line, other)", "mix(grid, grid)", expect=expect, N=n)


def test_an_ndarray_is_checked(tinct):
    source = """
        line = ti.ndarray(ti.i32, 5)

        @ti.kernel
        def at(a: ti.types.ndarray(ti.i32, 1), i: int) -> int:
            return a[i]
    """
    assert "module.py:6: index (5) is out of range for a" in tinct.error(source, "at(line, 5)")
    assert "that the module names" in tinct.error(source, "at(ti.ndarray(ti.i32, 5), 0)")


def test_structs_and_tuples_go_in_and_come_out(tinct):
    source = """
        Inner = ti.types.struct(flag=ti.u8, turn=ti.math.mat2)
        Outer = ti.types.struct(small=ti.i16, wide=ti.f64, inner=Inner)

        @ti.kernel
        def change(given: Outer) -> Outer:
            total = given.wide
            for i in range(100):
                total += i
            return Outer(-given.small, total, Inner(given.inner.flag + 1, given.inner.turn.transpose()))

        @ti.kernel
        def several(n: ti.i64) -> (ti.u8, ti.i64, ti.math.ivec3, Inner):
            return 300, n << 33, ti.Vector([1.5, 2.5, n]), Inner(flag=n)
    """
    assert tinct.output(source, "change(Outer(7, 0.25, Inner(255, [[1, 2], [3, 4]])))", "several(3)") == [
        "{'small': -7, 'wide': 4950.25, 'inner': {'flag': 0, 'turn': [[1.0, 3.0], [2.0, 4.0]]}}",
        "(44, 25769803776, [1, 2, 3], {'flag': 3, 'turn': [[0.0, 0.0], [0.0, 0.0]]})",
    ]
