"""Decompositions of small matrices.

They rest on Jacobi rotations, which stay orthogonal for singular matrices and repeated eigenvalues. Choices are
selects, so that the lanes of a vector stay together.
"""

import tinct as ti

_PAIRS = ((0, 1), (0, 2), (1, 2))
_MOST_SWEEPS = 12  # convergence is quadratic, and takes about four


def _result_type(A: ti.Matrix, dt: type | None, name: str, sides: tuple[int, ...]) -> type:
    if ti._shape(A) not in [(side, side) for side in sides]:
        wanted = " or ".join([f"{side} by {side}" for side in sides])
        raise TypeError(f"{name} needs a {wanted} matrix, but got the shape {ti._shape(A)}")
    if dt is not None and not ti._is_float(dt):
        raise TypeError(f"{name} needs a floating-point type")
    return float if dt is None else dt


def _is_double(x: float) -> bool:
    return ti._bits(ti._dtype(x)) == 64


def _constant(x: ti.Matrix) -> ti.Matrix:
    return ti._with_derivative(x, 0)


def _normalised(A: ti.Matrix, dt: type) -> tuple[ti.Matrix, float]:
    """A matrix whose squares stay in range, and the power of two that multiplies it into A."""
    real, integer, digits, bias = (ti.f64, ti.i64, 52, 1023) if ti._bits(dt) == 64 else (ti.f32, ti.i32, 23, 127)
    A = A.cast(real)
    exponent = ti.min(ti.max(ti.bit_cast(ti.abs(_constant(A)).max(), integer) >> digits, 1), 2 * bias - 1)
    shrink = ti.bit_cast(ti.cast((2 * bias - exponent) << digits, integer), real)
    return A * shrink, ti.bit_cast(ti.cast(exponent << digits, integer), real)


def _negligible(x: float) -> float:
    """The square of a rounding error in a normalised matrix."""
    return 2.0**-104 if _is_double(x) else 2.0**-46


def _tiny(x: float) -> float:
    """Far less than that, but not subnormal."""
    return 2.0**-400 if _is_double(x) else 2.0**-100


def _columns(m: ti.Matrix) -> list[ti.Vector]:
    return [m[:, j] for j in range(m.m)]


def _diagonal(values: list[float], dt: type) -> ti.Matrix:
    return ti.Matrix([[value if i == j else 0 for j in range(len(values))] for i, value in enumerate(values)], dt)


def _jacobi(a: float, b: float, off: float) -> tuple[float, float, float]:
    """The cosine, sine and tangent of the least rotation that makes [[a, off], [off, b]] diagonal."""
    half = 0.5 * (b - a)
    reach = ti.sqrt(half * half + off * off + _tiny(off))
    t = off / (half + ti.select(half < 0, -reach, reach))
    c = ti.rsqrt(1.0 + t * t)
    return c, t * c, t


def _rotate(items: list[ti.Vector], p: int, q: int, c: float, s: float) -> None:
    items[p], items[q] = c * items[p] - s * items[q], s * items[p] + c * items[q]


def _swap_if(swap: bool, items: list[ti.Vector], p: int, q: int, turn: bool = False) -> None:
    """With `turn`, it negates one of the two, so that a rotation stays a rotation."""
    first = -items[q] if turn else items[q]
    items[p], items[q] = ti.select(swap, first, items[p]), ti.select(swap, items[p], items[q])


def _diagonalise2(S: ti.Matrix) -> tuple[list[float], list[ti.Vector]]:
    c, s, t = _jacobi(S[0, 0], S[1, 1], S[0, 1])
    return [S[0, 0] - t * S[0, 1], S[1, 1] + t * S[0, 1]], [ti.Vector([c, -s]), ti.Vector([s, c])]


# Derivatives. Those of the iterations would be slow, and wrong where values repeat, so each decomposition is computed
# from a constant and then given its derivative in closed form: as a carrier, which is linear in the matrix.


def _least_gap(x: float) -> float:
    """The root of a rounding error in a normalised matrix."""
    return 2.0**-26 if _is_double(x) else 2.0**-12


