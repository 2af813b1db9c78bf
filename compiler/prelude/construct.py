"""Constructors of vectors and matrices."""

import tinct as ti


def _filled(value: int, dt: type, n: int, m: int | None) -> ti.Matrix:
    return ti.Vector([value] * n, dt) if m is None else ti.Matrix([[value] * m] * n, dt)


def zero(dt: type, n: int, m: int | None = None) -> ti.Matrix:
    return _filled(0, dt, n, m)


def one(dt: type, n: int, m: int | None = None) -> ti.Matrix:
    return _filled(1, dt, n, m)


def unit(n: int, i: int, dt: type | None = None) -> ti.Vector:
    if isinstance(i, int) and not 0 <= i < n:
        raise IndexError(f"a vector of length {n} has no axis {i}")
    return ti.Vector([i == j for j in range(n)], int if dt is None else dt)


def diag(dim: int, val: float) -> ti.Matrix:
    return ti.Matrix([[val if i == j else 0 for j in range(dim)] for i in range(dim)], ti._dtype(val))


def identity(dt: type, n: int) -> ti.Matrix:
    return ti.Matrix([[int(i == j) for j in range(n)] for i in range(n)], dt)


def rows(rows: list[ti.Vector]) -> ti.Matrix:
    shapes = [ti._shape(row) for row in rows]
    if not shapes or any([len(shape) != 1 or shape != shapes[0] for shape in shapes]):
        raise TypeError(f"rows and columns must be vectors or lists of one length, but their shapes are {shapes}")
    return ti.Matrix([[row[j] for j in range(shapes[0][0])] for row in rows])


def cols(cols: list[ti.Vector]) -> ti.Matrix:
    return rows(cols).transpose()


def rotation2d(alpha: float) -> ti.Matrix:
    return ti.math.rotation2d(alpha)
