"""Kernels drawn from their posterior, for few runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton
from scipy import stats

import noiseless as nl
from noiseless.kernels import Custom, Warp, Warped
from noiseless.learning.candidates.sampled.posterior import KernelPosterior
from noiseless.learning.candidates.sampled.prior import CHANCES, Draw

X, NEW = halton(18), fresh(1000)
SIMULATORS = Path(__file__).parents[2] / "benchmarks/simulators"


def front(x):
    return np.tanh(7 * (x[:, 0] - 0.8 * x[:, 1])) + 0.5 * x[:, 1]


def rms(values):
    return np.sqrt(np.mean(values**2))


def posterior_of(t, y):
    none = np.zeros(t.shape[1])
    return KernelPosterior(t, (y - y.min()) / np.ptp(y), none, none + 1, np.array([2.0, 0]), True)


def test_the_likelihoods_of_a_swarm_are_those_of_its_kernels():
    posterior = posterior_of(t := halton(14, 3), front(t))
    u = np.random.default_rng(0).normal(size=(48, len(posterior.space.groups)))
    u[:, posterior.space.places["ridge"]] = 1.5  # so that rounding is no part of the test
    contrasts = np.linalg.svd(np.ones((1, 14)))[2][1:]  # which a constant does not change

    def loss(draw):
        warps = tuple(Warp(0, 1, bend) for bend in draw.bends(posterior.even, posterior.physical))
        gram = Warped(Custom(draw.kernel), warps)(t) + draw.ridge * np.eye(14)
        below, above = np.add(draw.poles(posterior.at_zero), 1e-6)
        rise, fall = 1 + below * posterior.v, 1 + above * (1 - posterior.v)
        z, gram = contrasts @ np.log(rise / fall), contrasts @ gram @ contrasts.T
        root = np.linalg.cholesky(gram * (z @ np.linalg.solve(gram, z)) / 13)
        law = stats.multivariate_normal(cov=stats.Covariance.from_cholesky(root))
        return -law.logpdf(z) - 13 * np.log(below / rise + above / fall).mean()

    differences = posterior.loss(u) - [loss(Draw(posterior.space, each)) for each in u]
    assert posterior.space.chosen(u).any(axis=0).all() and np.ptp(differences) < 1e-3


def test_without_evidence_the_particles_keep_to_the_prior(monkeypatch):
    monkeypatch.setattr(KernelPosterior, "loss", lambda self, u: np.zeros(len(u)))
    posterior, rng = posterior_of(X, front(X)), np.random.default_rng(0)
    u = np.vstack([posterior.sample(rng, float) for _ in range(3)])
    np.testing.assert_allclose(posterior.space.chosen(u).mean(axis=0), [*CHANCES.values()], 0, 0.1)
    assert stats.kstest(u[:, len(CHANCES) :].ravel(), stats.norm.cdf).statistic < 0.02


@pytest.fixture(scope="module")
def fronted():
    return nl.fit(X, front(X))


def test_a_front_is_found_from_few_runs(fronted):
    error, (low, high) = rms(fronted(NEW) - front(NEW)), fronted.interval(NEW)
    assert "most have a front" in fronted.report.accounts[0].model
    assert error < rms(nl.fit(X, front(X), effort="low")(NEW) - front(NEW)) / 2
    assert error < 3 * fronted.report.absolute_error
    assert np.mean((low <= front(NEW)) & (front(NEW) <= high)) > 0.8


def test_the_draws_depend_on_neither_units_nor_order(fronted):
    s = nl.fit(X[::-1] * [1e3, 0.01], -7 * front(X)[::-1])
    np.testing.assert_allclose(s(NEW * [1e3, 0.01]) / -7, fronted(NEW), atol=1e-6)


def test_delays_that_span_six_decades_are_fitted_as_well_as_their_logarithm():
    runs, new = (pd.read_csv(SIMULATORS / f"ignition_h2_{part}.csv") for part in ("train", "test"))
    x, y = runs.drop(columns="delay")[:24], runs["delay"][:24]
    s, logged = nl.fit(x, y), nl.fit(x, y, transform="log")
    errors = [rms(np.log(each(new) / new["delay"])) for each in (s, logged)]
    assert errors[0] < 1.3 * errors[1] and errors[0] < 0.3
    assert "Without it" not in str(s.report)
