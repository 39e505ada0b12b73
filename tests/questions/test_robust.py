"""Design under uncertainty, against a problem with a closed form."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import noiseless as nl
from noiseless.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")

LAWS = {"load": stats.norm(1, 0.2), "area": (0.5, 3), "fy": stats.norm(1, 0.05), "tilt": (-1, 1)}
DOMAIN = nl.Correlated(LAWS, {("load", "fy"): 0.5})
GOAL = {"subject_to": {"reserve": (0, None)}, "noise": ["load", "FY"], "risk": 1e-3}


def bar(x):
    load, area, fy, tilt = np.transpose(x)
    return {"cost": area + (tilt - load / 2) ** 2, "reserve": area * fy - load}


def chance(area):
    return stats.norm.sf((area - 1) / np.sqrt(0.04 + (0.05 * area) ** 2 - 0.01 * area))


@pytest.fixture(scope="module")
def s():
    x = nl.Box({"load": (0, 2), "area": (0.5, 3), "fy": (0.75, 1.25), "tilt": (-1, 1)}).sobol(64)
    return nl.fit(x, bar(x), domain=DOMAIN, effort="low")


def assert_right(best):
    area, tilt = best.x
    assert list(best.design) == ["area", "tilt"] and tilt == pytest.approx(0.5, abs=0.03)
    assert 0.85e-3 < chance(area) < 1.02e-3
    assert best.risks["reserve"].low < chance(area) < best.risks["reserve"].high < 1.15e-3
    assert best.value == pytest.approx(area + (tilt - 0.5) ** 2 + 0.01, abs=1e-3)


def test_a_model_finds_the_cheapest_design_that_fails_rarely_enough(s):
    assert_right(best := s.minimize("cost", **GOAL))
    assert "it fails with a chance of 0.0009" in str(best)


def test_without_a_risk_the_limits_are_on_the_means(s):
    best = s.maximize("reserve", subject_to={"cost": (None, 2)}, noise=["load", "fy"])
    assert best.x == pytest.approx([1.99, 0.5], abs=2e-3)


def test_a_risk_that_no_design_reaches_is_said(s):
    with pytest.warns(nl.AccuracyWarning, match="no design"):
        best = s.minimize("cost", **GOAL, domain={"area": (0.5, 1.3)})
    assert not best.feasible and best.design is None
    assert best.risks["reserve"].value == pytest.approx(chance(1.3), rel=0.03)


def test_a_campaign_finds_it_too_and_its_page_says_so(tmp_path):
    best = nl.minimize(bar, DOMAIN, 60, objective="cost", **GOAL, effort="low")
    assert_right(best)
    assert best.converged and best.runs < 60
    best.surrogate.save(tmp_path / "s.npz")
    nl.plots.write_report(nl.load(tmp_path / "s.npz"), tmp_path / "p.html", forecast=False)
    assert "Chance of failing" in (tmp_path / "p.html").read_text()


def test_the_command_line_takes_noise_and_a_risk(s, tmp_path):
    s.save(path := tmp_path / "s.npz")
    words = f"optimize {path} --minimize cost --subject-to reserve>=0 --noise load,fy --risk 1e-3"
    answer = json.loads(CliRunner().invoke(main, [*words.split(), "--json"]).stdout)
    assert chance(answer["x"]["area"]) == pytest.approx(1e-3, rel=0.1)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"noise": ["load", "wind"]}, "wind"),
        ({"noise": ["load"]}, "ties load, fy"),
        ({"noise": list(LAWS)}, "leave some to be chosen"),
        ({"noise": None}, "random|needs both"),
        ({"subject_to": None}, "needs both"),
        ({"risk": 2}, "risk"),
    ],
)
def test_what_cannot_be_asked_is_refused_before_any_run(s, changes, words):
    with pytest.raises(nl.InputError, match=words):
        s.minimize("cost", **GOAL | changes)
    with pytest.raises(nl.InputError, match=words):
        nl.minimize(pytest.fail, DOMAIN, objective="cost", **GOAL | changes)


@pytest.mark.parametrize(
    ("law", "risk", "least"),
    [
        (nl.Discrete([1, 2, 10, 20]), 0.26, 10),
        (nl.Discrete([1, 2, 10, 20]), 0.4, 10),
        (nl.Integer(1, 6), 0.3, 5),
        (stats.norm(10, 1), 0.9, stats.norm(10, 1).isf(0.9)),
    ],
)
def test_the_risk_holds_for_noise_in_steps_and_for_a_large_risk(law, risk, least):
    domain = {"strength": (0, 30), "load": law}
    x = nl.design(domain, 30).points
    s = nl.fit(x, {"cost": x[:, 0], "reserve": x[:, 0] - x[:, 1]}, domain=domain, effort="low")
    best = s.minimize("cost", subject_to={"reserve": (0, None)}, noise="load", risk=risk)
    assert least <= best.value < least + 0.15 and best.risks["reserve"].value <= risk
