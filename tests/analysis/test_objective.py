import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import lognorm

import noiseless as nl

METHODS = ["BFGS", "CG", "L-BFGS-B", "Newton-CG", "SLSQP", "TNC", "trust-constr"]


def bowls(dim, bottoms):
    x = nl.Box([(0, 1)] * dim).sobol(16 * dim)
    y = np.sum((x[:, :, None] - np.ravel(bottoms)) ** 2, axis=1)
    return nl.fit(x, y if np.ndim(bottoms) else y[:, 0], kernel=nl.kernels.Gaussian(2.0))


@pytest.mark.parametrize("method", METHODS)
def test_a_surrogate_of_several_inputs_drops_in(method):
    s = bowls(2, 0.3)
    found = minimize(s, [0.6, 0.5], jac=s.gradient, method=method)
    np.testing.assert_allclose(found.x, 0.3, atol=1e-3)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(("bottoms", "output"), [(0.3, None), ([0.3], None), ([0.8, 0.3], "y2")])
def test_an_objective_drops_in_whatever_the_shapes(dim, bottoms, output):
    f = bowls(dim, bottoms).objective(output)
    for method in METHODS:
        found = minimize(f, np.full(dim, 0.6), jac=f.gradient, method=method)
        assert found.x.shape == (dim,)
        np.testing.assert_allclose(found.x, 0.3, atol=1e-3)


def test_the_output_and_the_point_must_be_single():
    s = bowls(1, [0.8, 0.3])
    for output in (None, "lift", 2):
        with pytest.raises(nl.InputError, match="output must name one of y1, y2"):
            s.objective(output)
    with pytest.raises(nl.InputError, match="x must be one point"):
        s.objective(0)([0.1, 0.2])


def test_an_objective_s_bounds_are_the_domain_s_where_it_has_any():
    x = nl.Box([(0, 1)] * 2).sobol(16)
    for domain, first in (None, (x[:, 0].min(), x[:, 0].max())), ([(0, 1), lognorm(1)], (0, 1)):
        f = nl.fit(x, x.sum(axis=1), domain=domain, effort="low").objective()
        least = minimize(f, [0.5, 0.5], jac=f.gradient, bounds=f.bounds).x
        assert f.bounds[0] == first and least == pytest.approx([first[0], x[:, 1].min()])
