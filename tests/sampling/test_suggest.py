"""The next batch: does it help, and does it respect what is pending, failed and allowed?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from formless import Formless
from scipy.spatial.distance import cdist, pdist

import noiseless as nl
from noiseless.compute.doubledouble import Precision
from noiseless.data.observations import Observations
from noiseless.expansions.kernel import solve as dense
from noiseless.model.posterior import Posterior
from noiseless.region.failures import FailureRegion
from noiseless.sampling.cholesky import Factor
from noiseless.sampling.uncertainty import Uncertainty

SQUARE = nl.Box([(0, 1)] * 2)
KERNEL = nl.kernels.Matern(2.5, 0.4)


def smooth(x):
    return np.sin(5 * x[:, 0] * x[:, 1]) + x[:, 0]


@dataclass(frozen=True)
class Opaque(Formless):
    """A kind of model about which nothing is known but its values and deviations."""

    inner: Posterior

    def values(self, x):
        return self.inner.values(x)

    def std(self, x):
        return self.inner.std(x)


@pytest.fixture(scope="module", params=["kernel", "series", "opaque"])
def surrogate(request):
    x = SQUARE.sample(30, 1)
    if request.param == "series":
        s = nl.fit(x, x[:, 0] ** 3 + x[:, 0] * x[:, 1], domain=SQUARE, effort="low")
        assert "Legendre" in s.report.solver
        return s
    fitted = nl.fit(x, smooth(x), KERNEL, domain=SQUARE).fitted
    if request.param == "opaque":
        response = replace(fitted.response, parts=tuple(map(Opaque, fitted.response.parts)))
        fitted = replace(fitted, response=response)
    return nl.Surrogate(fitted)


def test_a_batch_leaves_less_variance_than_any_of_twenty_random_ones(surrogate):
    def variance_after(points):
        x, probes = np.vstack([surrogate.x, points]), SQUARE.sobol(512)
        cross = KERNEL(x, probes)
        return 1 - np.mean(np.sum(cross * np.linalg.solve(KERNEL(x), cross), axis=0))

    batch = surrogate.suggest(12)
    assert batch.shape == (12, 2)
    assert SQUARE.contains(batch).all()
    assert pdist(batch).min() > 0.03
    assert variance_after(batch) < min(variance_after(SQUARE.sample(12, k)) for k in range(2, 22))


def test_a_batch_keeps_clear_of_pending_points(surrogate):
    first = surrogate.suggest(4)
    assert np.array_equal(first, surrogate.suggest(4))
    assert cdist(first, surrogate.suggest(4, pending=first)).min() > 0.03


def test_a_batch_keeps_out_of_a_region_where_runs_failed():
    x = SQUARE.sobol(64)
    failed = x[:, 0] > 0.6
    told = nl.fit(x[~failed], smooth(x[~failed]), KERNEL, domain=SQUARE)
    knows = nl.fit(x, np.where(failed, np.nan, smooth(x)), KERNEL, domain=SQUARE)
    assert told.suggest(10)[:, 0].max() > 0.9
    assert told.suggest(10, failed=x[failed])[:, 0].max() < 0.65
    assert knows.suggest(10)[:, 0].max() < 0.65


def test_a_cluster_of_good_runs_does_not_speak_for_what_lies_past_a_failure():
    good = [0.5, 0.5] + 0.01 * np.random.default_rng(0).standard_normal((10, 2))
    failures = FailureRegion(good, np.array([[0.56, 0.5]]), SQUARE.kinds, SQUARE)
    past, before = 1 - failures.chance(np.array([[0.9, 0.5], [0.1, 0.5]]))
    assert past < 0.1
    assert before > 0.9


def test_points_gather_at_a_kink():
    x = np.linspace(0, 1, 30)
    batch = nl.fit(x, np.abs(x - 0.7), nl.kernels.Matern(2.5, 1.0)).suggest(3)
    assert np.abs(batch - 0.7).max() < 0.08


def test_without_a_domain_points_stay_in_the_region_of_the_runs():
    a, b = SQUARE.sobol(32).T
    frame = pd.DataFrame({"a": a, "g": 9.81, "twice": 2 * a, "b": b})
    s = nl.fit(frame, np.c_[np.sin(3 * a) + b, a * b], effort="low")
    batch = s.suggest(5, pending=frame[["b", "twice", "a"]][:2] / 2)
    assert not s.outside(batch).any()
    assert (batch[:, 1] == 9.81).all()
    np.testing.assert_allclose(batch[:, 2], 2 * batch[:, 0])


def test_a_model_with_nothing_to_learn_fills_the_gaps():
    s = nl.fit([0.0, 0.1, 1.0], [2.0, 2.0, 2.0])
    assert s.suggest(1, domain=[(0, 1)])[0, 0] == pytest.approx(0.55, abs=0.01)


def test_candidates_are_not_offered_twice():
    s, cloud = nl.fit([0.0, 1.0], [0.0, 1.0], KERNEL), nl.Cloud([0, 0.2, 0.4, 0.6, 1])
    assert sorted(s.suggest(2, pending=[0.4], domain=cloud)[:, 0]) == [0.2, 0.6]
    with pytest.raises(nl.InputError, match="only 2 points are left"):
        s.suggest(3, pending=[0.4], domain=cloud)


def test_the_posterior_agrees_with_the_solvers_variance():
    x, points = SQUARE.sobol(20), SQUARE.sample(30)
    data = Observations(x, np.abs(smooth(x) - 1)[:, None])
    fit = dense.solve(KERNEL, data, np.zeros(20), Precision.DOUBLE_DOUBLE, constant=True).expansion
    factor = Factor(fit.covariance(points))
    np.testing.assert_allclose(factor.variance, fit.variance(points), rtol=1e-6)
    for pivot in range(30):
        factor.add(pivot)
    np.testing.assert_allclose(np.sum(factor.features**2, axis=1), fit.variance(points), rtol=1e-6)


def test_a_gain_is_the_fall_in_the_weighted_variance():
    rng = np.random.default_rng(0)
    features, noise, weights = rng.normal(size=(9, 4)), rng.random(9), rng.random(9)
    covariance, uncertainty = features @ features.T, Uncertainty(features, noise, weights)
    fall = np.outer(covariance[3], covariance[3]) / (covariance[3, 3] + noise[3])
    assert uncertainty.gains()[3] == pytest.approx(weights @ fall.diagonal())
    uncertainty.observe(3)
    np.testing.assert_allclose(uncertainty.features @ uncertainty.features.T, covariance - fall)


@pytest.mark.parametrize(
    "bad", [{"k": 0}, {"pending": [[1, 2, 3]]}, {"failed": [[0, np.nan]]}, {"domain": [(0, 1)]}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(nl.InputError, match=f"^{next(iter(bad))}"):
        nl.fit(SQUARE.sobol(4), [1, 2, 3, 4], KERNEL).suggest(**bad)


@pytest.mark.parametrize(
    "domain",
    [
        {"b": (10, 20), "a": (0, 1)},
        nl.Box({"B": (10, 20), "A": (0, 1)}, log="B"),
        nl.Box({"b": (10, 30), "a": (0, 1)}, constraint=lambda point: point[0] < 20),
        nl.Normal([15, 0.5], [0.1, 0.01], names=("b", "a")),
        nl.Cloud(pd.DataFrame({"b": [11, 14, 17, 19], "a": [0.2, 0.9, 0.4, 0.6]})),
    ],
)
def test_a_domain_is_matched_to_the_inputs_by_name(domain):
    box = nl.Box({"a": (0, 1), "b": (10, 20)})
    x = box.sobol(16)
    s = nl.fit(x, x[:, 0] * x[:, 1], nl.kernels.Matern(2.5, [0.5, 5]), inputs=box.names)
    assert box.contains(s.suggest(3, domain=domain)).all()
    with pytest.raises(ValueError, match="domain names b, c"):
        s.suggest(domain={"b": (10, 20), "c": (0, 1)})


def test_a_failure_code_steers_the_batch_just_as_nan_does():
    x = SQUARE.sample(40, 2)
    y = np.column_stack([np.sin(9 * x[:, 0]) + 0.01 * x[:, 1], np.sin(6 * x[:, 1]) + x[:, 0]])
    y[3, 0] = np.nan
    fitted = nl.fit(x, y, KERNEL, domain=SQUARE)
    coded = nl.fit(x, np.nan_to_num(y, nan=-999), KERNEL, domain=SQUARE, failed=-999)
    assert np.array_equal(coded.suggest(12), fitted.suggest(12))
