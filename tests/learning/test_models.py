"""What every model that a candidate proposes must do, and what its held-out residuals are."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from designs import fresh, halton

import noiseless as nl
from noiseless.expansions.kernel import solve as dense
from noiseless.expansions.transform import Transform
from noiseless.kernels import Matern
from noiseless.learning import select
from noiseless.learning.assessment.error_bars import Assessment
from noiseless.learning.average import weighed
from noiseless.learning.candidates.embedding import kernels_in_numbers
from noiseless.learning.candidates.kernel.candidates import kernel_on_more_runs, searched_kernels
from noiseless.learning.candidates.kernel.output_warps import warped_outputs
from noiseless.learning.candidates.network.candidates import networks
from noiseless.learning.candidates.patches import Patches
from noiseless.learning.candidates.series.candidates import exact_polynomial, sparse_series
from noiseless.learning.chaining import explained_by
from noiseless.learning.fields.curves import as_curves
from noiseless.learning.fields.wide import assessed_field
from noiseless.learning.given_kernel import given_model
from noiseless.learning.locations import Fold, RunLocations
from noiseless.learning.match_columns import match_columns
from noiseless.learning.multifidelity import corrected, guided
from noiseless.learning.task import Task
from noiseless.runs.settings import Settings

X = halton(48)
TIMES = np.linspace(0, 1, 33)


def smooth(x):
    return np.exp(x[:, 0] * x[:, 1]) - 2


def crease(x):
    return np.abs(x[:, 0] + x[:, 1] ** 2 - 0.7)


def creased_curves(x):
    return crease(x)[:, None] * TIMES + smooth(x)[:, None] * np.cos(2 * TIMES)


def task_of(y, x=X, effort="low", kinds=(), **settings):
    """With a watcher and workers that cannot be pickled."""
    y = y.reshape(len(x), -1)
    inputs, outputs = tuple("abc"[: x.shape[1]]), tuple(f"y{k}" for k in range(y.shape[1]))
    sites = RunLocations(x, fresh(300, x.shape[1]), kinds=kinds)
    settings = Settings(effort=effort, **settings)
    return Task(sites, y, inputs, outputs, settings, lambda *_: None, ThreadPoolExecutor(1))


def kernel_of(task):
    return Assessment(task, next(searched_kernels(task, [])))


def after_a_kernel(candidate, task):
    return next(iter(candidate(task, [kernel_of(task)])))


def cheap_model(y):
    s = nl.fit(X, y, effort="low")
    return s, match_columns(s.fitted, s.fitted.runs, X, np.arange(2))[s.outputs[0]]


def mean():
    task = task_of(crease(X))
    kernels = Matern(1.5, 0.5), Matern(1.5, 2.0)
    members = [given_model(each, task, np.ones(len(X)))[0] for each in kernels]
    model = weighed(sorted(members, key=lambda each: each.loss)).model
    assert "weighted mean" in model.words
    return task, model


def chain():
    source, task = kernel_of(task_of(smooth(X))), task_of(np.abs(smooth(X) + 0.7))
    return task, next(explained_by([source], task, [kernel_of(task)]))


def with_cheap():
    task = task_of(2 * crease(X[:12]) + X[:12, 0], X[:12])
    return task, guided(kernel_of(task), cheap_model(crease(X))[1]).model


def with_cheap_field():
    s, cheap = cheap_model(creased_curves(X))
    task = task_of(2 * s(X[:12]) + X[:12, :1], X[:12])
    cheap = replace(cheap, outputs=np.arange(len(TIMES)))
    return task, corrected(task, assessed_field(task), cheap, assessed_field).model


def long_table():
    x = np.c_[np.repeat(X[:12], 9, axis=0), np.tile(TIMES[::4], 12)]
    task = task_of(creased_curves(X[:12])[:, ::4].ravel(), x)
    return task, as_curves(task).model


def proposed(candidate, y, x=X, **options):
    return lambda: (task := task_of(y(x), x, **options), after_a_kernel(candidate, task))


def made(make, y, x=X, **options):
    return lambda: (task := task_of(y(x), x, **options), make(task))


ANGLE = (nl.Angle(0, 1),)
MODELS = {
    "kernel": proposed(searched_kernels, smooth),
    "more runs": proposed(kernel_on_more_runs, lambda x: np.exp(x[:, 0]), halton(520, 1)),
    "warped": proposed(warped_outputs, lambda x: np.tanh(3 * x[:, 0] - 2 * x[:, 1])),
    "polynomial": proposed(exact_polynomial, lambda x: x[:, 0] * x[:, 1] - 1),
    "series": made(
        lambda task: next(sparse_series(task, [given_model(Matern(0.5), task, np.ones(48))[0]])),
        smooth,
    ),
    "networks": proposed(networks, crease, effort="normal"),
    "embedded": proposed(
        kernels_in_numbers,
        lambda x: np.cos(2 * np.pi * x[:, 0]) * x[:, 1],
        effort="normal",
        kinds=ANGLE,
    ),
    "patches": made(lambda task: Patches(task, Transform(), None).model(), smooth, halton(300)),
    "given": made(lambda task: given_model(Matern(1.5), task, np.ones(48))[0].model, smooth),
    "field": made(lambda task: assessed_field(task).model, creased_curves),
    "mean": mean,
    "chain": chain,
    "cheap": with_cheap,
    "cheap field": with_cheap_field,
    "curves": long_table,
}


@pytest.mark.parametrize("name", MODELS)
def test_a_pickled_model_is_learned_again_as_the_original_is(name):
    task, model = MODELS[name]()
    fold, new = Fold(task.x[:, 0] > 0.85, (0,)), task.sites.probes
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.solution.expansion.values(new), model.solution.expansion.values(new))
    assert np.array_equal(copy.without(fold).values(new), model.without(fold).values(new))


def test_held_out_predictions_of_a_learned_kernel_are_those_of_refits(monkeypatch):
    monkeypatch.setattr(select, "CANDIDATES", {searched_kernels: 1})
    monkeypatch.setattr(select, "weighed", lambda ranking: ranking[0])
    x, y = X[:20], crease(X[:20]) - 0.3
    s = nl.fit(x, y, effort="low")
    model = select.choose([task := task_of(y, x)])[0].model
    assert np.allclose(model.solution.expansion.values(X)[:, 0], s(X))
    assert model.solution.optimism.max() > 1.2
    for run in range(len(x)):
        data = task.observations(np.delete(np.arange(len(x)), run), Transform())
        kernel, ridge = model.solution.expansion.kernel, np.full(len(data), model.noise)
        refit = dense.solve(kernel, data, ridge, model.solution.precision, constant=True)
        assert s.held_out[run] == pytest.approx(refit.expansion.values(x)[run, 0], abs=1e-8)
    assert s.report.held_out_error == pytest.approx(
        np.sqrt(np.mean((s.held_out - y) ** 2)) / y.std()
    )


def test_held_out_predictions_of_a_mean_are_the_mean_of_refits():
    task, model = mean()
    held_out = Assessment(task, model).held_out
    for run in range(0, len(X), 6):
        refit = model.without(Fold(np.arange(len(X)) == run))
        assert held_out[run] == pytest.approx(refit.values(X)[run], abs=1e-8)


def test_a_curve_of_33_points_keeps_the_models_that_its_points_have_alone(tmp_path):
    x, new = halton(60), fresh(500)
    true, s = creased_curves(new), nl.fit(x, creased_curves(x))
    assert len(s.report.accounts) == 1 and "smooth pieces" in s.report.accounts[0].model
    error, (low, high) = np.std(s(new) - true), s.interval(new)
    assert error < np.std(nl.fit(x, creased_curves(x), effort="low")(new) - true) / 3
    assert np.mean((low <= true) & (true <= high)) > 0.8
    s.save(tmp_path / "s.npz")
    assert np.array_equal(nl.load(tmp_path / "s.npz").std(new), s.std(new))
