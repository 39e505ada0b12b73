"""The browser's arithmetic against Python's, for every kind of model."""

import json
import re
from functools import cache
from importlib.resources import files

import export_models
import numpy as np
import pytest
from composed_models import COMPOSED, composed, wide_fields
from export_models import MODELS, points, wave, with_part

import noiseless as nl
from noiseless import kernels
from noiseless.expansions.composite.chained import Corrected
from noiseless.plots.explorer import explorer_data


def fitted(dim, n, function=lambda x: np.sin(x.sum(axis=1)) + x[:, 0], **options):
    x = nl.Box([(0.1, 1)] * dim).sobol(n)
    return nl.fit(x, function(x), **options)


def given_models():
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
    yield fitted(33, 40, kernel=kernels.Gaussian(2.0))
    x = np.insert(nl.Box([(0, 1)] * 2).sobol(24), 0, 5.0, axis=1)  # with an input that is dropped
    y = -np.exp(np.column_stack([x[:, 1] * x[:, 2], np.sin(3 * x[:, 1]) + x[:, 2]]))
    yield nl.fit(x, y, transform="log", effort="low")


def models_of_every_kind():
    yield from (make() for make in MODELS.values())
    yield export_models.levels_and_angle()  # with a level that has no runs
    x, many = points(15, 2), points(30, 2, seed=1)
    slopes = np.exp(x[:, :1] * x[:, 1:]) * x[:, ::-1] + 3 * np.cos(3 * x) * [1, 0]
    yield nl.fit(x, wave(x), gradients=slopes, effort="low")
    yield nl.fit(x, wave(x), cheap=(many, 0.8 * wave(many) + many[:, 0] ** 2), effort="low")
    grid = np.array([(a, b) for a in (0, 0.5, 1) for b in np.linspace(0, 1, 12)])
    yield nl.fit(grid, wave(grid), effort="low")
    host, other = (export_models.given(kernels.Matern(nu, 0.5), 20) for nu in (1.5, 2.5))
    parts = (s.fitted.response.parts[0].expansion for s in (host, other))
    yield with_part(host, expansion=Corrected(*parts, 0.7))


@cache
def packed():
    every = [*given_models(), *models_of_every_kind()]
    return [(s.coded, *explorer_data(s, np.arange(len(s.outputs)))) for s in every]


@pytest.fixture
def evaluate(reader, tmp_path):
    """Gives the browser's values, lower and upper ends, and flags, for data and points."""
    folder, names = files("noiseless.plots") / "templates", ("arithmetic", "model", "system")
    source = "".join((folder / f"{name}.js").read_text("utf-8") for name in names)
    source += """function evaluated(data, points) {
      const model = new Model(data);
      [...model.prepare()];
      const each = (step) => points.map((point) => model.at(point)[step].all());
      return [...["value", "low", "high"].map(each), points.map((point) => model.isOutside(point))];
    }"""
    (tmp_path / "bare.html").write_text(f"<body><script>{source}</script>", "utf-8")
    reader.driver.get((tmp_path / "bare.html").as_uri())

    def run(data, x):
        script = "return JSON.stringify(evaluated(...JSON.parse(arguments[0])))"
        results = json.loads(reader.run(script, json.dumps([data, x.tolist()])))
        return [np.array(each, float) for each in results]

    return run


def walk(s):
    """Points that differ in one input at a time, as when sliders move; then in all; then beyond."""
    x, is_number = s.coded.x, [name not in s.levels for name in s.inputs]
    points = x[:6].copy()
    points[1:4] = points[0]
    points[1, 0], points[2, -1] = points[4, 0], points[4, -1]
    between, beyond = (x[:6] + x[-6:]) / 2, x[:2] + np.ptp(x, axis=0)
    return np.vstack([points, np.where(is_number, np.vstack([between, beyond]), x[0])])


