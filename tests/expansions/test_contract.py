"""Every class of expansion keeps the same promises, and so does whichever a fit picks."""

import pickle
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib import import_module
from multiprocessing import get_context

import numpy as np
import pytest
from built_expansions import BUILDERS
from designs import fresh, halton, relative_error
from export_models import with_part

import noiseless as nl
from noiseless.compute.doubledouble import rounded
from noiseless.expansions.base import Expansion, _Column
from noiseless.expansions.composite.chained import Chained
from noiseless.expansions.composite.ensemble import Ensemble
from noiseless.expansions.composite.reduced import Compressed, Reduced
from noiseless.expansions.formula import ClosedForm
from noiseless.expansions.kernel.brownian import BrokenLine
from noiseless.expansions.kernel.sum import KernelSum
from noiseless.expansions.legendre import LegendreSeries
from noiseless.expansions.lowered import Inputs
from noiseless.expansions.patches import Patchwork
from noiseless.expansions.transform import Transform
from noiseless.learning import effort
from noiseless.learning import outputs as parts
from noiseless.learning import select as choosing
from noiseless.learning.assessment.error_bars import Assessment
from noiseless.learning.candidates.kernel.candidates import searched_kernels
from noiseless.learning.candidates.patches import Patches
from noiseless.learning.locations import RunLocations
from noiseless.learning.task import Task
from noiseless.runs.settings import Settings


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}


