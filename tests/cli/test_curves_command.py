"""Curves through the command line."""

from pathlib import Path

import numpy as np
import pytest
from designs import halton

import noiseless as nl


def charge(rate, height, t):
    return (1 + height) * -np.expm1(-(1 + rate) * t) + np.abs(t - 1)


def test_a_long_table_is_fitted_as_curves_and_asked_between_its_times(run):
    rows = [
        f"{number},{t},{rate},{height},{charge(rate, height, t)}"
        for number, (rate, height) in enumerate(halton(9), 1)
        for t in np.linspace(0, 2, 11)
    ]
    Path("long.csv").write_text("\n".join(["run,t,rate,height,V", *rows]))
    result = run("fit", "long.csv", "--effort", "low", "-o", "model.npz")
    assert result.exit_code == 0 and "9 curves along t" in " ".join(result.stdout.split())
    s = nl.load("model.npz")
    assert s.inputs == ("t", "rate", "height")
    assert s([0.33, 0.5, 0.5]) == pytest.approx(charge(0.5, 0.5, 0.33), abs=0.02)


def test_a_wide_table_may_have_short_curves(run):
    t = np.linspace(0, 2, 41)
    rows = [
        ",".join([*map(str, [*point, *charge(*point, t[: 41 - k % 4])]), *[""] * (k % 4)])
        for k, point in enumerate(halton(16))
    ]
    header = ",".join(["rate", "height", *(f"t={each:g}" for each in t)])
    Path("wide.csv").write_text("\n".join([header, *rows]))
    result = run("fit", "wide.csv", "--outputs", "3:43", "--effort", "low", "-o", "model.npz")
    assert "Every finite value is used" in " ".join(result.stdout.split()), result.output
    s = nl.load("model.npz")
    assert s.report.runs == 16 and s.abscissa.name == "t"
    np.testing.assert_allclose(s([0.5, 0.5]), charge(0.5, 0.5, t), atol=1e-3)
