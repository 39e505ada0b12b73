import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import noiseless as nl
from noiseless.cli import main
from noiseless.plots import write_report


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def model(named, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "model.npz"
    named.save(path)
    return path


@pytest.fixture(scope="module")
def page(model):
    result = invoke("report", model, "--effort", "low")
    assert result.exit_code == 0 and "the surrogate predicts" in result.output
    return model.with_suffix(".html")


def test_the_page_refers_to_nothing_outside_itself(page):
    text = page.read_text("utf-8")
    targets = re.findall(r"""(?:href=|src=|url\()["']?(.)""", text)
    assert set(targets) == {"#"}
    assert "default-src 'none'" in text


def test_names_stay_text_and_sliders_move_the_model(named, page, in_browser):
    seen = in_browser(
        page,
        """
        await settled();
        const before = texts("#predictions output");
        const slider = document.getElementById("input-1");
        slider.value = 250;
        slider.dispatchEvent(new Event("input"));
        document.querySelectorAll("#predictions button")[1].click();
        await settled();
        const after = texts("#predictions output");
        const curve = sliders.find((each) => each.k === 0).curve;
        document.getElementById("reset").click();
        return {
          before, after, curve, reset: texts("#predictions output"),
          sliders: texts(".slider .heading span"), outputs: texts("#predictions span"),
          labels: texts("figure svg text"), headings: texts("h2, h3"),
          worst: texts("#output-2 .worst td:first-child"), strays: texts("b, i"),
        };
        """,
    )
    assert set(seen["sliders"]) == set(named.inputs) <= set(seen["labels"])
    assert tuple(seen["outputs"]) == named.outputs and not seen["strays"]
    assert {"What more runs would buy", "The learned spectrum", "Sensitivities"} < set(
        seen["headings"]
    )
    errors = np.abs(named.held_out - named.y)[:, 1]
    assert seen["worst"] == [str(101 + k) for k in np.argsort(-errors)[:8]]

    low, width = named.x.min(axis=0), np.ptp(named.x, axis=0)
    moved = low + width * [0.5, 0.25, 0.5]
    np.testing.assert_allclose(np.array(seen["after"], float), named(moved), rtol=0.02)
    assert seen["before"] == seen["reset"] != seen["after"]
    t, heights = np.transpose(seen["curve"])
    line = low + width * np.column_stack([t, 0 * t + 0.25, 0 * t + 0.5])
    np.testing.assert_allclose(heights, named(line)[:, 1], atol=1e-8)


def test_a_field_is_shown_whole_and_three_outputs_in_detail(tmp_path, in_browser):
    x, t = nl.Box([(0, 1)] * 2).sobol(16), np.linspace(0, 1, 1200)
    s = nl.fit(x, np.sin(x[:, :1] * t + x[:, 1:]), effort="low")
    write_report(s, tmp_path / "field.html", forecast=False, effort="low")
    seen = in_browser(
        tmp_path / "field.html",
        """
        const curve = document.querySelector("#profile .curve").getAttribute("d");
        return { points: curve.split("L").length, gap, details: texts(".output h2") };
        """,
    )
    assert seen["points"] >= 1000 and seen["gap"] < 1e-7
    assert 2 <= len(seen["details"]) <= 3
    assert f"{s.outputs[s.report.error.argmax()]} largest error" in seen["details"]


@pytest.mark.parametrize(
    ("x", "y"), [([0.5], [2.0]), ([[0, 1], [1, 1], [2, 1], [3, 1]], [7, 7, np.nan, 7])]
)
def test_a_model_with_next_to_nothing_in_it_still_has_a_page(x, y, tmp_path):
    write_report(nl.fit(x, y, effort="low"), tmp_path / "page.html", effort="low")
    assert f"the mean is {y[0]:g} " in (tmp_path / "page.html").read_text("utf-8")


def test_bad_arguments_leave_no_page(model, tmp_path):
    for options, words in [
        (["--outputs", "thrust"], "outputs must name"),
        (["--tol", "-1"], "tol must be"),
        (["-o", model], "would overwrite"),
    ]:
        result = invoke("report", model, "-o", tmp_path / "page.html", *options)
        assert result.exit_code == 2 and words in result.output
    assert not list(tmp_path.iterdir())


def test_the_page_shows_the_error_in_each_measure_and_where_it_lies(tmp_path):
    x = np.linspace(0, 1, 12)
    s = nl.fit(x, {"up": 100 + x**2, "through": x**2 - 0.3}, nl.kernels.Matern(1.5, 1.0))
    account = replace(s.report.accounts[0], where="near x < 1")
    s = nl.Surrogate(replace(s.fitted, report=replace(s.report, accounts=(account,))))
    write_report(s, tmp_path / "page.html", forecast=False, effort="low")
    text = (tmp_path / "page.html").read_text("utf-8")
    absolute, relative = s.report.absolute_error, s.report.relative_error
    assert re.findall(r"<td>± (\S+)</td>\s*<td>(\S+)</td>", text) == [
        (f"{absolute[0]:.2g}", f"{relative[0]:.1e}"),
        (f"{absolute[1]:.2g}", "\N{EN DASH}"),
    ]
    assert "<dt>Where</dt><dd>near x &lt; 1</dd>" in text
