"""The derivatives of operations and of decompositions."""

import numpy as np
import pytest
import tinct as ti
from support import check, field, slopes

FORMULAS = [
    lambda m, a, b: a * b - a / b + (-a) ** 3,
    lambda m, a, b: m.sin(a) * m.cos(b) + m.tan(a) * m.tanh(b),
    lambda m, a, b: m.exp(a) * m.log(b) + m.sqrt(b) * abs(a - 0.5),
    lambda m, a, b: m.asin(a) * m.acos(a * b / 2) + m.atan2(a, b),
    lambda m, a, b: a**b + 2.0**a + b**0.3,
    lambda m, a, b: m.min(a, b / 2) * m.max(a, b / 3),
    lambda m, a, b: b % a + m.floor(3 * a) * b,
]


class NumPy:
    asin, acos, atan2, min, max = np.arcsin, np.arccos, np.arctan2, np.minimum, np.maximum
    sin, cos, tan, tanh, exp, log, sqrt, floor = np.sin, np.cos, np.tan, np.tanh, np.exp, np.log, np.sqrt, np.floor


@pytest.mark.parametrize("formula", FORMULAS)
def test_formula(formula, rng):
    x, loss = field((2, 19), values=[rng.uniform(0.1, 0.9, 19), rng.uniform(1, 2, 19)]), field()

    @ti.kernel
    def run():
        for i in range(19):
            loss[None] += formula(ti, x[0, i], x[1, i])

    check(run, x, loss, lambda x: formula(NumPy, *x).sum(), 1e-6)


def test_what_is_not_chosen_gives_no_nan():
    x, loss = field(3, values=[-1, 0, 4]), field()

    @ti.kernel
    def run():
        for i in x:
            root = ti.sqrt(x[i])
            loss[None] += ti.select(x[i] > 0, x[i] * root, 0.0)
            inverse = 1 / x[i]
            if x[i] > 0:
                loss[None] += inverse * x[i] ** 2

    check(run, x, loss, np.array([0, 0, 4.0]))


def test_mixed_widths():
    x, loss = field(5, ti.f32, np.arange(5)), field()

    @ti.kernel
    def run():
        for i in x:
            loss[None] += ti.f64(x[i]) ** 2 + ti.f64(ti.f16(x[i])) + int(x[i] + 0.5)

    check(run, x, loss, 2.0 * np.arange(5) + 1, 1e-3)


def test_frexp():
    x, loss = field(4, values=[0.3, -5, 1e-3, 96]), field()

    @ti.kernel
    def run():
        for i in x:
            fraction, _ = ti.frexp(x[i])
            loss[None] += fraction

    check(run, x, loss, 0.5 ** np.frexp(x.to_numpy())[1])


def matrices(rng, side):
    """Among them the identity and a rotation, whose values all repeat."""
    rotation = np.linalg.qr(rng.normal(size=(side, side)))[0]
    rotation *= [np.linalg.det(rotation)] + [1] * (side - 1)
    general = [np.eye(side) * 2 + rng.uniform(-0.7, 0.7, (side, side)) for _ in range(3)]
    return np.array([*general, np.eye(side), 30 * rotation])


def check_matrices(side, rng, function, model, tolerance=2e-6):
    start, weights = matrices(rng, side), rng.normal(size=(side, side))
    x, loss, w = field(5, ti.types.matrix(side, side, float), start), field(), ti.Matrix(weights.tolist())

    @ti.kernel
    def run():
        for i in x:
            loss[None] += (function(x[i]) * w).sum()

    expected = [slopes(lambda A: (model(A) * weights).sum(), A, 1e-5) for A in start]
    check(run, x, loss, np.array(expected), tolerance)


@pytest.mark.parametrize("side", [2, 3])
def test_svd(side, rng):
    def logarithm(A):
        U, S, V = ti.svd(A)
        return (
            U
            @ ti.Matrix([[ti.log(S[i, i]) if i == j else 0 for j in range(side)] for i in range(side)])
            @ V.transpose()
        )

    def model(A):
        U, sigma, Vt = np.linalg.svd(A)
        return U * np.log(sigma) @ Vt

    check_matrices(side, rng, logarithm, model)


@pytest.mark.parametrize("side", [2, 3])
def test_polar_decompose(side, rng):
    def both(A):
        R, S = ti.polar_decompose(A)
        return R + S @ S / 50

    def model(A):
        U, _, Vt = np.linalg.svd(A)
        return U @ Vt + A.T @ A / 50

    check_matrices(side, rng, both, model)


@pytest.mark.parametrize("side", [2, 3])
def test_sym_eig(side, rng):
    def sine(A):
        values, V = ti.sym_eig(A / 10)
        return ti.Matrix.cols([ti.sin(values[j]) * V[:, j] for j in range(side)]) @ V.transpose()

    def model(A):
        values, V = np.linalg.eigh(A / 10, "U")
        return V * np.sin(values) @ V.T

    check_matrices(side, rng, sine, model)


@pytest.mark.parametrize("side", [2, 3])
def test_solve_and_inverse(side, rng):
    def function(A):
        return A.inverse() + ti.solve(A, A[0, :]).outer_product(A[:, 1]) / A.determinant()

    def model(A):
        return np.linalg.inv(A) + np.outer(np.linalg.solve(A, A[0]), A[:, 1]) / np.linalg.det(A)

    check_matrices(side, rng, function, model)


def test_eig():
    x, loss = field(2, ti.types.matrix(2, 2, float), [[[2, 1], [0.5, -1]], [[1, -2], [3, 0.5]]]), field()

    @ti.kernel
    def run():
        for i in x:
            values, _ = ti.eig(x[i])
            loss[None] += values[0, 0] ** 3 + values[1, 0] ** 3 + values[0, 1] ** 2

    def model(x):
        values = np.linalg.eigvals(x)
        return (values.real**3).sum() + (values.imag**2).sum() / 2

    check(run, x, loss, model, 1e-6)