def test_every_class_of_expansion_has_a_case():
    for package in map(import_module, ("noiseless.expansions", "noiseless.model")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    ours = {kind for kind in descendants(Expansion) if kind.__module__.startswith("noiseless.")}
    assert ours - {ClosedForm, _Column} == set(BUILDERS)  # a column is tested on each of them


@pytest.fixture(scope="module", params=BUILDERS, ids=lambda kind: kind.__name__)
def built(request):
    """An expansion, and points at which to ask it."""
    expansion = BUILDERS[request.param]()
    assert type(expansion) is request.param
    return expansion, fresh(40, 1 if request.param is BrokenLine else 2, margin=0.01)


def test_an_expansions_gradient_is_that_of_its_values(built):
    expansion, x = built
    rises = [expansion.values(x + h) - expansion.values(x - h) for h in 1e-6 * np.eye(x.shape[1])]
    np.testing.assert_allclose(expansion.gradient(x), np.stack(rises, -1) / 2e-6, 0, 1e-5)


def test_an_expansion_treats_a_point_alike_in_any_company(built):
    expansion, x = built
    asked = {expansion.values: 1e-12, expansion.gradient: 1e-12, expansion.variance: 1e-7}
    for ask, tol in asked.items():
        whole = ask(x)
        assert len(whole) == len(x) and ask(x[:0]).shape == whole[:0].shape
        np.testing.assert_allclose(ask(x[7:8]), whole[7:8], 0, tol * np.abs(whole).max())


def test_an_expansions_moments_are_its_values_and_its_variance(built):
    expansion, x = built
    values, variance = expansion.moments(x)
    np.testing.assert_allclose(values, expansion.values(x), 0, 1e-11)
    np.testing.assert_allclose(variance, expansion.variance(x), 1e-9)
    assert variance.shape == (len(x),) and (variance >= 0).all()


def test_an_expansions_covariance_is_one_and_is_part_of_its_variance(built):
    expansion, x = built
    covariance, variance = expansion.covariance(x), expansion.variance(x)
    matrix, slack = rounded(covariance.rows(slice(0, len(x)))), 1e-7 * variance.max()
    np.testing.assert_allclose(matrix, matrix.T, 0, slack)
    np.testing.assert_allclose(matrix.diagonal(), rounded(covariance.diagonal), 0, slack)
    assert np.linalg.eigvalsh(matrix).min() >= -slack
    assert (matrix.diagonal() <= variance + slack).all()


def test_an_expansions_column_is_one_of_its_functions(built):
    expansion, x = built
    last = expansion.values(x).shape[1] - 1
    column = expansion.column(last)
    np.testing.assert_allclose(column.values(x), expansion.values(x)[:, last:], 0, 1e-12)
    np.testing.assert_allclose(column.gradient(x), expansion.gradient(x)[:, last:], 0, 1e-11)
    assert np.array_equal(column.variance(x), expansion.variance(x))
    diagonals = (rounded(each.covariance(x).diagonal) for each in (column, expansion))
    assert np.array_equal(*diagonals)


def test_an_expansion_describes_itself(built):
    expansion, x = built
    inputs = Inputs(x.shape[1])
    assert expansion.lowered(inputs).width == expansion.values(x).shape[1]
    assert expansion.lowered_variance(inputs).width == 1
    assert len(expansion.structure().regularity) in (0, x.shape[1])
    assert expansion.cost() > 0 and expansion.size_in_words()
    assert (expansion.spectrum().values >= 0).all()


def test_an_expansion_is_the_same_from_a_file_and_from_a_pickle(built, tmp_path):
    expansion, x = built
    host = nl.fit(x, expansion.values(x), nl.kernels.Matern(0.5, 1.0))
    with_part(host, expansion=expansion).save(tmp_path / "model.npz")
    stored = nl.load(tmp_path / "model.npz").fitted.response.parts[0].expansion
    for copy in (stored, pickle.loads(pickle.dumps(expansion))):
        assert type(copy) is type(expansion)
        assert np.array_equal(copy.values(x), expansion.values(x))
        assert np.array_equal(copy.variance(x), expansion.variance(x))


def hills(x):
    return np.exp(-8 * ((x - 0.4) ** 2).sum(axis=1)) + np.sin(4 * x[:, 0] * x[:, 1])


def cone(x):
    return np.hypot(x[:, 0] - 0.3, x[:, 1] - 0.6) ** 1.5 - 0.2


def nearly_polynomial(x):
    return np.exp(x[:, 0] * x[:, 1] + x[:, 2] / 2) - x[:, 3] ** 3 * x[:, 4] - 1


def front(x):
    return np.tanh(12 * (x[:, 0] - 0.3 - 0.4 * x[:, 1] ** 2 + 0.1 * x[:, 2])) + x[:, 2]


def front_and_its_peak(x):
    easy = np.sin(2 * x[:, 0] + 3 * x[:, 1] ** 2) + x[:, 0] * x[:, 2]
    return np.column_stack([1 / (1 + 30 * (easy - 0.5) ** 2) - 0.5, easy])


def curve(x):
    times = np.linspace(0.1, 3, 80)
    return np.exp(-x[:, :1] * times) * np.cos((1 + x[:, 1:]) * times)


SOLVERS = {  # function, inputs, runs, the solver's kind, error to beat
    "dense": (hills, 2, 150, KernelSum, 1e-3),
    "ensemble": (hills, 2, 150, Ensemble, 1e-3),
    "series": (nearly_polynomial, 5, 1600, LegendreSeries, 1e-6),
    "patches": (cone, 2, 1500, Patchwork, 1e-3),
    "networks": (front, 3, 120, Ensemble, 2e-2),
    "chained": (front_and_its_peak, 3, 120, Chained, 2e-2),
    "field": (curve, 2, 50, Reduced, 1e-4),
    "compressed": (hills, 2, 150, Compressed, 2e-2),
}


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    """Brings the changes of solver down to sizes that a test can afford."""
    with pytest.MonkeyPatch.context() as patch:
        small = replace(effort._EFFORTS["low"], searched=150, solved=300, terms=200)
        patch.setitem(effort._EFFORTS, "low", small)
        yield


@pytest.fixture(scope="module", params=SOLVERS)
def case(request):
    function, dim, n, kind, target = SOLVERS[request.param]
    x = halton(n, dim)
    with pytest.MonkeyPatch.context() as patch:
        if kind is KernelSum:  # the best model alone, however close its rivals
            patch.setattr(choosing, "weighed", lambda ranking: ranking[0])
        s = nl.fit(x, function(x), effort="normal" if function is front else "low")
    assert ("neural" in str(s.report)) == (function is front)
    s = s.compress(1e-2) if kind is Compressed else s
    assert isinstance(s.fitted.response.parts[0].expansion, kind)
    return s, function, fresh(3000, dim), target


def test_values_and_an_honest_error(case):
    s, function, new, target = case
    error = np.median(relative_error(s(new), function(new)))
    assert error < target
    assert error / 3 < np.median(s.report.error) < max(10 * error, 1e-13)


def test_intervals_cover(case):
    s, function, new, _ = case
    (low, high), true = s.interval(new), function(new)
    assert np.mean((low <= true) & (true <= high)) > 0.85
    assert np.median(s.std(new)) < 6 * np.sqrt(np.mean((s(new) - true) ** 2))


def test_the_covariance_is_one_and_has_the_variance_on_its_diagonal(case):
    s, _, new, _ = case
    covariance, std = np.atleast_3d(s.covariance(new[:40])), s.std(new[:40]).reshape(40, -1)
    correlation = np.moveaxis(covariance / std / std[:, None], 2, 0)
    assert np.allclose(correlation.diagonal(0, 1, 2), 1, 0, 1e-4)
    assert np.linalg.eigvalsh(correlation).min() > -1e-4
    block = np.atleast_3d(s.covariance(new[:40], new[:7]))
    assert np.allclose((block - covariance[:, :7]) / std[:, None] / std[:7], 0, 0, 1e-4)
    beside = s.covariance(new[0], new[0] + 1e-7)
    assert np.allclose(beside, std[0] ** 2, 1e-2, 0)


def test_gradient_is_that_of_the_values(case):
    s, _, new, _ = case
    new, steps = new[:300], 1e-6 * np.eye(new.shape[1])
    slopes = np.stack([s(new + h) - s(new - h) for h in steps], axis=-1) / 2e-6
    assert np.allclose(s.gradient(new), slopes, 0, 1e-5)


def test_a_point_is_predicted_alike_in_any_company(case):
    s, _, new, _ = case
    assert np.allclose(s(new[7]), s(new)[7], 0, 1e-15)
    assert s(new[:0]).shape == s.std(new[:0]).shape == (0, *s(new).shape[1:])
    assert s.gradient(new[:0]).shape == (0, *s.gradient(new[:1]).shape[1:])


def test_far_points_are_flagged_and_uncertain(case):
    s, _, new, _ = case
    far = new[:5] + 3
    assert s.outside(far).all()
    assert np.median(s.std(far)) > 10 * np.median(s.std(new))


def test_files_and_pickles_predict_identically(case, tmp_path):
    s, _, new, _ = case
    s.save(tmp_path / "model.npz")
    for copy in (nl.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(s))):
        assert np.array_equal(copy(new), s(new))
        assert np.array_equal(copy.interval(new[:50]), s.interval(new[:50]))
        assert copy.report.to_dict() == s.report.to_dict()


