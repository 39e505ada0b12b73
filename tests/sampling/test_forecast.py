"""Forecasts, against exact laws of convergence and against what then happens."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.sampling.forecast import extrapolate

RUNS = np.array([30, 42, 60, 85, 120])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 6), st.floats(0.7, 6), st.floats(1.2, 5), st.booleans())
def test_the_range_holds_the_answer_of_an_exact_law(dim, rate, growth, analytic):
    def law(n):
        progress = dim * ((n / 120) ** (1 / dim) - 1) if analytic else np.log(n / 120)
        return 1e-3 * np.exp(-rate * progress)

    forecast = extrapolate(RUNS, law(RUNS), law(120 * growth), dim)
    low, high = forecast.error_range([120 * growth])
    assert forecast.reachable
    assert 120 < forecast.low <= np.ceil(120 * growth) <= forecast.high
    assert forecast.low <= forecast.likely <= forecast.high
    assert low <= forecast.tol <= high


@pytest.mark.parametrize(
    ("f", "dim", "n", "tol"),
    [
        (lambda x: 1 / (1.1 + np.sin(3 * x[:, 0] + x[:, 1] ** 2) ** 2), 2, 48, 1e-3),
        (lambda x: np.abs(x[:, 0] - 0.37) ** 1.5 + np.abs(x[:, 0] - 0.8), 1, 40, 5e-4),
    ],
)
def test_the_forecast_comes_true(f, dim, n, tol):
    box = nl.Box([(0, 1)] * dim)
    x, probes = box.sobol(2048), box.sample(4000)

    def fitted(runs):
        return nl.fit(x[: int(runs)], f(x[: int(runs)]), domain=box, effort="low")

    def true_error(runs):
        return np.sqrt(np.mean((fitted(runs)(probes) - f(probes)) ** 2)) / f(probes).std()

    forecast = fitted(n).forecast(tol)
    assert forecast.runs[-1] == n < forecast.low
    assert forecast.errors[-1] == fitted(n).report.error
    assert true_error(forecast.likely / 2.5) > tol > true_error(min(2.5 * forecast.likely, 400))
    assert f"{forecast.low:.0f} " in str(forecast)


def test_scatter_and_rounding_put_a_tolerance_out_of_reach():
    x = nl.Box([(0, 1)]).sobol(128)[:, 0]
    rounded = nl.fit(x, np.round(np.exp(x), 4), effort="low").forecast(1e-7)
    exact = nl.fit(x[:24], np.exp(x[:24]), effort="low").forecast(1e-20)
    assert rounded.reachable is exact.reachable is False
    assert rounded.low == rounded.high == np.inf
    assert "out of reach: scatter" in str(rounded)
    assert "out of reach: the rounding of float64" in str(exact)


def test_a_flat_curve_is_out_of_reach():
    forecast = extrapolate(RUNS, np.full(5, 1e-3), 1e-12, 8)
    assert forecast.reachable is False
    assert "has stayed near 1e-03" in forecast.reason


def test_a_tolerance_that_is_met_needs_no_more_runs():
    forecast = extrapolate(RUNS, 1.0 / RUNS, 0.01, 2)
    assert forecast.low == forecast.high == 120


def test_too_few_runs_give_no_forecast():
    s = nl.fit([0.0, 0.3, 1.0], [1.0, 3.0, 2.0])
    assert s.forecast(1e-6).reachable is None
    assert np.isnan(s.forecast(1e-6).error_range([10, 20])).all()
    with pytest.raises(nl.InputError, match="tol"):
        s.forecast(-1)