def test_the_browser_has_the_model_its_interval_and_its_region(evaluate):
    flags = []
    for s, data, caveats in packed():
        x = walk(s)
        if s.levels:
            x[0, s.inputs.index(next(iter(s.levels)))] = len(next(iter(s.levels.values()))) - 1
        values, low, high, outside = evaluate(data, x)
        expected, *ends = (each.reshape(values.shape) for each in (s(x), *s.interval(x)))
        size, width = np.abs(expected).max(axis=0), ends[1] - ends[0]
        assert not caveats
        assert (np.abs(values - expected) <= 1e-11 * size).all(), s
        # Two digits of a width are shown. At a run a variance is all rounding, and may differ.
        rounding = np.abs(values - expected) + 1e-14 * size
        slack = 0.01 * np.maximum(width, np.median(width[6:12], axis=0)) + rounding
        assert (np.abs(np.array([low, high]) - ends) <= slack).all(), s
        assert np.array_equal(outside, s.outside(x))
        flags += outside.tolist()
    assert 0.1 < np.mean(flags) < 0.5


def test_the_browser_flags_corners_holes_surfaces_and_sweeps(evaluate):
    u = points(400, 2)
    sweep = np.linspace(0, 1, 9)[:, None]
    for x in (
        100 ** u[u.sum(axis=1) < 1.2],
        u[np.hypot(*(u - 0.5).T) > 0.3],
        np.column_stack([u[:60], u[:60].sum(axis=1)]),
        np.unique(np.vstack([sweep * [1, 0], sweep * [0, 1]]), axis=0),
    ):
        s = nl.fit(x, x[:, 0], kernels.Matern(0.5, 10.0))
        asked = np.vstack([x[:5], x.max(axis=0) * points(20, x.shape[1], seed=3)])
        flags = evaluate(explorer_data(s, np.arange(1))[0], asked)[3]
        assert np.array_equal(flags, s.outside(asked)) and 0 < flags.mean() < 1


def test_a_stand_in_says_so_and_how_close_it_is(evaluate, monkeypatch):
    monkeypatch.setattr("noiseless.plots.packing._MOST_CENTRES", 32)
    s = fitted(1, 64, kernel=kernels.Brownian())
    data, (words, _) = explorer_data(s, np.arange(1))
    stated = float(re.search(r"stand-in.* RMS of (\S+) standard", words)[1])
    x = np.linspace(s.x.min(), s.x.max(), 200)[:, None]
    values = evaluate(data, x)[0].ravel()
    assert np.sqrt(np.mean((values - s(x)) ** 2)) / s(x).std() == pytest.approx(stated, rel=0.3)
    assert stated < 1e-3


def test_an_approximate_interval_says_so_and_how_close_it_is(evaluate, monkeypatch):
    monkeypatch.setattr("noiseless.plots.packing._MOST_WORK", 0)
    s = fitted(3, 80, kernel=kernels.Matern(2.5, 1.0))
    data, (words,) = explorer_data(s, np.arange(1))
    stated = float(re.search(r"approximates.* factor of (\S+) of", words)[1])
    x = nl.Box([(0.11, 0.99)] * 3).sobol(200, seed=7)
    _, low, high, _ = evaluate(data, x)
    ratios = (high - low).ravel() / np.ptp(s.interval(x), axis=0)
    assert np.exp(np.quantile(np.abs(np.log(ratios)), 0.9)) == pytest.approx(stated, abs=0.15)
    assert 1 < stated < 2 and not data["exact"]


def test_the_browser_has_composed_models_whole_and_in_part(evaluate, monkeypatch):
    monkeypatch.setattr("noiseless.plots.explorer._MOST_TABULATED", 16)
    for s in map(composed, COMPOSED):
        every, x = np.arange(len(s.outputs)), walk(s)[:12]
        for columns in (every, every[::2], every[-1:]):
            data, caveats = explorer_data(s, columns)
            assert "stand-in" not in " ".join(caveats)
            values, truth = evaluate(data, x)[0], s(x)[:, columns]
            assert (np.abs(values - truth) <= 1e-11 * np.abs(truth).max(axis=0)).all()


def test_a_page_holds_only_the_columns_that_it_shows():
    data, _ = explorer_data(composed(wide_fields), np.arange(1, 1500, 100))
    assert max(step["width"] for step in data["steps"] if step["kind"] != "Nearest") == 15
    data, _ = explorer_data(MODELS["field"](), np.arange(1, 40, 2))
    assert max(step["width"] for step in data["steps"]) == 20 and data["exact"]