def test_rough_targets_keep_improving_across_the_change_of_solver():
    new = fresh(20000)
    fits = [nl.fit(halton(n), cone(halton(n)), effort="low") for n in (300, 330, 1200, 4000)]
    dense, just_past, more, many = (relative_error(s(new), cone(new)) for s in fits)
    assert just_past < 2 * dense
    assert many < more / 2 < dense / 4


def test_more_runs_of_a_smooth_response_never_cost_a_digit():
    new = fresh(20000)
    fits = [nl.fit(halton(n), hills(halton(n)), effort="low") for n in (300, 330, 400)]
    dense, *past = (relative_error(s(new), hills(new)) for s in fits)
    assert max(past) < 3 * dense


def stretched_grid():
    return np.stack(np.meshgrid(np.linspace(0, 1, 100), np.linspace(0, 1, 25)), -1).reshape(-1, 2)


def with_a_cluster():
    return np.vstack([halton(1200), 0.7 + 1e-3 * fresh(1200)])


@pytest.mark.parametrize("design", [stretched_grid, with_a_cluster])
def test_patches_are_sound_on_uneven_designs(design, monkeypatch):
    x, new = design(), fresh(4000)
    for f, most in ((cone, 2e-3), (hills, 1e-8)):
        s = nl.fit(x, f(x), effort="low")
        assert relative_error(s(new), f(new)) < min(most, 3 * s.report.error)
    monkeypatch.setattr(parts, "as_curves", lambda task: None)  # a grid is also a family of curves
    s = nl.fit(x, cone(x), effort="low")
    assert relative_error(s(new), cone(new)) < min(2e-3, 3 * s.report.error)
    s = nl.fit(x, hills(x), effort="low")
    assert isinstance(s.fitted.response.parts[0].expansion, Patchwork)
    assert relative_error(s(new), hills(new)) < min(1e-8, 3 * s.report.error)