def _separated(values: list[float], step: int) -> list[float]:
    """Moves sorted values a little apart, the way that `step` says they go.

    Where two are equal their vectors have no derivative, though a function of the matrix has. This is how the
    difference of that function between them, over the gap, comes out as its limit.
    """
    if not ti._computes_derivatives():
        return values
    gap, (before, after) = step * _least_gap(values[0]), (ti.min, ti.max)[::step]
    return [before(values[0], values[1] - gap), values[1]] + [after(last, values[1] + gap) for last in values[2:]]


def _over(numerator: float, gap: float) -> float:
    size = ti.max(ti.abs(gap), 0.5 * _least_gap(gap))
    return numerator * (ti.select(gap < 0, -1, 1) / size)


def _skew(side: int, above: object) -> ti.Matrix:
    upper = {(i, j): above(i, j) for i, j in _PAIRS if j < side}
    return ti.Matrix([[upper.get((i, j), 0) - upper.get((j, i), 0) for j in range(side)] for i in range(side)])


def _twist(P: ti.Matrix, sigma: list[float]) -> ti.Matrix:
    """How fast U turns against V, where P is the change of the matrix between the two bases."""
    return _skew(P.n, lambda i, j: _over(P[i, j] - P[j, i], sigma[i] + sigma[j]))


def _derive_svd(A: ti.Matrix, U: ti.Matrix, sigma: list[float], V: ti.Matrix) -> tuple:
    sigma = _separated(sigma, -1)
    P = U.transpose() @ A @ V
    turn, twist = _skew(A.n, lambda i, j: _over(P[i, j] + P[j, i], sigma[j] - sigma[i])), _twist(P, sigma)
    sigma = [ti._with_derivative(value, P[i, i]) for i, value in enumerate(sigma)]
    return ti._with_derivative(U, U @ (0.5 * (turn + twist))), sigma, ti._with_derivative(V, V @ (0.5 * (turn - twist)))


def _derive_sym_eig(A: ti.Matrix, values: list[float], V: ti.Matrix) -> tuple[list[float], ti.Matrix]:
    values = _separated(values, -1 if A.n == 2 else 1)
    P = V.transpose() @ ti.Matrix([[A[min(i, j), max(i, j)] for j in range(A.n)] for i in range(A.n)]) @ V
    turn = _skew(A.n, lambda i, j: _over(P[i, j], values[j] - values[i]))
    return [ti._with_derivative(value, P[i, i]) for i, value in enumerate(values)], ti._with_derivative(V, V @ turn)


# Singular values.


def _polar2(A: ti.Matrix) -> tuple[ti.Matrix, ti.Matrix]:
    """The orthogonal factor is A plus or minus its cofactors, scaled to unit columns."""
    mirror = ti.select(A.determinant() < 0, -1, 1)
    x, y = A[0, 0] + mirror * A[1, 1], A[1, 0] - mirror * A[0, 1]
    x = ti.select((x == 0) & (y == 0), 1.0, x)
    c, s = ti.Vector([x, y]).normalized().to_list()
    R = ti.Matrix([[c, -mirror * s], [s, mirror * c]])
    S = R.transpose() @ A
    return R, ti.Matrix([[S[0, 0], S[0, 1]], [S[0, 1], S[1, 1]]])


def _svd2(A: ti.Matrix) -> tuple[ti.Matrix, list[float], ti.Matrix]:
    R, S = _polar2(A)
    sigma, right = _diagonalise2(S)
    swap = sigma[0] < sigma[1]
    _swap_if(swap, sigma, 0, 1)
    _swap_if(swap, right, 0, 1, turn=True)
    V = ti.Matrix.cols(right)
    return R @ V, sigma, V


def _sweep_columns(B: ti.Matrix, V: ti.Matrix) -> tuple[ti.Matrix, ti.Matrix, bool]:
    """Makes each pair of B's columns orthogonal in turn, and says whether any pair still is not."""
    b, v = _columns(B), _columns(V)
    for p, q in _PAIRS:
        c, s, _ = _jacobi(b[p].norm_sqr(), b[q].norm_sqr(), b[p].dot(b[q]))
        _rotate(b, p, q, c, s)
        _rotate(v, p, q, c, s)
    sizes = [column.norm_sqr() for column in b]
    error = _negligible(B) * (sizes[0] + sizes[1] + sizes[2])
    skewed = [b[p].dot(b[q]) ** 2 > error * ti.max(sizes[p], sizes[q]) for p, q in _PAIRS[:2]]
    return ti.Matrix.cols(b), ti.Matrix.cols(v), skewed[0] | skewed[1]


