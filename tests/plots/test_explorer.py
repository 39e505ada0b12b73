"""The browser's arithmetic against Python's, for every kind of model."""

import json
import re
from importlib.resources import files

import numpy as np
import pytest
from composed_models import COMPOSED, composed, wide_fields
from export_models import long_form

import noiseless as nl
from noiseless import kernels
from noiseless.plots.explorer import explorer_data


def fitted(dim, n, function=lambda x: np.sin(x.sum(axis=1)) + x[:, 0], **options):
    x = nl.Box([(0.1, 1)] * dim).sobol(n)
    return nl.fit(x, function(x), **options)


def models():
    wide = {"precision": "double-double"}
    warped = kernels.Warped(kernels.Matern(2.5, 3.0), (kernels.Warp(0.1, 1, 2.0),) * 2)

    def waves(p, q):
        return np.exp((np.cos(p[0]) * np.cos(q[0]) + np.sin(p[0]) * np.sin(q[0])) / 4)

    yield fitted(2, 60, kernel=kernels.Gaussian(3.0))  # float64 would get no digit of this right
    yield fitted(2, 30, kernel=kernels.InverseQuadratic(4.0), **wide)
    yield fitted(2, 30, kernel=warped, **wide)
    yield fitted(2, 30, kernel=warped, ridge=1e-5, precision="float64")
    yield fitted(1, 9, kernel=waves, **wide)
    yield fitted(1, 30, kernel=kernels.Brownian())
    yield long_form()
    yield fitted(33, 40, kernel=kernels.Gaussian(2.0))
    x = np.insert(nl.Box([(0, 1)] * 2).sobol(24), 0, 5.0, axis=1)  # with an input that is dropped
    y = -np.exp(np.column_stack([x[:, 1] * x[:, 2], np.sin(3 * x[:, 1]) + x[:, 2]]))
    yield nl.fit(x, y, transform="log", effort="low")


def evaluated(cases, tmp_path, in_browser):
    """Each packed model at its points."""
    folder = files("noiseless.plots") / "templates"
    source = "".join((folder / name).read_text("utf-8") for name in ("arithmetic.js", "model.js"))
    (tmp_path / "bare.html").write_text(f"<body><script>{source}</script>", "utf-8")
    return in_browser(
        tmp_path / "bare.html",
        f"""return {json.dumps(cases)}.map(([data, points]) => {{
          const model = new Model(data.steps, data.arrays.map(decode));
          return points.map((point) => model.all(point));
        }});""",
    )


def walk(s):
    """Points that differ in one input at a time, as when sliders move, and then in all."""
    points = s.x[:6].copy()
    points[1:4] = points[0]
    points[1, 0], points[2, -1] = points[4, 0], points[4, -1]
    return np.vstack([points, (s.x[:6] + s.x[1:7]) / 2])


def test_the_browser_has_the_model_itself(tmp_path, in_browser):
    surrogates, cases = list(models()), []
    for s in surrogates:
        data, words = explorer_data(s, np.arange(len(s.outputs)))
        assert not words
        cases.append((data, walk(s).tolist()))
    for s, values in zip(surrogates, evaluated(cases, tmp_path, in_browser), strict=True):
        np.testing.assert_allclose(np.squeeze(values), s(walk(s)), rtol=1e-11)


def test_a_stand_in_says_so_and_how_close_it_is(tmp_path, in_browser, monkeypatch):
    monkeypatch.setattr("noiseless.plots.explorer._MOST_CENTRES", 32)
    s = fitted(1, 64, kernel=kernels.Brownian())
    data, words = explorer_data(s, np.arange(1))
    stated = float(re.search(r"stand-in.* RMS of (\S+) standard", words)[1])
    points = np.linspace(s.x.min(), s.x.max(), 500)[:, None]
    values = np.ravel(evaluated([(data, points.tolist())], tmp_path, in_browser))
    assert np.sqrt(np.mean((values - s(points)) ** 2)) / s(points).std() == pytest.approx(
        stated, rel=0.3
    )
    assert stated < 1e-3


def test_the_browser_has_composed_models_whole_and_in_part(tmp_path, in_browser):
    cases, expected = [], []
    for s in map(composed, COMPOSED):
        every = np.arange(len(s.outputs))
        for columns in (every, every[::2], every[-1:]):
            data, words = explorer_data(s, columns)
            assert not words
            cases.append((data, walk(s).tolist()))
            expected.append(s(walk(s))[:, columns])
    for values, truth in zip(evaluated(cases, tmp_path, in_browser), expected, strict=True):
        assert (np.abs(values - truth) <= 1e-11 * np.abs(truth).max(axis=0)).all()


def test_a_page_holds_only_the_columns_that_it_shows():
    data, _ = explorer_data(composed(wide_fields), np.arange(1, 1500, 100))
    assert max(step["width"] for step in data["steps"]) == 15
