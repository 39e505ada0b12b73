"""Double-double factorisations, against python-flint's ball arithmetic."""

import flint
import numpy as np
import pytest

from noiseless.compute import linalg
from noiseless.compute.doubledouble import DoubleDouble, Precision


@pytest.fixture(autouse=True)
def many_bits(monkeypatch):
    monkeypatch.setattr(flint.ctx, "prec", 400)


def balls(array):
    return flint.arb_mat(array.hi.tolist()) + flint.arb_mat(array.lo.tolist())


def largest(matrix):
    return max(abs(float(entry)) for entry in matrix.entries())


def ill_conditioned(n, decades):
    q = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]
    root = DoubleDouble(q * np.logspace(0, -decades / 2, n))
    return root @ root.T


@pytest.mark.parametrize("n", [1, 7, 64, 65, 150])
def test_cholesky_is_backward_stable_far_beyond_float64(n):
    matrix = ill_conditioned(n, 24)
    lower = balls(linalg.cholesky(matrix.copy()))
    assert largest(lower * lower.transpose() - balls(matrix)) < 1e-30


@pytest.mark.parametrize("n", [3, 70])
def test_solves_and_inverses(n):
    matrix = ill_conditioned(n, 16)
    lower, true = linalg.cholesky(matrix.copy()), balls(matrix).inv()
    sides = DoubleDouble(np.random.default_rng(0).normal(size=(11, n)))
    solved = linalg.unwhiten(lower, linalg.whiten(lower, sides))
    assert largest(balls(solved) - balls(sides) * true) < 1e-13 * largest(true)
    expected = np.array(true.tolist(), float)
    assert np.allclose(
        np.tril(linalg.inverse(lower).hi), np.tril(expected), 0, 1e-13 * largest(true)
    )
    assert np.allclose(linalg.inverse_diagonal(lower).hi, expected.diagonal(), 1e-13, 0)
    assert linalg.log_determinant(lower) == pytest.approx(float(balls(matrix).det().log()), 1e-13)


def test_products_of_odd_shapes():
    rng = np.random.default_rng(0)
    a, b = DoubleDouble(rng.normal(size=(13, 37))) / 3, DoubleDouble(rng.normal(size=(37, 9))) / 7
    assert largest(balls(a @ b) - balls(a) * balls(b)) < 1e-30


@pytest.mark.parametrize("precision", Precision)
@pytest.mark.parametrize("corner", [1.0, np.nan])
def test_an_indefinite_matrix_has_no_factor(precision, corner):
    assert linalg.cholesky(precision.cast(np.array([[1.0, 2.0], [2.0, corner]]))) is None


@pytest.mark.parametrize("n", [1, 40, 650])
def test_float64_solves_and_inverses_in_any_layout(n):
    rng = np.random.default_rng(n)
    root, sides = rng.normal(size=(n, 2 * n)), rng.normal(size=(n, 6))
    true, lower = np.linalg.inv(root @ root.T), linalg.cholesky(root @ root.T)
    assert np.allclose(np.tril(linalg.inverse(lower)), np.tril(true), 0, 1e-12 * true.max())
    for factor in (lower, np.asfortranarray(lower), np.pad(lower, 3)[3:-3, 3:-3]):
        solved = linalg.unwhiten(factor, linalg.whiten(factor, sides.T[::2]))
        assert np.allclose(solved, sides.T[::2] @ true, 0, 1e-11 * true.max())
    assert linalg.whiten(lower, np.empty((0, n))).shape == (0, n)
