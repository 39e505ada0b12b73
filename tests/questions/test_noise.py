"""Calibration with correlated noise, or noise of unknown size, against least squares."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import noiseless as nl
from noiseless.cli import main

DOMAIN = {"a": (-3, 3), "b": (-3, 3)}


def line(count):
    t = np.linspace(0, 1, count)
    basis, x = np.column_stack([t**0, t]), nl.Box(DOMAIN).sobol(12)
    s = nl.fit(x, x @ basis.T, domain=DOMAIN, effort="low")
    covariance = 0.01 * np.exp(-3 * np.abs(t[:, None] - t)) * np.outer(1 + t, 1 + t)
    measured = np.random.default_rng(count).multivariate_normal(basis @ [0.5, -1], covariance)
    return s, basis, covariance, measured


@pytest.mark.parametrize("count", [6, 50])
def test_correlated_noise_gives_generalised_least_squares(count):
    s, basis, covariance, measured = line(count)
    spread = np.linalg.inv(basis.T @ np.linalg.solve(covariance, basis))
    post = s.calibrate(measured, covariance=covariance, samples=8000)
    assert post.x == pytest.approx(
        spread @ basis.T @ np.linalg.solve(covariance, measured), abs=1e-3
    )
    np.testing.assert_allclose(np.cov(post.samples.T), spread, atol=0.08 * spread.max())


def test_a_covariance_follows_the_order_and_the_gaps_of_the_measurements(tmp_path):
    s, _, covariance, measured = line(6)
    kept, names = [5, 0, 3, 2], np.array(s.outputs)
    part, by_name = (
        covariance[np.ix_(kept, kept)],
        dict(zip(names[kept], measured[kept], strict=True)),
    )
    frame = pd.DataFrame(covariance, names, names)
    expected = s.calibrate(
        np.where(np.isin(range(6), kept), measured, np.nan), covariance=covariance
    )
    for each in (part, frame):
        assert s.calibrate(by_name, covariance=each).x == pytest.approx(expected.x)
    s.save(tmp_path / "s.npz")
    frame.to_csv(tmp_path / "c.csv", index=False)
    pd.DataFrame([by_name]).to_csv(tmp_path / "m.csv", index=False)
    words = f"calibrate {tmp_path}/s.npz {tmp_path}/m.csv --covariance {tmp_path}/c.csv --json"
    found = json.loads(CliRunner().invoke(main, words.split()).stdout)
    assert [*found["x"].values()] == pytest.approx(expected.x)


def test_noise_of_unknown_size_gives_student_s_intervals():
    s, basis, _, measured = line(8)
    fit = stats.linregress(basis[:, 1], measured)
    post = s.calibrate(measured, sigma=None, samples=8000)
    sigma = np.linalg.norm(measured - basis @ [fit.intercept, fit.slope]) / 6**0.5
    assert post.sigma == pytest.approx(np.full(8, sigma), rel=1e-2)
    width = np.ptp(post.interval(), axis=0)[1]
    assert width == pytest.approx(2 * stats.t(6).ppf(0.975) * fit.stderr, rel=0.06)


@pytest.mark.parametrize("unknown", [True, False])
def test_a_campaign_takes_either(unknown):
    s, basis, covariance, measured = line(8)
    noise = {} if unknown else {"covariance": covariance}
    post = nl.calibrate(lambda x: basis @ x, DOMAIN, measured, max_runs=40, **noise)
    assert post.converged and post.x == pytest.approx(s.calibrate(measured, **noise).x, abs=1e-2)


def test_noise_that_cannot_be_is_refused():
    s, _, covariance, measured = line(6)
    for noise, words in [
        ({"covariance": np.ones((6, 6))}, "positive definite"),
        ({"covariance": covariance[:5]}, "square"),
        ({"covariance": covariance, "sigma": 1}, "not both"),
    ]:
        with pytest.raises(nl.InputError, match=words):
            s.calibrate(measured, **noise)
    with pytest.raises(nl.InputError, match="cannot show the size"):
        s.calibrate({"y1": 0.5, "y2": 0.3})


def test_a_pattern_in_the_misses_is_reported_unless_a_covariance_explains_it():
    s, basis, covariance, measured = line(50)
    t, noise = basis[:, 1], 0.01 * np.random.default_rng(0).normal(size=50)
    bowed = basis @ [0.5, -1] + 0.3 * t * (1 - t) + noise
    for readings in bowed, measured, [bowed, bowed]:
        with pytest.warns(nl.AccuracyWarning, match="misses form a pattern"):
            s.calibrate(readings, sigma=None)
    assert not s.calibrate(measured, covariance=covariance).warnings
    assert not s.calibrate(basis @ [0.5, -1] + noise, sigma=None).warnings


def test_one_reading_of_a_further_output_leaves_the_others_their_own_noise():
    def readings(a, b, t):
        return {"metres": a + b * t, "pascals": 1000 * (a - b * t), "spare": a + b + t}

    domain = DOMAIN | {"t": (0, 1)}
    x, t = nl.Box(domain).sobol(30), np.linspace(0.1, 0.9, 12)
    s, measured = nl.fit(x, readings(*x.T), domain=domain, effort="low"), readings(1.1, 1.8, t)
    for name, size in ("metres", 0.02), ("pascals", 100):
        measured[name] += np.random.default_rng(len(name)).normal(0, size, len(t))
    measured["spare"][1:] = np.nan
    with_it = s.calibrate(measured, sigma=None, fixed={"t": t})
    del measured["spare"]
    without = s.calibrate(measured, sigma=None, fixed={"t": t})
    assert with_it.sigma[with_it.columns < 2] == pytest.approx(without.sigma, rel=0.05)
    assert np.array(with_it.interval()) == pytest.approx(np.array(without.interval()), abs=0.01)
