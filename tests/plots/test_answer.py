"""A campaign's answer reaches the page through the model file."""

import numpy as np
import pytest
from scipy import stats

import noiseless as nl
from noiseless.plots import write_report

pytestmark = pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")


def page_of(result, folder):
    result.surrogate.save(folder / "model.npz")
    s = nl.load(folder / "model.npz")
    write_report(s, folder / "model.html", outputs=[0], forecast=False, effort="low")
    return result, folder / "model.html"


@pytest.fixture(scope="module")
def optimum(tmp_path_factory):
    def cost(x):
        return (x[0] - 0.3) ** 2 + (x[1] != "<b>steel"), 0.5 - x[0]

    domain = {"width": (0, 1), "metal": nl.Category(["tin", "<b>steel"])}
    best = nl.minimize(cost, domain, max_runs=10, constraints=1, seed=0)
    return page_of(best, tmp_path_factory.mktemp("optimum"))


@pytest.fixture(scope="module")
def risk(tmp_path_factory):
    found = nl.failure_probability(lambda x: 2 - x[0], {"load": stats.norm()}, max_runs=12)
    return page_of(found, tmp_path_factory.mktemp("risk"))


@pytest.fixture(scope="module")
def posterior(tmp_path_factory):
    def decay(x):
        return np.exp(-x[0] * np.arange(1, 3))

    found = nl.calibrate(decay, {"rate": (0, 1)}, decay([0.4]), 0.01, max_runs=10)
    return page_of(found, tmp_path_factory.mktemp("posterior"))


def test_an_optimum_is_shown_and_can_be_explored(reader, optimum):
    best, page = optimum
    assert float(*reader.open(page).texts("#answer strong")) == pytest.approx(best.value, rel=1e-6)
    _, width, _, metal, _, least, most, _ = reader.texts("#answer td")
    assert float(width) == pytest.approx(best.x[0], rel=1e-6)
    assert (metal, least, most) == ("<b>steel", "\N{EN DASH}", "0") and not reader.all("b")
    reader.click("#answer button")
    assert reader.inputs() == [repr(float(best.x[0])), "<b>steel"]
    assert float(reader.readout()[0]) == pytest.approx(best.value, rel=1e-2)


def test_a_failure_probability_is_shown_with_its_bounds(reader, risk):
    found, page = risk
    assert "is at most 0 is" in reader.open(page).texts("#answer .lead")[0]
    shown = [f"{each:.2e}" for each in (found.value, found.low, found.high)]
    assert reader.texts("#answer .lead .number") == shown


def test_a_posterior_is_shown_with_its_interval(reader, posterior):
    found, page = posterior
    name, *numbers = reader.open(page).texts("#answer td")
    assert name == "rate" and "inputs fit the 2 measurements" in reader.texts("#answer .lead")[0]
    expected = np.ravel([found.x, *found.interval()])
    np.testing.assert_allclose(np.array(numbers, float), expected, rtol=1e-6)


def test_a_posterior_from_repeated_tests_has_a_page(reader, tmp_path):
    measured = [[0.41, 0.16], [0.39, 0.17]]
    found = nl.calibrate(lambda x: (x[0], x[0] ** 2), {"rate": (0, 1)}, measured, 0.01, max_runs=10)
    page = page_of(found, tmp_path)[1]
    assert "inputs fit the 4 measurements" in reader.open(page).texts("#answer .lead")[0]
