import re
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from click.testing import CliRunner

import noiseless as nl
from noiseless.cli import main
from noiseless.plots import write_report
from noiseless.plots.inline import svg
from noiseless.sampling.forecast import extrapolate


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


def test_names_stay_text(named, page, reader):
    reader.open(page)
    assert set(reader.texts(".control label span")) == set(named.inputs)
    assert set(named.inputs) <= set(reader.texts("figure svg text"))
    for outputs in ("#output option", "#predictions button", "#summary a"):
        assert tuple(reader.texts(outputs)) == named.outputs
    assert not reader.all("b, i")
    headings = {"What more runs would buy", "The learned spectrum", "Sensitivities"}
    assert headings < set(reader.texts("h2, h3"))
    errors = np.abs(named.held_out - named.y)[:, 1]
    worst = reader.texts("#output-2 .worst tr:first-child td:first-child")
    assert worst == [f"row {101 + k}" for k in np.argsort(-errors)[:8]]


def test_errors_are_written_one_way_and_the_forecast_says_how_many_more(named, page):
    text = re.sub("<[^>]*>", "", page.read_text("utf-8"))
    error = f"{named.report.error.max():.1e}"
    assert f"estimated at {error} of" in text and text.count(error) >= 3
    forecast = extrapolate([25, 50, 100], [1e-1, 2.5e-2, 6e-3], 6e-4, 2)
    assert str(forecast).startswith(
        f"An error of 6.0e-04 is estimated to need {forecast.low - 100:.0f} to "
        f"{forecast.high - 100:.0f} more runs, {forecast.low:.0f} to {forecast.high:.0f} in all"
    )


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


def test_the_page_shows_the_error_in_each_measure(tmp_path):
    x = np.linspace(0, 1, 12)
    s = nl.fit(x, {"up": 100 + x**2, "through": x**2 - 0.3}, nl.kernels.Matern(1.5, 1.0))
    write_report(s, tmp_path / "page.html", forecast=False, effort="low")
    text = (tmp_path / "page.html").read_text("utf-8")
    absolute, relative = s.report.absolute_error, s.report.relative_error
    assert re.findall(r'to its value">(\S+)</td>', text) == [f"{relative[0]:.1e}", "\N{EN DASH}"]
    shown = re.findall(r'own units">([\d.]+)</td>', text)
    assert list(map(float, shown)) == [float(f"{each:.2g}") for each in absolute]


def page_with(s, folder, **changes):
    """Of a model whose one account is changed so."""
    account = replace(s.report.accounts[0], **changes)
    s = nl.Surrogate(replace(s.fitted, report=replace(s.report, accounts=(account,))))
    write_report(s, folder / "page.html", forecast=False, effort="low")
    return re.sub("</?span[^>]*>", "", (folder / "page.html").read_text("utf-8"))


def test_the_page_says_where_the_error_lies_and_which_error_to_trust(tmp_path):
    x = np.linspace(0, 1, 12)
    s = nl.fit(x, x**2, nl.kernels.Matern(1.5, 1.0))
    text = page_with(s, tmp_path, where="near x < 1", held_out_error=46 * np.ravel(s.report.error))
    assert "<dt>Where</dt><dd>near x &lt; 1</dd>" in text
    assert "the held-out error is 46 times the estimate" in text


def test_outputs_that_share_a_model_each_say_where_their_own_error_lies(tmp_path):
    x = np.append(np.linspace(0, 0.94, 60), 1)
    s = nl.fit(x, {"a": x**2, "b": np.sin(9 * x)}, nl.kernels.Matern(2.5, 1.0))
    text = page_with(s, tmp_path, error=np.array([1e-5, 1e-2]), where="of them all")
    places = re.findall(r"<dt>Where</dt>.*?= (\S+); elsewhere the error is about (\S+)", text)
    (place, a), (_, b) = np.array(places, float)
    assert 0.94 < place < 1 and a < 1e-5 < b < 1e-2


def test_plots_in_threads_leave_the_style_and_the_warnings_as_they_were():
    before = dict.copy(matplotlib.rcParams), [*warnings.filters]
    with ThreadPoolExecutor(2) as pool:  # the first to start would be the first to end
        list(pool.map(svg, [lambda ax: time.sleep(0.05), lambda ax: time.sleep(0.3)]))
    assert (dict.copy(matplotlib.rcParams), warnings.filters) == before
