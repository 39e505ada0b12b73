"""Kernels drawn from their posterior, for few runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton
from scipy import stats

import noiseless as nl
from noiseless.kernels import Custom, Warp, Warped
from noiseless.learning.candidates.sampled.posterior import Heights, KernelPosterior
from noiseless.learning.candidates.sampled.prior import CHANCES, Draw, KernelSpace
from noiseless.learning.candidates.sampled.swarms import Swarms

X, NEW = halton(18), fresh(1000)
SIMULATORS = Path(__file__).parents[2] / "benchmarks/simulators"


def front(x):
    return np.tanh(7 * (x[:, 0] - 0.8 * x[:, 1])) + 0.5 * x[:, 1]


def rms(values):
    return np.sqrt(np.mean(values**2))


def posterior_of(t, *columns):
    none, space = np.zeros(t.shape[1]), KernelSpace((1.0,) * (t.shape[1] - 1) + (0.3,))
    poles = [2.0, 0], [0, 0.5]
    outputs = (
        Heights((y - y.min()) / np.ptp(y), np.array(at_zero), True)
        for y, at_zero in zip(columns, poles, strict=False)
    )
    return KernelPosterior(space, t, none, none + 1, tuple(outputs))


def test_the_likelihoods_of_a_swarm_are_those_of_its_kernels():
    posterior = posterior_of(t := halton(14, 3), front(t), np.exp(t.sum(axis=1)))
    u = np.random.default_rng(0).normal(size=(2, 48, len(posterior.space.groups)))
    u[..., posterior.space.places["ridge"]] = 1.5  # so that rounding is no part of the test
    contrasts = np.linalg.svd(np.ones((1, 14)))[2][1:]  # which a constant does not change

    def loss(draw, output):
        warps = tuple(Warp(0, 1, bend) for bend in draw.bends(posterior.even, posterior.physical))
        gram = Warped(Custom(draw.kernel), warps)(t) + draw.ridge * np.eye(14)
        below, above = np.add(draw.poles(output.at_zero), 1e-6)
        rise, fall = 1 + below * output.v, 1 + above * (1 - output.v)
        z, gram = contrasts @ np.log(rise / fall), contrasts @ gram @ contrasts.T
        root = np.linalg.cholesky(gram * (z @ np.linalg.solve(gram, z)) / 13)
        law = stats.multivariate_normal(cov=stats.Covariance.from_cholesky(root))
        return -law.logpdf(z) - 13 * np.log(below / rise + above / fall).mean()

    pairs = zip(u, posterior.outputs, strict=True)
    expected = [loss(Draw(posterior.space, row), output) for rows, output in pairs for row in rows]
    differences = posterior.loss(np.concatenate(u)) - expected
    assert posterior.space.chosen(u).any(axis=1).all() and np.ptp(differences) < 1e-3


@pytest.mark.parametrize("outputs", [1, 2])
def test_without_evidence_the_particles_keep_to_the_prior(monkeypatch, outputs):
    monkeypatch.setattr(KernelPosterior, "loss", lambda self, u: np.zeros(len(u)))
    posterior, rng = posterior_of(X, *[front(X)] * outputs), np.random.default_rng(0)
    u = np.hstack([Swarms(posterior, rng).sample(float) for _ in range(3)])
    chances, free = posterior.space.chosen(u[0]).mean(axis=0), u[..., len(CHANCES) :]
    np.testing.assert_allclose(chances, [*CHANCES.values()], 0, 0.1)
    assert stats.kstest(free.ravel(), stats.norm.cdf).statistic < 0.02
    if outputs > 1:
        apart = np.mean((free[0] - free[1]) ** 2, axis=0) / 2
        np.testing.assert_allclose(apart, 1 - posterior.space.likeness[len(CHANCES) :] ** 2, 0.35)


def test_with_normal_evidence_the_particles_have_the_closed_form_mean(monkeypatch):
    """One output sees a parameter, and the other learns of it only through their likeness."""
    posterior = posterior_of(X, front(X), front(X))
    k = posterior.space.places["lengths"][1]

    def loss(self, u):
        return 2 * (u[:, k] - 2) ** 2 * (np.arange(len(u)) < len(u) // 2)

    monkeypatch.setattr(KernelPosterior, "loss", loss)
    rng, seen = np.random.default_rng(0), 2 * 4 / (4 + 1)
    u = np.hstack([Swarms(posterior, rng).sample(float) for _ in range(3)])
    expected = seen, seen * posterior.space.likeness[k] ** 2
    np.testing.assert_allclose(u[..., k].mean(axis=1), expected, atol=0.15)


@pytest.fixture(scope="module")
def fronted():
    return nl.fit(X, front(X))


def test_a_front_is_found_from_few_runs(fronted):
    error, (low, high) = rms(fronted(NEW) - front(NEW)), fronted.interval(NEW)
    assert "most have a front" in fronted.report.accounts[0].model
    assert error < rms(nl.fit(X, front(X), effort="low")(NEW) - front(NEW)) / 2
    assert error < 3 * fronted.report.absolute_error
    assert np.mean((low <= front(NEW)) & (front(NEW) <= high)) > 0.8


def outputs_with(fronts, x):
    """Each rises across its own front, the later ones more steeply."""
    t = (x - 0.5) @ np.transpose(fronts)
    return np.tanh(t * [3, 5, 7]) + x * [1, -1, 0.5] * np.roll(x, 1, axis=1)


def gains_together(fronts, x):
    y, true = outputs_with(fronts, x), outputs_with(fronts, new := fresh(1000, 3))
    alone = [np.std(nl.fit(x, y[:, k])(new) - true[:, k]) for k in range(3)]
    return alone / np.std(nl.fit(x, y)(new) - true, axis=0)


def test_outputs_gain_by_a_shared_front():
    designs = halton(20, 3), np.random.default_rng(1).random((20, 3))
    assert stats.gmean([gains_together([[1, -0.8, 0.5]] * 3, x) for x in designs], axis=None) > 1.2


def test_outputs_with_fronts_of_their_own_lose_little_by_each_other():
    fronts = [[1, -0.8, 0.5], [0.3, 1, 1], [-1, 0.2, 1]]
    assert stats.gmean(gains_together(fronts, halton(20, 3))) > 0.8


def test_a_front_is_found_across_the_levels_of_a_category(tmp_path):
    def runs(x):
        codes = np.arange(len(x)) % 3
        return {"a": x[:, 0], "b": x[:, 1], "wall": np.array([*"pqr"])[codes]}, front(x) + codes / 9

    (x, y), (new, true) = runs(fresh(1024)[1000:]), runs(NEW)
    nl.fit(x, y).save(tmp_path / "s.npz")
    s = nl.load(tmp_path / "s.npz")
    low, high = s.interval(new)
    assert "drawn from all" in s.report.accounts[0].model
    assert rms(s(new) - true) < rms(nl.fit(x, y, effort="low")(new) - true) / 1.5
    assert np.mean((low <= true) & (true <= high)) > 0.8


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


def test_a_steep_rise_is_followed_past_the_runs_though_a_worse_model_is_surer():
    def rise(x):
        return np.exp(4 * (0.5 + x[:, 0]) * (1 + 0.5 * x[:, 1]) / (0.8 + 0.6 * x[:, 2])) - 30

    x, new = nl.design([(0, 1)] * 3, 30, seed=4).points, nl.Box([(0, 1)] * 3).sobol(2**14)
    found = nl.fit(x, rise(x), domain=[(0, 1)] * 3).quantile(0.99)
    true = np.quantile(rise(new), 0.99)
    assert rise(x).max() < 0.7 * true and found.low < true < found.high
    assert found.value == pytest.approx(true, rel=0.1)
