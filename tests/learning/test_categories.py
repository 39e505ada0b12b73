"""Categories, angles and switches in the default fit, its error bars and its report."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton
from scipy.interpolate import BarycentricInterpolator

import noiseless as nl
from noiseless.expansions.transform import Transform
from noiseless.kernels import Brownian, Gaussian, Matern, Tensor, VonMises
from noiseless.learning.assessment.error_bars import Assessment
from noiseless.learning.candidates.embedding import in_a_row, with_encoded_inputs
from noiseless.learning.candidates.kernel.candidates import kernel_model, search_kernels
from noiseless.learning.candidates.patches import tuned_patches
from noiseless.learning.locations import RunLocations
from noiseless.learning.task import Task
from noiseless.region.probes import typical_points
from noiseless.region.region import Region
from noiseless.runs.settings import Settings

SIZES = np.array([0.2, 1.0, 0.22, 0.6, 0.98, 0.21])
NAMES = np.array(list("abcdef"), object)


def metals(u, names=NAMES):
    codes = (u[:, 1] * len(SIZES)).astype(int)
    return pd.DataFrame({"t": u[:, 0], "metal": names[codes]}), np.sin(3 * u[:, 0] + SIZES[codes])


def error(s, x, y):
    return np.sqrt(np.mean((s(x) - y) ** 2)) / y.std()


def coverage(s, x, y):
    low, high = s.interval(x)
    return np.mean((low <= y) & (y <= high))


def words(s):
    return " ".join(str(s.report).split())


def level_by_level(runs, y):
    """The polynomial through each level's own runs."""
    curves = {
        name: BarycentricInterpolator(own["t"], y[own.index]) for name, own in runs.groupby("metal")
    }
    return lambda x: np.array([curves[name](t) for t, name in x.to_numpy()])


@pytest.fixture(scope="module")
def by_metal():
    return nl.fit(*metals(halton(30)), effort="low")


def test_levels_share_their_runs_and_the_report_says_which_are_alike(by_metal):
    x, y = metals(fresh(500))
    assert error(by_metal, x, y) < error(level_by_level(*metals(halton(30))), x, y) / 30
    assert error(by_metal, x, y) < 3 * by_metal.report.error
    assert coverage(by_metal, x, y) > 0.8
    assert "These levels of metal act alike: a, c, f; b, e." in words(by_metal)
    assert by_metal.report.to_dict()["outputs"]["y"]["importance"]["metal"] > 0.02


@pytest.mark.parametrize("declared", [False, True])
def test_the_names_and_order_of_levels_do_not_matter(by_metal, declared):
    names, u = np.array(["z", "m", "q", "b", "y", "k"], object), fresh(200)
    domains = [{"t": (0, 1), "metal": nl.Category(sorted(each))} for each in (NAMES, names)]
    fits = [
        nl.fit(*metals(halton(30), each), domain=domain if declared else None, effort="low")
        for each, domain in zip((NAMES, names), domains, strict=True)
    ]
    first, second = fits[0](metals(u)[0]), fits[1](metals(u, names)[0])
    assert np.abs(first - second).max() < 1e-3 * fits[0].report.absolute_error
    assert fits[0].report.error == pytest.approx(fits[1].report.error, 1e-3)


def test_a_level_without_runs_is_flagged_and_has_wide_intervals():
    x, y = metals(halton(40))
    kept = x["metal"] != "d"
    domain = {"t": (0, 1), "metal": nl.Category(NAMES)}
    s = nl.fit(x[kept], y[kept], domain=domain, effort="low")
    alone, (x, y) = level_by_level(x[kept], y), metals(fresh(300, margin=0.05))
    unrun = (x["metal"] == "d").to_numpy()
    assert np.array_equal(s.outside(x), unrun)
    assert coverage(s, x[unrun], y[unrun]) == 1
    assert error(s, x[~unrun], y[~unrun]) < error(alone, x[~unrun], y[~unrun])
    assert "No usable run has metal = d" in words(s)


def test_a_polynomial_is_not_believed_at_a_level_with_one_run():
    def lines(t, codes):
        x = pd.DataFrame({"t": t, "metal": NAMES[codes]})
        return x, np.take([1, 2, 3.5, -1], codes) * t + np.take([0, 1, 0.3, 2], codes)

    s = nl.fit(*lines(halton(31, 1)[:, 0], np.append(np.arange(30) % 3, 3)), effort="low")
    x, y = lines(np.linspace(0.05, 0.95, 50), np.full(50, 3))
    assert np.sqrt(np.mean((s(x) - y) ** 2)) < 3 * np.sqrt(np.mean(s.std(x) ** 2))


def odd_one_out(t, codes, last):
    """The levels before the last differ only by an offset."""
    x = pd.DataFrame({"t": t, "metal": NAMES[codes] if last > 1 else 1.0 * codes})
    return x, np.sin(2 * t) + 0.7 * codes + (codes == last) * 0.3 * np.cos(4 * t)


