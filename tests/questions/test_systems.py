"""Several ways to fail, against closed forms and brute force."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import noiseless as nl
from noiseless.cli import main

N, DOMAIN = stats.norm(), nl.Normal({"a": (0, 1), "b": (0, 1)})
LIMITS = {"above": {"sway": 3.3e-3}, "below": {"reserve": 0}}


def frame(x):
    """The mode that fails less often has by far the least margin."""
    return {"sway": 1e-3 * x[..., 0], "reserve": 1e5 * (3 - x[..., 1])}


@pytest.fixture(scope="module")
def s():
    x = 2.5 * DOMAIN.sobol(64)
    return nl.fit(x, frame(x), domain=DOMAIN, effort="low")


def test_any_mode_may_fail(s):
    risk, truth = s.probability(**LIMITS), 1 - N.cdf(3.3) * N.cdf(3)
    assert risk.low < truth < risk.high < 1.05 * risk.low
    assert risk.by_output == pytest.approx({"sway": N.sf(3.3), "reserve": N.sf(3)}, rel=0.02)
    assert risk.x == pytest.approx([0, 3], abs=1e-3)
    assert "P(sway > 0.0033 or reserve <= 0)" in str(risk)
    assert json.loads(json.dumps(risk.to_dict()))["modes"][1]["output"] == "reserve"


def test_all_modes_must_fail(s):
    risk = s.probability(**LIMITS, when="all")
    assert risk.value == pytest.approx(N.sf(3.3) * N.sf(3), rel=0.03)
    assert risk.x == pytest.approx([3.3, 3], abs=1e-3)


def test_a_system_that_nearly_always_fails_keeps_the_digits_of_its_complement(s):
    risk = s.probability(above={"sway": -2e-3, "reserve": 1e5})
    assert 1 - risk.value == pytest.approx(N.sf(2) ** 2, rel=0.03)
    assert risk.x == pytest.approx([0, 0], abs=1e-3)


def test_leaving_a_band_is_a_system(s):
    risk = s.probability("sway", above=2e-3, below=-3e-3, when="any")
    assert [risk.value, risk.by_output["sway"]] == pytest.approx([N.sf(2) + N.sf(3)] * 2, rel=0.02)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"above": {"drift": 1}}, "drift"),
        ({"above": {"sway": 1}, "below": 0}, "name each output"),
        ({"above": {}}, "nothing could fail"),
        ({"when": "most"}, "when"),
        ({"below": {"sway": np.nan}}, "finite"),
    ],
)
def test_a_system_that_makes_no_sense_is_refused_before_any_run(s, arguments, words):
    with pytest.raises(nl.InputError, match=words):
        s.probability(**arguments)
    with pytest.raises(nl.InputError, match=words):
        nl.failure_probability(pytest.fail, DOMAIN, outputs=["sway", "reserve"], **arguments)


def test_the_command_line_takes_a_threshold_for_each_output(s, tmp_path):
    s.save(path := tmp_path / "s.npz")
    words = ["probability", str(path), "--above", "sway=3.3e-3", "--below", "reserve=0", "--json"]
    answer = json.loads(CliRunner().invoke(main, words).stdout)
    assert answer["value"] == s.probability(**LIMITS).value


def test_the_portal_frame_agrees_with_brute_force_and_shows_on_the_page(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples" / "portal", tmp_path / "portal")
    study = folder / "study.toml"
    study.write_text('effort = "low"\n' + study.read_text().replace("workers = 2", "workers = 1"))
    risk = nl.run_study(study)

    matrix = [[1, 0.4, 0, 0], [0.4, 1, 0, 0], [0, 0, 1, 0.3], [0, 0, 0.3, 1]]
    law = stats.multivariate_normal([0] * 4, matrix)
    shifted = stats.multivariate_normal([2.5, 2.5, -0.5, -0.5], 2 * np.array(matrix))
    z = stats.qmc.MultivariateNormalQMC(shifted.mean, shifted.cov, seed=0).random(2**17)
    loads = (
        stats.gumbel_r(*each).isf(N.sf(z[:, k])) for k, each in enumerate([(45, 8), (120, 22)])
    )
    steel = 205 * np.exp(0.03 * z[:, 2]), 300 * np.exp(0.07 * z[:, 3])
    sway, factor = np.vectorize(runpy.run_path(folder / "portal.py")["analysed"])(*loads, *steel)
    truth = np.mean(((sway > 0.035) | (factor <= 1)) * law.pdf(z) / shifted.pdf(z))
    assert risk.converged and 0.98 * risk.low < truth < 1.02 * risk.high
    assert min(risk.by_output.values()) > 0.2 * truth

    nl.plots.write_report(nl.load(folder / "study.npz"), tmp_path / "p.html", forecast=False)
    page = (tmp_path / "p.html").read_text()
    assert "sway &gt; 0.035 or collapse &lt;= 1" in page and "At the likeliest failure" in page
