"""Methods of vectors and matrices."""

import tinct as ti


def _require(holds: bool, method: str, wanted: str, *operands: ti.Matrix) -> None:
    if not holds:
        shapes = " and ".join([str(ti._shape(operand)) for operand in operands])
        raise TypeError(f"{method} needs {wanted}, but got the shape {shapes}")


def _side(m: ti.Matrix, method: str, most: int = 0) -> int:
    _require(m.ndim == 2 and m.n == m.m, method, "a square matrix", m)
    _require(not most or m.n <= most, method, f"a matrix of at most {most} by {most}", m)
    return m.n


def _without(indices: list[int], dropped: int) -> list[int]:
    return [index for index in indices if index != dropped]


def _minor(m: ti.Matrix, rows: list[int], columns: list[int]) -> float:
    """The determinant of some rows and columns, expanded along the first of those columns."""
    if len(rows) == 1:
        return m[rows[0], columns[0]]
    terms = [m[row, columns[0]] * _minor(m, _without(rows, row), columns[1:]) for row in rows]
    total = terms[0]
    for k in range(1, len(terms)):
        total = total - terms[k] if k % 2 else total + terms[k]
    return total


def _cofactor(m: ti.Matrix, row: int, column: int) -> float:
    indices = list(range(m.n))
    minor = _minor(m, _without(indices, row), _without(indices, column))
    return -minor if (row + column) % 2 else minor


def _plus(x: float, eps: float) -> float:
    """x + eps. The compiler may not drop a zero, since adding it changes -0.0."""
    return x if isinstance(eps, int) and eps == 0 else x + eps


def transpose(m: ti.Matrix) -> ti.Matrix:
    _require(m.ndim == 2, "transpose", "a matrix (for vectors, see outer_product)", m)
    return ti.Matrix([[m[i, j] for i in range(m.n)] for j in range(m.m)], ti._dtype(m))


def trace(m: ti.Matrix) -> float:
    return ti.Vector([m[i, i] for i in range(_side(m, "trace"))], ti._dtype(m)).sum()


def determinant(m: ti.Matrix) -> float:
    indices = list(range(_side(m, "determinant", 4)))
    return _minor(m, indices, indices)


def inverse(m: ti.Matrix) -> ti.Matrix:
    n = _side(m, "inverse", 4)
    if n == 1:
        return 1.0 / m
    return (1.0 / determinant(m)) * ti.Matrix([[_cofactor(m, j, i) for j in range(n)] for i in range(n)])


def dot(a: ti.Vector, other: ti.Vector) -> float:
    _require(a.ndim == 1 and ti._shape(other) == (a.n,), "dot", "two vectors of one length", a, other)
    return (a * other).sum()


def cross(a: ti.Vector, other: ti.Vector) -> ti.Vector:
    fits = a.ndim == 1 and a.n in (2, 3) and ti._shape(other) == (a.n,)
    _require(fits, "cross", "two vectors of length 2, or two of length 3", a, other)
    if a.n == 2:
        return a[0] * other[1] - a[1] * other[0]
    return ti.Vector([a[i] * other[j] - a[j] * other[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def outer_product(a: ti.Vector, other: ti.Vector) -> ti.Matrix:
    _require(a.ndim == 1 and len(ti._shape(other)) == 1, "outer_product", "two vectors", a, other)
    return ti.Matrix([[a[i] * other[j] for j in range(ti._shape(other)[0])] for i in range(a.n)])


def norm_sqr(m: ti.Matrix) -> float:
    return (m * m).sum()


def norm(m: ti.Matrix, eps: float = 0) -> float:
    return ti.sqrt(_plus(norm_sqr(m), eps))


def norm_inv(m: ti.Matrix, eps: float = 0) -> float:
    return 1.0 / norm(m, eps)


def normalized(v: ti.Vector, eps: float = 0) -> ti.Vector:
    _require(v.ndim == 1, "normalized", "a vector", v)
    return (1.0 / _plus(norm(v), eps)) * v