@pytest.mark.parametrize(("last", "runs"), [(3, 1), (3, 2), (1, 1)])
def test_levels_of_one_shape_do_not_vouch_for_another_that_has_hardly_a_run(last, runs):
    codes = np.append(np.arange(30) % last, [last] * runs)
    s = nl.fit(*odd_one_out(halton(30 + runs, 1)[:, 0], codes, last), effort="low")
    t = np.linspace(0.05, 0.9, 50)
    assert coverage(s, *odd_one_out(t, np.full(50, last), last)) > 0.9
    assert s.std(odd_one_out(t, np.zeros(50, int), last)[0]).max() < 0.01


def test_a_model_that_needs_every_run_of_a_level_is_not_sure_there():
    t, codes = halton(34, 1)[:, 0], np.append(np.arange(30) % 3, [3] * 4)
    s = nl.fit(*odd_one_out(t, codes, 3), effort="low")
    assert coverage(s, *odd_one_out(np.linspace(0.05, 0.9, 50), np.full(50, 3), 3)) > 0.9


@pytest.mark.parametrize("runs", [7, 10])
def test_the_misses_at_an_odd_level_widen_its_intervals_and_no_others(runs):
    def f(u, codes):
        x, odd = pd.DataFrame(u).assign(metal=NAMES[codes]), 0.3 * np.cos(u @ [4, 2])
        return x, np.sin(2 * u[:, 0]) + u[:, 1] ** 2 + 0.7 * codes + (codes == 3) * odd

    codes = np.append(np.arange(45) % 3, [3] * runs)
    s = nl.fit(*f(np.random.default_rng(0).random((len(codes), 2)), codes), effort="low")
    assert coverage(s, *f(fresh(200), np.full(200, 3))) > 0.9
    assert np.median(s.std(f(fresh(200), np.zeros(200, int))[0])) < 1e-3


def wind(u):
    turn = 2 * np.pi * u[:, 0]
    return u * [360, 1], np.exp(np.cos(turn - 1)) * (1 + u[:, 1])


WIND = {"heading": nl.Angle(0, 360), "speed": (0, 1)}


def assert_periodic(s):
    """Of the model itself, which exporters read, since points are wrapped on their way in."""
    model, x = s.fitted.response, wind(fresh(50))[0]
    for turns in (-1, 2):
        moved = x + np.array([360 * turns, 0])
        assert np.allclose(model.values(moved), model.values(x), 0, 1e-9)
        assert np.allclose(model.gradient(moved), model.gradient(x), 0, 1e-9)
        assert np.allclose(model.std(moved), model.std(x), 1e-3, 1e-12)


@pytest.mark.parametrize("kernel", [None, Gaussian((100, 2)) + 0.01 * Matern(2.5, (400, 5))])
def test_an_angle_is_periodic_and_bridges_its_ends(kernel):
    x, y = wind(halton(60))
    kept = np.abs(x[:, 0] - 180) < 165
    s = nl.fit(x[kept], y[kept], kernel, domain=WIND, effort="low")
    seam = fresh(200) * [0.06, 1] - [0.03, 0]
    assert np.abs(s(wind(seam)[0]) - wind(seam)[1]).max() < 0.02
    assert_periodic(s)
    assert_periodic(s.compress(0.01))


def test_a_series_in_an_angle_is_exact_with_its_gradient():
    x = wind(halton(30))[0]
    s = nl.fit(x, x[:, 1] * np.sin(np.radians(2 * x[:, 0])), domain=WIND, effort="low")
    turn, speed = np.radians(2 * 37.0), 0.4
    slopes = [speed * np.cos(turn) * np.radians(2), np.sin(turn)]
    assert np.allclose(s.gradient([[37.0, speed]]), [slopes], 0, 1e-12)


def test_a_given_kernel_must_suit_its_inputs():
    x, y = metals(halton(30))
    s = nl.fit(x, y, Tensor([Brownian(), Gaussian(2.0)]))
    assert np.allclose(s(x), y, 0, 1e-9)
    with pytest.raises(ValueError, match="would take metal for a plain number"):
        nl.fit(x, y, Brownian())
    x, y = wind(halton(20))
    with pytest.raises(ValueError, match="would take heading for a plain number"):
        nl.fit(x, y, Brownian(), domain=WIND)
    turns = {"heading": nl.Angle(0, 1), "speed": (0, 1)}
    s = nl.fit(x / [360, 1], y, Tensor([VonMises(1), Gaussian(2.0)]), domain=turns)
    assert error(s, fresh(100), wind(fresh(100))[1]) < 0.05


def test_the_region_of_an_angle_is_an_arc_that_may_cross_its_ends():
    x = np.column_stack([(330 + 60 * halton(40)[:, 0]) % 360, halton(40)[:, 1]])
    region = Region(x, [nl.Angle(0, 360)])
    headings = np.array([[0, 0.5], [720, 0.5], [345, 0.5], [-15, 0.5], [180, 0.5], [40, 0.5]])
    assert region.outside(headings).tolist() == [False] * 4 + [True] * 2
    assert not region.outside(x).any()
    typical = typical_points(region, 256)[:, 0]
    assert len(typical) > 250
    assert np.all(np.abs(typical - 180) > 149)


