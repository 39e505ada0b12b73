"""Large calls take quicker ways, which must agree with the sums that small calls make in full."""

import numpy as np
import pytest
from designs import halton
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from noiseless.compute.doubledouble import Precision
from noiseless.compute.neighbours import nearest
from noiseless.data.observations import Observations
from noiseless.expansions.kernel import solve as dense
from noiseless.kernels import Gaussian, InverseQuadratic, Matern, Tensor, Warp, Warped, Weighted

KERNELS = {  # with their inputs and runs
    "one input": (InverseQuadratic(0.4), 1, 30),
    "radial": (Gaussian([0.7, 1.5]), 2, 80),
    "product": (Tensor([Weighted(Gaussian(4 + k), 0.5) for k in range(5)]), 5, 150),
    "sum": (Gaussian(9) + 1e-6 * Tensor([InverseQuadratic(3)] * 3), 3, 100),
    "rough": (Tensor([Matern(2.5, 9)] * 2), 2, 80),
    "no product": (InverseQuadratic(5), 3, 90),
}


def solved(name, level=0.0, bend=2.0):
    kernel, dim, n = KERNELS[name]
    u = halton(n, dim)
    x, y = 100 + u, level + np.exp(-u.mean(axis=1)) + np.sin(2 * u[:, 0] * u[:, -1])
    warped = Warped(kernel, tuple(Warp(100.0, 101.0, bend * (k % 3 - 1)) for k in range(dim)))
    data = Observations(x, y[:, None])
    return dense.solve(warped, data, np.zeros(n), Precision.DOUBLE_DOUBLE, True)


def in_small_calls(function, x):
    return np.concatenate([function(part) for part in np.array_split(x, len(x) // 500)])


def around(expansion, count):
    """The runs, and points among them and well beyond."""
    x = np.random.default_rng(0).uniform(99.9, 101.1, (count, expansion.centres.shape[1]))
    return np.vstack([expansion.centres, x])


@pytest.mark.parametrize("level", [0, 1e6])
@pytest.mark.parametrize("name", KERNELS)
def test_values_do_not_depend_on_the_size_of_the_call(name, level):
    expansion = solved(name, level).expansion
    x = around(expansion, 9000)
    assert np.allclose(expansion.values(x), in_small_calls(expansion.values, x), 1e-15, 2e-11)
    assert bool(expansion._resummed) == (name not in ("rough", "no product"))


def test_a_series_is_as_smooth_as_the_sum_it_stands_for():
    expansion, step = solved("product").expansion, np.array([1.5e-8, 0, 0, 0, 0])
    x = around(expansion, 9000)
    step = (x + step) - x
    slopes = (expansion.values(x + step) - expansion.values(x))[:, 0] / step[:, 0]
    assert np.allclose(slopes, expansion.gradient(x)[:, 0, 0], 1e-5, 1e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_variances_do_not_depend_on_the_size_of_the_call(name):
    solution = solved(name)
    expansion = solution.expansion
    x = around(expansion, 3000)
    (values, variance), full = expansion.moments(x), in_small_calls(expansion.variance, x)
    assert np.allclose(variance, full, 1e-2, 1e-28)
    assert np.median(np.abs(variance[200:] / full[200:] - 1)) < 1e-3
    std = solution.amplitude * np.sqrt(full[:, None])
    assert (np.abs(values - expansion.values(x)) < 1e-2 * std + 1e-14).all()


@given(st.integers(1, 70), st.integers(1, 300), st.integers(1, 7), st.integers(1, 10))
def test_neighbours_are_those_of_a_tree(rows, points, dim, count):
    rng, count = np.random.default_rng(rows), min(count, points)
    x, others = rng.normal(size=(rows, dim)), rng.normal(size=(points, dim))
    distances, indices = nearest(x, others, count)
    true = KDTree(others).query(x, range(1, count + 1))
    assert np.allclose(distances, true[0], 1e-14, 0)
    assert np.array_equal(indices, true[1])
