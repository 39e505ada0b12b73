"""The Brownian solver against the dense one in double-double."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import noiseless as nl
from noiseless.compute.doubledouble import Precision
from noiseless.data.observations import Observations
from noiseless.expansions.kernel import brownian as tridiagonal
from noiseless.expansions.kernel import solve as dense
from noiseless.kernels import Brownian


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 30), st.sampled_from([0, 1e-12, 1e-3, 10]), st.integers(0, 999))
def test_every_part_of_the_solution_agrees(n, ridge, seed):
    rng = np.random.default_rng(seed)
    x, y, new = 3 * rng.random((n, 1)), rng.standard_normal((n, 2)), 4 * rng.random((20, 1))
    shift = ridge * rng.uniform(0.5, 2, n)
    ours = tridiagonal.solve(Observations(x, y), shift)
    truth = dense.solve(Brownian(), Observations(x, y), shift, Precision.DOUBLE_DOUBLE)
    for name in ("residuals", "held_out", "held_out_variance", "amplitude"):
        assert_allclose(getattr(ours, name), getattr(truth, name), rtol=1e-8, atol=1e-12)
    for name in ("values", "gradient", "variance"):
        found, expected = (getattr(each.expansion, name)(new) for each in (ours, truth))
        assert_allclose(found, expected, rtol=1e-8, atol=1e-12)


def test_fit_uses_it_for_many_runs_and_saves_it(tmp_path):
    x, new = np.linspace(0, 1, 100_001), [0.123456, 0.7, 2]
    fit = nl.fit(x, np.sin(x), kernel=Brownian())
    assert "tridiagonal" in str(fit.report)
    assert_allclose(fit(new), np.sin([0.123456, 0.7, 1]), atol=1e-10)
    fit.save(tmp_path / "line.npz")
    assert_allclose(nl.load(tmp_path / "line.npz").std(new), fit.std(new))


def test_a_value_at_zero_cannot_be_interpolated():
    assert (
        tridiagonal.solve(Observations(np.array([[0.0], [1]]), np.ones((2, 1))), np.zeros(2))
        is None
    )
    assert nl.fit([0, 1], [1, 1], kernel=Brownian(), ridge=0.5)([0, 1]) == pytest.approx([0, 0.5])