def test_the_region_keeps_to_each_levels_own_range_and_properties():
    u = halton(200)
    codes = (3 * u[:, 0]).astype(int)
    x = np.column_stack([codes, u[:, 1] / np.where(codes == 1, 2, 1), np.take([7, 2, 8], codes)])
    region = Region(x, [nl.Category(list("abc"))])
    assert region.outside(np.array([[1, 0.3, 2], [1, 0.8, 2]])).tolist() == [False, True]
    typical = typical_points(region, 512)
    assert {(code, density) for code, _, density in typical} == {(0, 7), (1, 2), (2, 8)}
    assert typical[typical[:, 0] == 1, 1].max() < 0.55


@pytest.mark.parametrize("levels", [(0.0, 1.0), ("coarse", "fine")])
def test_the_error_is_given_for_each_level_where_levels_differ(levels):
    folder, inputs = Path(__file__).parents[2] / "benchmarks/simulators", ["length", "taper"]
    inputs += ["nu", "angle", "mesh"]

    def both(part):
        tables = (pd.read_csv(folder / f"{name}_{part}.csv") for name in ("beam_coarse", "beam"))
        return [table.assign(mesh=level) for table, level in zip(tables, levels, strict=True)]

    coarse, fine = both("train")
    runs = pd.concat([coarse, fine[:20]], ignore_index=True)
    s = nl.fit(runs[inputs], runs["compliance"], effort="low")
    estimates = s.report.to_dict()["outputs"]["compliance"]["error_by_level"]["mesh"]
    rough, dear = estimates.values()
    assert dear > 5 * rough
    assert f"estimated error {dear:.1e} at mesh = {list(estimates)[1]}" in words(s)
    for table, estimate in zip(both("test"), (rough, dear), strict=True):
        x, y = table[inputs], table["compliance"].to_numpy()
        assert error(s, x, y) * y.std() < 3 * estimate * runs["compliance"].std()
        assert coverage(s, x, y) > 0.8


def test_two_levels_of_a_number_are_no_switch():
    def sag(x):
        return x[:, 0] * (x[:, 1] / x[:, 2]) ** 3

    x = np.array(list(product(np.linspace(1, 3, 6), [10.5, 20.5], [2.5, 4.5])))
    s, new = nl.fit(x, sag(x), effort="low"), x.min(axis=0) + np.ptp(x, axis=0) * fresh(500, 3)
    assert error(s, new, sag(new)) < 3 * s.report.error
    assert "x2 (2), x3 (2)" in words(s) or "x3 (2), x2 (2)" in words(s)


def test_taking_a_column_for_a_switch_is_said():
    x = np.array(list(product(np.linspace(0, 1, 8), [0, 1])))
    y = x[:, 0] ** 2 + x[:, 1]
    assert "takes x2 to be only ever 0 or 1" in words(nl.fit(x, y, effort="low"))
    assert nl.fit(x, y, domain=[(0, 1)] * 2, effort="low").report.error > 0.1


@pytest.mark.parametrize(
    ("baseline", "arms"), [(0.0, (7, 4, 3)), (0.5, (9, 2, 5)), (0.0, (7, 2, 2))]
)
def test_sweeps_of_any_length_say_that_interactions_are_untested(baseline, arms):
    def response(x):
        a, b, c = x.T
        return (1 + a) * (1 + b * b + np.sin(2 * c))

    sweeps = [
        baseline + np.outer(np.linspace(0, 1, count) - baseline, axis)
        for count, axis in zip(arms, np.eye(3), strict=True)
    ]
    x = np.unique(np.vstack(sweeps), axis=0)
    s = nl.fit(x, response(x), domain=[(0, 1)] * 3, effort="low")
    assert "No run varies two of x1, x2, x3 together" in words(s)
    assert coverage(s, fresh(500, 3), response(fresh(500, 3))) > 0.8


def test_patches_take_levels_and_an_angle():
    def runs(u):
        codes, turn = (3 * u[:, 1]).astype(int), 2 * np.pi * u[:, 0]
        return np.column_stack([360 * u[:, 0], codes]), np.abs(np.sin(turn + SIZES[codes]))[:, None]

    (x, y), (new, true) = runs(halton(1600)), runs(fresh(1024))
    sites = RunLocations(x, new, kinds=(nl.Angle(0, 360), nl.Category(list("abc"))))
    task = Task(sites, y, ("turn", "metal"), ("y",), Settings(effort="low"))
    few = task.subset(40)
    rough = kernel_model(task, search_kernels(task, few, [Transform()])[0], few)
    (model,) = with_encoded_inputs(tuned_patches, in_a_row)(task, [Assessment(task, rough)])
    patches = Assessment(task, model)
    assert error(patches.posterior.values, new, true) < min(0.01, 3 * patches.error[0])
    turned = patches.posterior.values(new + np.array([360, 0]))
    assert np.allclose(turned, patches.values_at_probes, 0, 1e-6)
