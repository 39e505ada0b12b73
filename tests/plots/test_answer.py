"""A campaign's answer reaches the page through the model file."""

from dataclasses import replace

import numpy as np
import pytest
from browsers import in_one_browser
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


@in_one_browser
def test_a_page_opens_at_its_answer_and_says_what_that_rests_on(reader, optimum, risk):
    best, page = optimum
    assert reader.open(page).inputs() == [repr(float(best.x[0])), "<b>steel"]
    assert reader.texts("#laws dd") == ["0 to 1", "one of tin, <b>steel"]
    assert not best.converged and reader.texts(".note")[0] == f"Stopped because {best.reason}."
    assert reader.texts("#tol") == ["The campaign's tolerance was 1e-06."]
    found, page = risk
    reader.open(page)
    assert reader.texts("#laws dd") == ["normal, with mean 0 and standard deviation 1"]
    assert found.converged and f"Stopped because {found.reason}." in reader.texts(".remark")
    assert "chance of not exceeding" in reader.texts("#answer svg text")


def test_a_front_of_three_names_its_aims_and_needs_no_image(tmp_path):
    x = nl.Box([(0, 1)] * 2).sobol(10)
    s = nl.fit(x, {"a": x[:, 0], "b": x[:, 1], "$c^$": x.sum(axis=1)}, nl.kernels.Gaussian(9.0))
    designs = [
        {"x": dict(zip(s.inputs, point, strict=True)), "value": y, "limits": []}
        | {"interval": np.transpose([y, y]).tolist()}
        for point, y in zip(x.tolist(), s.y.tolist(), strict=True)
    ]
    front = {"question": "front", "objectives": s.outputs, "designs": designs, "feasible": True}
    front |= {"senses": ["minimize", "minimize", "maximize"], "others": [], "notes": []}
    s = nl.Surrogate(replace(s.fitted, answer=front))
    write_report(s, tmp_path / "page.html", outputs=[0], forecast=False, effort="low")
    page = " ".join((tmp_path / "page.html").read_text("utf-8").split())
    assert "the least a, the least b and the greatest $c^$." in page
    assert ">$c^$</text>" in page and "<image" not in page