@ti.func
def _converge(sweep: ti.template(), start: ti.template()):
    M, V = start, ti.Matrix.identity(ti._dtype(start), 3)
    sweeps, unfinished = 0, True
    while unfinished and sweeps < _MOST_SWEEPS:
        M, V, unfinished = sweep(M, V)
        sweeps += 1
    return M, V


def _triangulate(B: ti.Matrix) -> tuple[ti.Matrix, list[float]]:
    """The rotation and the diagonal of a QR decomposition, by Givens rotations."""
    rows, left = _columns(B.transpose()), _columns(ti.Matrix.identity(ti._dtype(B), 3))
    for p, q in _PAIRS:
        pivot = ti.Vector([rows[p][p], -rows[q][p]])
        c, s = ti.select(pivot.norm_sqr() < _tiny(B), ti.Vector([1, 0]), pivot).normalized().to_list()
        _rotate(rows, p, q, c, s)
        _rotate(left, p, q, c, s)
    return ti.Matrix.cols(left), [rows[i][i] for i in range(3)]


def _svd3(A: ti.Matrix) -> tuple[ti.Matrix, list[float], ti.Matrix]:
    """One-sided Jacobi, which never forms A^T A and so keeps the small values."""
    B, V = _converge(_sweep_columns, A)
    b, v = _columns(B), _columns(V)
    sizes = [column.norm_sqr() for column in b]
    for p, q in _PAIRS:
        swap = sizes[p] < sizes[q]
        _swap_if(swap, sizes, p, q)
        _swap_if(swap, b, p, q, turn=True)
        _swap_if(swap, v, p, q, turn=True)
    U, sigma = _triangulate(ti.Matrix.cols(b))
    return U, sigma, ti.Matrix.cols(v)


def svd(A: ti.Matrix, dt: type | None = None) -> tuple[ti.Matrix, ti.Matrix, ti.Matrix]:
    """U, S and V with A = U S V^T, the largest value first. V is a rotation.

    A negative determinant goes to U if A is 2 by 2, and to the last value if it is 3 by 3.
    """
    dt = _result_type(A, dt, "svd", (2, 3))
    A, scale = _normalised(A, dt)
    U, sigma, V = (_svd2 if A.n == 2 else _svd3)(_constant(A))
    if ti._is_deriving():
        U, sigma, V = _derive_svd(A, U, sigma, V)
    return U.cast(dt), _diagonal([value * scale for value in sigma], dt), V.cast(dt)


def polar_decompose(A: ti.Matrix, dt: type | None = None) -> tuple[ti.Matrix, ti.Matrix]:
    """An orthogonal R and a symmetric S with A = R S. The determinant's sign goes where svd puts it."""
    dt = _result_type(A, dt, "polar_decompose", (2, 3))
    A, scale = _normalised(A, dt)
    if A.n == 2:
        R, S = _polar2(A)
    else:
        U, sigma, V = _svd3(_constant(A))
        R = U @ V.transpose()
        S = ti.Matrix.cols([sigma[j] * V[:, j] for j in range(3)]) @ V.transpose()
        if ti._is_deriving():
            R = ti._with_derivative(R, U @ _twist(U.transpose() @ A @ V, sigma) @ V.transpose())
            S = ti._with_derivative(S, R.transpose() @ A)
    return R.cast(dt), (S * scale).cast(dt)


# Eigenvalues.


def _sweep_symmetric(S: ti.Matrix, V: ti.Matrix) -> tuple[ti.Matrix, ti.Matrix, bool]:
    """Clears each element off the diagonal in turn, and says whether any is left."""
    diagonal, v = [S[i, i] for i in range(3)], _columns(V)
    off = [S[1, 2], S[0, 2], S[0, 1]]  # each by the index that it lacks
    for p, q in _PAIRS:
        r = 3 - p - q
        c, s, t = _jacobi(diagonal[p], diagonal[q], off[r])
        diagonal[p], diagonal[q], off[r] = diagonal[p] - t * off[r], diagonal[q] + t * off[r], 0
        _rotate(off, q, p, c, s)
        _rotate(v, p, q, c, s)
    S = ti.Matrix([[diagonal[i] if i == j else off[3 - i - j] for j in range(3)] for i in range(3)])
    return S, ti.Matrix.cols(v), off[1] * off[1] + off[2] * off[2] > _negligible(S) / 16


