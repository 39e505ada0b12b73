"""Optimisers take differences of a model with a step of 1e-8, and its rounding must not show."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import noiseless as nl

SIMULATORS = Path(__file__).parents[2] / "benchmarks" / "simulators"


def departure_of_differences(s, x):
    """Of forward differences from the gradient, relative to its size; for the worst output."""
    steps = 1.5e-8 * np.ptp(s.x, axis=0)
    rises = np.stack([(s(x + step) - s(x)).reshape(len(x), -1) for step in np.diag(steps)], -1)
    expected = s.gradient(x).reshape(rises.shape) * steps
    return np.max(np.sum((rises - expected) ** 2, (0, 2)) / np.sum(expected**2, (0, 2))) ** 0.5


@pytest.fixture(scope="module")
def battery():
    runs, test = (pd.read_csv(SIMULATORS / f"battery_curve_{p}.csv") for p in ("train", "test"))
    return nl.fit(runs.iloc[:, :4], runs.iloc[:, 4:]), test.iloc[:20, :4].to_numpy()


def test_differences_of_a_discharge_curve_agree_with_its_gradient(battery):
    assert departure_of_differences(*battery) < 1e-3


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, 1)])
def test_least_squares_does_as_well_by_differences_as_with_the_gradient(battery, bounds):
    """A few searches from the middle meet a local minimum, however exact their slopes."""
    s, points = battery
    low, high = np.log(s.x.min(axis=0)), np.log(s.x.max(axis=0))

    def inputs(u):
        return np.exp(low + u * (high - low))

    def slopes(u, _):
        return s.gradient(inputs(u)) * inputs(u) * (high - low)

    def misfit(measured, **options):
        fit = least_squares(
            lambda u, y: s(inputs(u)) - y, [0.5] * 4, args=(measured,), bounds=bounds, **options
        )
        return np.abs(fit.fun).max()

    by_differences = np.array([misfit(measured) for measured in s(points)])
    exact = np.array([misfit(measured, jac=slopes) for measured in s(points)])
    assert np.sum(exact < 1e-7) >= 15
    assert (by_differences[exact < 1e-7] < 1e-7).all()


def test_a_flat_kernel_with_a_ridge_is_smooth():
    rng = np.random.default_rng(0)
    x = rng.random((60, 2))
    y = np.exp(x[:, 0] * x[:, 1]) + 1e-5 * rng.normal(size=60)
    fields = np.outer(y, np.linspace(1, 2, 20))
    assert departure_of_differences(nl.fit(x, fields, effort="low"), rng.random((20, 2))) < 1e-3
