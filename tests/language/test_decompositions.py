"""svd, polar_decompose, sym_eig, eig and solve, on ordinary and degenerate matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

each_type = pytest.mark.parametrize("dtype", [np.float32, np.float64])
each_side = pytest.mark.parametrize("side", [2, 3])


def transposed(m):
    return m.transpose(0, 2, 1)


def matrices(rng, side, dtype, symmetric=False):
    """Random ones, then singular ones, repeated values, reflections and extreme scales."""
    cases = list(rng.normal(size=(60, side, side)))
    for values in [
        (1, 1, 1),
        (2, 1, 1),
        (1, 1, -1),
        (-1, 1, 1),
        (1, 0, 0),
        (1, 1, 0),
        (0, 0, 0),
        (1, 1e-4, 1e-7),
        (1, 1 + 1e-6, 1 - 1e-6),
    ]:
        left, right = (np.linalg.qr(rng.normal(size=(side, side)))[0] for _ in range(2))
        middle = np.diag(values[:side])
        cases += [middle, middle[::-1], left @ middle @ left.T, left @ middle @ right]
    cases += [np.ones((side, side)), np.eye(side, k=1), np.eye(side, k=-1) + np.eye(side)]
    cases += [cases[0] * np.finfo(dtype).max ** 0.8, cases[1] * np.finfo(dtype).tiny ** 0.8]
    cases = np.array(cases).astype(dtype)
    return (cases + transposed(cases)) / 2 if symmetric else cases


def decompose(tinct, function, A, *shapes):
    """A and the factors in f64, the size of each A, and the error to allow."""
    calls = {
        f"ti.{function}(A, ti.f{8 * A.itemsize})[{k}]": np.zeros((len(A), *shape)) for k, shape in enumerate(shapes)
    }
    size = np.abs(A).max(axis=(1, 2), keepdims=True).astype(float)
    return list(tinct.evaluate({"A": A}, calls).values()), np.where(size, size, 1), 16 * np.finfo(A.dtype).eps


def assert_orthogonal(m, error):
    assert_allclose(transposed(m) @ m - np.eye(m.shape[1]), 0, atol=error)


@each_type
@each_side
def test_svd(tinct, rng, side, dtype):
    A = matrices(rng, side, dtype)
    (U, S, V), size, error = decompose(tinct, "svd", A, *[(side, side)] * 3)
    assert_orthogonal(U, error)
    assert_orthogonal(V, error)
    assert_allclose(U @ (S / size) @ transposed(V), A / size, atol=error)
    values = np.linalg.svd(A / size, compute_uv=False)
    if side == 3:
        values[:, 2] *= np.sign(np.linalg.det(A / size))
        assert_allclose(np.linalg.det(U), 1, atol=error)
    assert_allclose(np.linalg.det(V), 1, atol=error)
    assert_allclose(S / size, values[:, None] * np.eye(side), atol=error)


@each_type
@each_side
def test_polar_decompose(tinct, rng, side, dtype):
    A = matrices(rng, side, dtype)
    (R, S), size, error = decompose(tinct, "polar_decompose", A, *[(side, side)] * 2)
    S /= size
    assert_orthogonal(R, error)
    assert_allclose(S, transposed(S), atol=error)
    assert_allclose(R @ S, A / size, atol=error)
    if side == 3:
        assert_allclose(np.linalg.det(R), 1, atol=error)
    assert (np.linalg.eigvalsh(S)[:, side - 2] > -error).all()


@each_type
@each_side
def test_sym_eig(tinct, rng, side, dtype):
    A = matrices(rng, side, dtype, symmetric=True)
    (values, V), size, error = decompose(tinct, "sym_eig", A, (side,), (side, side))
    values /= size[:, 0]
    assert_orthogonal(V, error)
    assert_allclose(A / size @ V, V * values[:, None], atol=error)
    assert_allclose(values, np.linalg.eigvalsh(A / size)[:, :: 1 if side == 3 else -1], atol=error)


@each_type
def test_eig(tinct, rng, dtype):
    A = matrices(rng, 2, dtype)
    (values, V), size, error = decompose(tinct, "eig", A, (2, 2), (4, 2))
    values, V = values / size @ [1, 1j], V[:, 0::2] + 1j * V[:, 1::2]
    assert_allclose(np.linalg.norm(V, axis=1), 1, atol=error)
    assert_allclose(A / size @ V, V * values[:, None], atol=error)
    assert_allclose(values.prod(1), np.linalg.det(A / size), atol=error)
    assert (values[:, 0].real >= values[:, 1].real).all() and (values[:, 0].imag >= 0).all()


@each_type
@each_side
def test_solve_pivots(tinct, rng, side, dtype):
    A = np.array(
        [rng.permutation(rng.uniform(-1, 1, (side, side)).round() + 4 * np.eye(side)) for _ in range(67)], dtype
    )
    b = rng.normal(size=(67, side)).astype(dtype)
    expect = {f"ti.solve(A, b, ti.f{8 * A.itemsize})": np.linalg.solve(A, b[:, :, None])[:, :, 0]}
    tinct.check_expressions({"A": A, "b": b}, expect, 8 * np.finfo(dtype).eps)


def test_solve_refuses_a_singular_matrix(tinct):
    source = """
        @ti.kernel
        def run(x: ti.f32) -> ti.f32:
            return ti.solve(ti.Matrix([[1, 2], [2, x]]), ti.Vector([1.0, 1.0])).x
    """
    assert "singular" in tinct.error(source, "run(4)")
