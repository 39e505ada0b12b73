import importlib
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from export_models import points, wave
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import noiseless as nl
from noiseless.sklearn import NoiselessRegressor

X, NEW = points(30, 2), points(20, 2, seed=1)


@pytest.mark.parametrize(
    "estimator",
    [NoiselessRegressor(effort="low"), NoiselessRegressor(nl.kernels.Matern(1.5, 3.0))],
    ids=["learned", "given"],
)
def test_it_passes_scikit_learn_s_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    check_dataframe_column_names_consistency("NoiselessRegressor", estimator)


def test_it_is_the_same_fit_as_the_function_s():
    options = {"effort": "low", "domain": nl.Box([(0, 1)] * 2)}
    estimator = NoiselessRegressor(output_transform="log", random_state=3, **options)
    values, std = estimator.fit(X, wave(X)).predict(NEW, return_std=True)
    surrogate = nl.fit(X, wave(X), transform="log", seed=3, **options)
    np.testing.assert_array_equal(values, surrogate(NEW))
    np.testing.assert_array_equal(std, surrogate.std(NEW))


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.floats(0.1, 2), st.floats(1e-6, 1), st.integers(2, 30))
def test_with_a_ridge_it_is_kernel_ridge_regression(length, ridge, n):
    x, y = X[:n], np.column_stack([wave(X), X[:, 1]])[:n]
    ours = NoiselessRegressor(nl.kernels.Gaussian(length), ridge).fit(x, y)
    theirs = KernelRidge(alpha=n * ridge, kernel="rbf", gamma=0.5 / length**2).fit(x, y)
    np.testing.assert_allclose(ours.predict(NEW), theirs.predict(NEW), atol=1e-8)


def test_its_errors_are_correlated_as_a_gaussian_process_s():
    ours = NoiselessRegressor(nl.kernels.Matern(1.5, 0.4)).fit(X, wave(X))
    theirs = GaussianProcessRegressor(Matern(0.4, nu=1.5), alpha=0, optimizer=None).fit(X, wave(X))
    ratio = ours.predict(NEW, return_std=True)[1] / theirs.predict(NEW, return_std=True)[1]
    expected = ratio[:, None] * theirs.predict(NEW, return_cov=True)[1] * ratio
    np.testing.assert_allclose(ours.surrogate_.covariance(NEW), expected, 1e-8, 1e-14)


def test_data_frames_keep_their_names_through_a_pipeline():
    x = pd.DataFrame(X, columns=["span", "sweep"])
    y = pd.DataFrame({"lift": x.span**2 * x.sweep, "drag": x.span - x.sweep})
    pipeline = make_pipeline(StandardScaler(), NoiselessRegressor(effort="low"))
    pipeline.set_output(transform="pandas").fit(x, y)
    surrogate = pipeline[-1].surrogate_
    assert (surrogate.inputs, surrogate.outputs) == (("span", "sweep"), ("lift", "drag"))
    values, std = pipeline.predict(pd.DataFrame(NEW, columns=x.columns), return_std=True)
    assert std.shape == values.shape
    np.testing.assert_allclose(values[:, 0], NEW[:, 0] ** 2 * NEW[:, 1], atol=1e-12)
    assert cross_val_score(pipeline, x, y.lift, cv=3).min() > 1 - 1e-12


def test_names_are_checked_by_a_scikit_learn_that_sees_only_those_of_pandas(monkeypatch):
    def names_of(frame):
        return frame.columns.to_numpy(object) if isinstance(frame, pd.DataFrame) else None

    monkeypatch.setattr("sklearn.utils.validation._get_feature_names", names_of)
    x = pl.DataFrame(X, ["span", "sweep"])
    estimator = NoiselessRegressor(nl.kernels.Matern(1.5)).fit(x, wave(X))
    np.testing.assert_allclose(estimator.predict(x), wave(X))
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(x.select("sweep", "span"))


def test_a_grid_search_finds_the_better_kernel():
    kernels = [nl.kernels.Matern(0.5, 1.0), nl.kernels.Gaussian(1.0)]
    search = GridSearchCV(NoiselessRegressor(), {"kernel": kernels}, cv=3).fit(X, wave(X))
    assert search.best_params_["kernel"] == kernels[1]


@pytest.mark.parametrize(
    "bad",
    [
        {"effort": "great"},
        {"output_transform": "root"},
        {"ridge": -1},
        {"random_state": -1},
        {"random_state": "a"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named_when_fitting(bad):
    (name,) = bad
    with pytest.raises(nl.InputError, match=name):
        NoiselessRegressor(**bad).fit(X, wave(X))


def test_it_is_reached_from_the_package_but_not_by_a_star_import():
    assert nl.sklearn.NoiselessRegressor is NoiselessRegressor
    assert "sklearn" not in nl.__all__


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "noiseless.sklearn")
    with pytest.raises(ImportError, match=r"pip install -U scikit-learn"):
        importlib.import_module("noiseless.sklearn")


def test_options_may_differ_by_output():
    y = pd.DataFrame({"lift": np.exp(X[:, 0]), "drag": 1 + X[:, 1]})
    options = {"output_transform": {"drag": "log", "lift": "none"}, "bounds": {"drag": (1, 2)}}
    surrogate = NoiselessRegressor(effort="low", **options).fit(X, y).surrogate_
    assert surrogate.report.transform.tolist() == ["none", "log"]
    assert surrogate.fitted.settings.bounds[1] == (1, 2)
    with pytest.raises(nl.InputError, match=r"output_transform: .* 'drag'; use one of y1"):
        NoiselessRegressor(**options).fit(X, y.to_numpy())