def test_patches_follow_a_rough_response_over_a_stretched_grid():
    x, new, settings = stretched_grid(), fresh(4000), Settings(effort="low")
    task = Task(RunLocations(x, fresh(1024)), cone(x)[:, None], ("a", "b"), ("y",), settings)
    kernel = Assessment(task, next(searched_kernels(task, [])))
    patches = Assessment(task, Patches(task, Transform(), kernel.model.trial).model())
    (low, high), true = patches.posterior.interval(new, 1.96), cone(new)[:, None]
    error = relative_error(patches.posterior.values(new), true)
    assert error < 1e-3
    assert error / 3 < patches.error < 30 * error
    assert np.mean((low <= true) & (true <= high)) > 0.85


@pytest.fixture(scope="module")
def patchwork():
    x = halton(1500)
    return nl.fit(x, cone(x), effort="low")


def test_patches_join_without_a_jump_in_value_or_slope(patchwork):
    step = np.array([1, 0.9]) / 200_000
    line = np.arange(200_000)[:, None] * step
    values, slopes = patchwork(line), patchwork.gradient(line)
    assert np.abs(np.diff(values) - (slopes[1:] + slopes[:-1]) @ step / 2).max() < 1e-10
    assert np.abs(np.diff(slopes, axis=0)).max() < 1e-3


@pytest.fixture(params=["processes", "dask"])
def executor(request):
    if request.param == "processes":
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            yield pool
        return
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client.get_executor()


def test_an_executor_gives_the_same_fit_and_predictions(patchwork, executor):
    x, new = halton(1500), fresh(70_000)
    s = nl.fit(x, cone(x), effort="low", executor=executor)
    assert np.array_equal(s(new, executor=executor), patchwork(new))


def test_compression_is_cheaper_and_within_its_tolerance():
    x, new = halton(250), fresh(3000)
    s = nl.fit(x, hills(x), kernel=nl.kernels.Gaussian(0.35))
    small = s.compress(1e-3)
    assert relative_error(small(new), s(new)) < 1e-3
    assert "times less arithmetic" in " ".join(str(small.report).split())
    assert "Not compressed" in str(s.compress(1e-17).report)


def test_a_compressed_models_report_is_of_that_model():
    x, new = halton(60), fresh(3000)
    small = nl.fit(x, hills(x), kernel=nl.kernels.Gaussian(0.35)).compress(0.1)
    report = small.report.to_dict()["outputs"]["y"]
    assert report["residual"] == pytest.approx(relative_error(small(x), hills(x)))
    typical = np.median(abs(small(new) - hills(new))) / hills(x).std()
    assert typical / 2 < report["typical_error"] < 2 * typical
    assert "compression" in report["limit"] and not report["where"]


def test_a_field_with_a_failed_value_and_a_constant_edge():
    x = halton(40)
    y = np.c_[np.zeros(40), curve(x)]
    y[3, 9] = np.nan
    s = nl.fit(x, y, effort="low")
    assert s.report.left_out == ()
    assert np.isnan(s.held_out[3, 9])
    assert abs(s(x[3])[9] - curve(x)[3, 8]) < 3 * s.std(x[3])[9] + 1e-9 < 0.01 * np.nanstd(y[:, 9])
    assert not s(fresh(5))[:, 0].any()
    assert np.isfinite(s.report.error).all()


def test_a_feature_that_only_a_few_of_many_runs_touch_is_not_overlooked():
    x = halton(6000, 1)
    y = x[:, 0] ** 2
    y[np.argsort(x[:, 0])[3000]] += 1
    for seed in range(3):
        s = nl.fit(x, y, effort="low", seed=seed)
        assert s.report.error > relative_error(s(x), y) / 3


def test_a_failure_code_in_one_output_does_not_loosen_compression():
    x, new = halton(60), fresh(1000)
    y = np.c_[hills(x), cone(x)]
    y[3, 0] = 1e30
    with pytest.warns(nl.AccuracyWarning, match="failure code"):
        s = nl.fit(x, y, effort="low")
    assert (relative_error(s.compress(1e-3)(new), s(new)) < 2e-3).all()