def sym_eig(A: ti.Matrix, dt: type | None = None) -> tuple[ti.Vector, ti.Matrix]:
    """The eigenvalues of a symmetric matrix, and its unit eigenvectors as columns. It reads the upper triangle.

    The values fall if A is 2 by 2, and rise if it is 3 by 3.
    """
    dt = _result_type(A, dt, "sym_eig", (2, 3))
    A, scale = _normalised(A, dt)
    if A.n == 2:
        values, v = _diagonalise2(_constant(A))
        swap = values[0] <= values[1]
        _swap_if(swap, values, 0, 1)
        _swap_if(swap, v, 0, 1)
        v = [ti.select(v[0][0] < 0, -v[0], v[0]), ti.select(v[1][0] > 0, -v[1], v[1])]
    else:
        S, V = _converge(_sweep_symmetric, _constant(A))
        values, v = [S[i, i] for i in range(3)], _columns(V)
        for p, q in _PAIRS:
            swap = values[p] > values[q]
            _swap_if(swap, values, p, q)
            _swap_if(swap, v, p, q)
    V = ti.Matrix.cols(v)
    if ti._is_deriving():
        values, V = _derive_sym_eig(A, values, V)
    return (ti.Vector(values) * scale).cast(dt), V.cast(dt)


def _eigenvector(A: ti.Matrix, real: float, imaginary: float, fallback: list[int]) -> ti.Vector:
    """For the eigenvalue that lies so far from their mean: the longer column of A less the other one."""
    half = 0.5 * (A[0, 0] - A[1, 1])
    first = ti.Vector([real + half, imaginary, A[1, 0], 0])
    second = ti.Vector([A[0, 1], 0, real - half, imaginary])
    second = ti.select(first.dot(second) < 0, -second, second)
    longer = ti.select((imaginary != 0) | (first.norm_sqr() >= second.norm_sqr()), first, second)
    return ti.select(longer.norm_sqr() < _tiny(A), ti.Vector(fallback), longer).normalized()


def eig(A: ti.Matrix, dt: type | None = None) -> tuple[ti.Matrix, ti.Matrix]:
    """A row (real, imaginary) for each eigenvalue of a 2 by 2 matrix, and a column of two such for each vector."""
    dt = _result_type(A, dt, "eig", (2,))
    A, scale = _normalised(A, dt)
    mean, half = 0.5 * A.trace(), 0.5 * (A[0, 0] - A[1, 1])
    gap = half * half + A[0, 1] * A[1, 0]
    root = ti.sqrt(ti.abs(gap))
    real, imaginary = ti.select(gap < 0, 0.0, root), ti.select(gap < 0, root, 0.0)
    values = ti.Matrix([[mean + real, imaginary], [mean - real, 0.0 - imaginary]]) * scale
    vectors = [_eigenvector(A, real, imaginary, [0, 0, 1, 0]), _eigenvector(A, -real, -imaginary, [1, 0, 0, 0])]
    return values.cast(dt), ti.Matrix.cols(vectors).cast(dt)


# Linear systems.


@ti.func
def _require_pivot(pivot: ti.template()):
    assert pivot != 0, "the matrix given to solve is singular"


def solve(A: ti.Matrix, b: ti.Vector, dt: type | None = None) -> ti.Vector:
    """The x with A x = b, by Gaussian elimination with partial pivoting."""
    dt = _result_type(A, dt, "solve", (2, 3))
    n = A.n
    if ti._shape(b) != (n,):
        raise TypeError(f"solve needs a vector of length {n}, but got the shape {ti._shape(b)}")
    rows = [ti.Vector([A[i, j] for j in range(n)] + [b[i]], dt) for i in range(n)]
    for i in range(n):
        for below in range(i + 1, n):
            _swap_if(ti.abs(rows[below][i]) > ti.abs(rows[i][i]), rows, i, below)
        _require_pivot(rows[i][i])
        for below in range(i + 1, n):
            rows[below] = rows[below] - rows[below][i] / rows[i][i] * rows[i]
    x = [row[n] for row in rows]
    for i in reversed(range(n)):
        x[i] = x[i] / rows[i][i]
        for above in range(i):
            x[above] = x[above] - rows[above][i] * x[i]
    return ti.Vector(x, dt)
