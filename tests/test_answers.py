"""Answers that were once wrong and sure of themselves, against closed forms and brute force."""

import math
import warnings
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import noiseless as nl
from noiseless.cli import main

N = stats.norm()
SQUARE = {"a": (0, 1), "b": (0, 1)}
PLANE = {"a": N, "b": N}


def fitted(f, domain, n=20, **options):
    x = nl.design(domain, n, method="sobol").points
    return nl.fit(x, f(*x.T), domain=domain, effort="low", **options)


def reloaded(s, folder):
    s.save(folder / "model.npz")
    return nl.load(folder / "model.npz")


@pytest.mark.parametrize(
    ("domain", "outside", "best"),
    [
        (SQUARE, [-1, -1], [0, 0]),
        (nl.Box(SQUARE, constraint="a + 2*b >= 1"), [0, 0], [0, 0.5]),
        ({"a": (0, 1), "b": 0.5}, [0, 0], [0, 0.5]),
        (nl.Cloud([[0.5, 0.5], [0.2, 0.1], [1, 0]]), [0, 0], [0.2, 0.1]),
    ],
)
def test_an_earlier_run_outside_the_domain_is_never_the_answer(domain, outside, best):
    start = [outside, [0.5, 0.5]], [sum(outside), 1]
    found = nl.minimize(np.sum, domain, max_runs=12, start=start)
    np.testing.assert_allclose(found.x, best, atol=1e-6)
    assert not found.history[0, 2] and len(found.surrogate.x) == found.runs


@pytest.mark.parametrize("constraint", ["A + b <= 1", lambda x: x[0] + x[1] <= 1])
def test_an_optimum_keeps_to_its_constraint_after_loading(constraint, tmp_path):
    s = fitted(lambda a, b: a + 2 * b + 3 * a * b, nl.Box(SQUARE, constraint=constraint))
    for model in (s, reloaded(s, tmp_path)):
        for best in (model.maximize(), model.maximize(domain={"b": (0, 1)})):
            np.testing.assert_allclose(best.x, [1 / 3, 2 / 3], atol=1e-6)
            assert best.x.sum() <= 1
        assert model.maximize(fixed={"a": 0.8}).x[1] == pytest.approx(0.2)
    assert "breaks the fit's constraint" in s.maximize(domain=SQUARE).notes[-1]


def test_a_constraint_that_no_file_can_hold_is_asked_for_again(tmp_path):
    domain = nl.Box(SQUARE, constraint=lambda x: math.fsum(x) <= 1)
    with pytest.warns(nl.AccuracyWarning, match="could not be traced"):
        s = reloaded(fitted(lambda a, b: a + 2 * b + 3 * a * b, domain), tmp_path)
    for ask in (s.maximize, lambda: s.mean({"a": (0, 1)}), lambda: s.calibrate([1], 0.1)):
        with pytest.raises(nl.InputError, match="Give the whole domain again"):
            ask()
    assert s.maximize(domain=domain).value == pytest.approx(7 / 3, abs=1e-3)
    moments, risk = s.moments(), s.probability(below=1e-3)
    assert abs(moments.mean - 1.25) <= moments.mean_error
    assert risk.low <= 5e-7 < risk.high
    assert domain.contains(s.suggest(3)).all()


def test_the_points_that_format_2_kept_for_a_constraint_are_kept_to():
    points = nl.Box(SQUARE, constraint="a + b <= 1").sobol(8192)
    x = points[:20]
    s = nl.fit(x, x @ [1, 2] + 3 * x.prod(axis=1), domain=nl.Cloud(points), effort="low")
    best = s.maximize()
    assert best.x.tolist() in points.tolist() and "8,192 points" in str(best)
    assert s.probability(below=1e-3).high > 5e-7


def test_a_rare_event_and_a_calibration_under_a_constraint_survive_saving(tmp_path):
    s = fitted(lambda a, b: a + 2 * b**2, nl.Box(SQUARE, constraint=lambda x: x.sum() < 1.5))
    again = reloaded(s, tmp_path)
    risk, truth = again.probability(below=1e-3), 2 / 3 * 1e-3**1.5 / 2**0.5 / 0.875
    assert risk.to_dict() == s.probability(below=1e-3).to_dict()
    assert 0.97 * truth < risk.low <= truth <= risk.high < 1.03 * truth
    assert again.calibrate([2.4], 0.01, samples=200).samples.sum(axis=1).max() < 1.5


def test_a_corner_that_a_constraint_leaves_thin_counts_as_reached():
    domain = nl.Box({"a": (0, 3), "b": (0, 1)}, constraint="a + b <= 1")
    s = fitted(lambda a, b: a - b, domain, 40)
    np.testing.assert_allclose(s.maximize().x, [1, 0], atol=1e-6)
    risk = s.probability(above=0.8)
    assert 0.019 < risk.low <= 0.02 <= risk.high < 0.021


def test_naming_one_input_changes_no_other():
    x = nl.Box({"p": (1, 1000), "b": (0, 1)}, log="p").sobol(32)
    y, same = np.log(x[:, 0]) + x[:, 1], {"b": (x[:, 1].min(), x[:, 1].max())}
    s, told = (nl.fit(x, y, inputs=["p", "b"], effort="low", domain=d) for d in (None, same))
    truth = (np.log(x[:, 0].min() * x[:, 0].max()) + sum(same["b"])) / 2
    for result in (s.moments(), s.moments(same), told.moments()):
        assert result.mean == pytest.approx(truth, abs=1e-5)
        assert "logarithm of p" in result.domain
    assert s.probability(above=6).value == s.probability(above=6, domain=same).value
    assert s.mean({"b": 0}) == pytest.approx(truth - sum(same["b"]) / 2, abs=1e-5)


def test_naming_one_input_keeps_the_shape_of_the_runs_in_the_others():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.dirichlet([1, 1, 1], 80), rng.random(80)])
    y, names = np.sum((x[:, :3] - [0.6, 0.5, 0.5]) ** 2, axis=1) + x[:, 3], [*"abcT"]
    for domain in (None, {"T": (0, 1)}):
        s = nl.fit(x, y, inputs=names, effort="low", domain=domain)
        best = s.minimize(domain={"T": (0.2, 0.6)})
        np.testing.assert_allclose(best.x, [0.4, 0.3, 0.3, 0.2], atol=1e-4)
        assert s.moments({"T": 0.5}, effort="low").mean == pytest.approx(
            0.5 + 0.86 + 0.5 - 3.2 / 3, abs=0.05
        )
        np.testing.assert_allclose(s.suggest(3, domain={"T": 0.5})[:, :3].sum(axis=1), 1)


def test_runs_whose_inputs_are_dependent_say_so():
    def notes(correlation, seed):
        covariance = [[1, correlation], [correlation, 1]]
        x = np.random.default_rng(seed).multivariate_normal([0, 0], covariance, 40)
        with warnings.catch_warnings(action="ignore"):
            s = nl.fit(x, x.sum(axis=1), nl.kernels.Matern(2.5, 5))
            return " ".join(s.sobol(effort="low").notes)

    assert all("inputs are dependent" in notes(0.8, seed) for seed in range(10))
    assert not any("inputs are dependent" in notes(0, seed) for seed in range(10))


def test_draws_have_an_error_of_their_own():
    x = nl.Normal([0, 0], 3).sobol(32)  # past every draw, so that only the draws are in doubt
    s, held = nl.fit(x, x.sum(axis=1) / 3.6**0.5, effort="low"), []
    for seed in range(20):
        draws = np.random.default_rng(seed).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000)
        risk, moments = s.probability(above=3.5, domain=nl.Cloud(draws)), s.moments(nl.Cloud(draws))
        assert risk.high < 5e-3 and moments.mean_error < 0.05
        held.append([risk.low <= N.sf(3.5) <= risk.high, abs(moments.mean) <= moments.mean_error])
    assert np.mean(held, axis=0).min() >= 0.85
    assert s.moments(nl.Cloud(draws, exact=True)).mean_error < 1e-9


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_rare_level_that_holds_the_risk_is_run(place):
    levels, weights = ["new", "worn"], [0.6, 0.4 - 1e-4]
    levels.insert(place, "cracked"), weights.insert(place, 1e-4)
    domain = {"state": nl.Category(levels, weights), "load": N}
    truth = 1e-4 * N.sf(0.5) + (1 - 1e-4) * N.sf(4.5)

    def margin(x):
        return (0.5 if x[0] == "cracked" else 4.5) - x[1]

    risk = nl.failure_probability(margin, domain, max_runs=80, effort="low")
    assert risk.converged and 0.9 * truth < risk.low <= truth <= risk.high < 1.1 * truth
    x = risk.surrogate.x[risk.surrogate.x[:, 0] != "cracked"]
    blind = nl.fit(x, list(map(margin, x)), domain=domain, effort="low").probability(below=0)
    assert blind.high >= 1e-4 and "past the runs in state" in " ".join(blind.notes)


def test_the_tail_past_the_runs_is_in_the_bounds():
    s = fitted(lambda a, b: np.minimum(3.5 - a, 8 * (3.2 + b)), PLANE, 50)
    risk, level = s.probability(below=0), s.quantile(1e-3)
    assert risk.low <= 1 - N.cdf(3.5) * N.cdf(3.2) <= risk.high < 0.1
    assert level.low == -np.inf and level.to_dict()["low"] is None
    assert np.isfinite(nl.plots.exceedance(level).get_xlim()).all()
    assert 0 < s.quantile(0.5).high - s.quantile(0.5).low < 0.2


def test_an_input_that_never_varied_leaves_a_probability_open():
    s = fitted(lambda a, b: a + b, {"a": (0, 1), "b": 0.5})
    risk = s.probability(above=1, domain={"b": (0, 1)})
    assert (risk.low, risk.high) == (0, 1) and "anything from 0 to 1" in str(risk)


def test_what_the_model_rules_out_leads_with_its_bound(tmp_path):
    def margin(a, b):
        return np.exp(16 * ((a - 0.5) ** 2 + (b - 0.5) ** 2)) - 1.05

    risk = fitted(margin, SQUARE).probability(below=0)
    assert risk.low <= np.pi * np.log(1.05) / 16 <= risk.high
    assert f"is at most {risk.high:.2g}" in str(risk).splitlines()[0]
    with pytest.warns(nl.AccuracyWarning):
        risk = nl.failure_probability(lambda x: 50 + x[0], PLANE, max_runs=10, effort="low")
    risk.surrogate.save(tmp_path / "risk.npz")
    page = tmp_path / "risk.html"
    assert not CliRunner().invoke(main, ["report", f"{tmp_path}/risk.npz", "-o", page]).exit_code
    assert "<strong>at most" in page.read_text() and "0.00e+00</" not in page.read_text()


def test_an_optimum_succeeds_where_the_solver_gives_up_at_a_level_of_the_output():
    def stress(x):
        return np.sin(x @ [1.2, 0.7, 1.0]) * np.exp(x @ [0.5, -0.4, 0.2]) + x[..., 0]

    failed = []
    for seed in range(6):
        x = nl.design([(0, 1)] * 3, 36, seed=seed).points
        y = np.where(stress(x) < 1.9, stress(x), np.nan)
        best = nl.fit(x, y, domain=[(0, 1)] * 3, effort="low").maximize()
        assert best.chance >= 0.95 and best.value > np.nanmax(y) - 0.01
        assert "towards the runs that failed" in " ".join(best.notes)
        failed.append(stress(best.x) >= 1.9)
    assert sum(failed) <= 1


@pytest.mark.parametrize("code", [np.nan, -999])
def test_where_runs_failed_is_kept_and_honoured(code, tmp_path):
    x = nl.design(SQUARE, 40, method="sobol").points
    y = np.sum((x - 0.5) ** 2, axis=1)
    edge, failed = np.sort(y)[7:9].mean(), np.argsort(y)[:8]
    s = nl.fit(x, np.where(y < edge, code, y), domain=SQUARE, effort="low", failed=-999)
    s = reloaded(s, tmp_path)
    np.testing.assert_allclose(s.failure_chance(x), y < edge, atol=1e-12)
    assert s.outside(x[failed]).all() and s.outside([0.5, 0.5])
    assert not np.delete(s.outside(x), failed).any()
    best = s.minimize()
    assert 0.8 * edge < best.value <= y[y > edge].min()
    assert best.chance == 1 - s.failure_chance(best.x) >= 0.95
    with pytest.warns(nl.AccuracyWarning, match=r"no result in 8 of 40 runs.* about (1\d|2\d)%"):
        s.moments()
    assert s.failure_chance(s.calibrate([edge], edge, samples=200).samples).max() <= 0.5


@pytest.mark.parametrize(
    "law", [stats.norm(10, 1), stats.triang(0.5, 6, 8), nl.Category([6, 12], weights=[1, 9])]
)
def test_a_random_input_is_never_chosen(law):
    domain, calls = {"size": stats.uniform(1, 1), "load": law}, []
    with pytest.raises(nl.InputError, match=r"load is random.* Fix load .* give it a range"):
        nl.minimize(calls.append, domain)
    assert not calls
    s = fitted(lambda size, load: np.array(load / size, float), domain)
    with pytest.raises(nl.InputError, match="load is random"):
        s.minimize()
    assert s.minimize(fixed={"load": 12}).design == {"size": 2, "load": 12}


def test_a_limit_that_every_run_lies_on_is_all_but_certain():
    def outputs(a, b):
        return {"cost": a + b, "damage": 0 * a, "wear": np.maximum(a + b - 1.3, 0) ** 2}

    s = fitted(outputs, SQUARE, 40, bounds={"wear": (0, None)})
    for limits in ({"damage": (None, 0)}, {"damage": (0, None)}, {"wear": (0, None)}):
        assert s.minimize("cost", subject_to=limits).chance > 0.99


def test_the_best_run_is_found_beside_a_crash_that_holds_the_free_optimum():
    def bowl(x):
        return np.nan if np.hypot(*(x - 0.5)) < 0.3 else 0.1 + (x - [0.45, 0.5]) @ (x - [0.45, 0.5])

    best = nl.minimize(bowl, SQUARE, max_runs=50)
    assert best.value < 1.05 * (0.1 + 0.25**2)
    assert not best.converged and "fails beside the best run" in str(best.notes)


def test_names_match_in_any_letter_case():
    s = fitted(lambda a, b: {"drag": a + b, "lift": a}, SQUARE, transform={"DRAG": "none"})
    best = s.minimize("DRAG", subject_to={"Lift": (0.25, None)}, fixed={"B": 0.5})
    assert best.design == {"a": pytest.approx(0.25), "b": 0.5}
    assert s.quantile(0.5, "LIFT").value == pytest.approx(0.5, abs=0.01)
    assert s.objective("Drag")([0.5, 0.25]) == pytest.approx(0.75)
    assert nl.Box({"p": (1, 9)}, log="P").log == (0,)
    both = fitted(lambda a, b: {"t": a, "T": b}, SQUARE)
    assert both.objective("T")([0, 1]) == pytest.approx(1)
    with pytest.raises(nl.InputError, match="names b twice"):
        s.minimize("drag", fixed={"b": 0, "B": 1})


def test_a_box_is_a_box_whatever_its_inputs():
    box = nl.Box({"a": (0, 1), "g": 9.8, "n": nl.Integer(1, 3), "e": N})
    assert (box.low.tolist(), box.high.tolist()) == ([0, 9.8, 1, -np.inf], [1, 9.8, 3, np.inf])
    assert nl.Box(box.bounds, box.log, box.constraint, box.names) == box


@pytest.mark.parametrize("key", [["y"], ("a", "b"), 1.5])
def test_what_names_no_output_is_refused_before_any_run(key):
    calls = []
    with pytest.raises(nl.InputError, match="one output"):
        nl.failure_probability(calls.append, SQUARE, output=key)
    with pytest.raises(nl.InputError, match="one output"):
        nl.minimize(calls.append, SQUARE, objective=[key])  # a list asks for a front
    assert not calls
    with pytest.raises(nl.InputError, match="one output"):
        fitted(np.add, SQUARE).probability(key, above=1)


@pytest.mark.parametrize(
    ("law", "last", "truth"),
    [((0, 1), 0.7, 0.2), (stats.loguniform(0.01, 1), 0.3, 0.048), (nl.Integer(0, 2), 0, 2 / 3)],
)
def test_the_end_of_a_range_that_few_runs_leave_is_in_the_bounds(law, last, truth):
    """The truth is of a response that leaps once a passes 0.8."""
    a, b = np.linspace(min(last, 0.01), last, 10), np.arange(10) * 0.618 % 1
    s = nl.fit(np.column_stack([a, b]), a + b, domain={"a": law, "b": (0, 1)}, effort="low")
    assert s.probability(above=5).high >= truth


def test_naming_one_part_of_a_mixture_keeps_the_sum():
    x = np.random.default_rng(0).dirichlet([3, 3, 3], 60)
    s = nl.fit(x, x @ [1, 2, 4] + x[:, 0] * x[:, 1], inputs=["a", "b", "c"], effort="low")
    assert s.minimize(domain={"a": (0, 1)}).x.sum() == pytest.approx(1)
    with pytest.raises(nl.InputError, match="a cannot have a law of its own"):
        s.probability(above=3, domain={"a": stats.norm(0.3, 0.05)})


def test_a_run_that_lacks_one_output_marks_its_place():
    s = fitted(lambda a, b: np.column_stack([a + b, np.where(a > 0.7, np.nan, a * b)]), SQUARE, 40)
    points = [[0.9, 0.5], [0.3, 0.5]]
    assert s.failure_chance(points).round().tolist() == s.outside(points).tolist() == [1, 0]
    assert not s.failure_chance(points, 0).any()
    assert s.suggest(5)[:, 0].max() < 0.8
    assert s.maximize(0).x[0] > 0.9
    with pytest.raises(nl.InputError, match="where the runs failed"):
        s.suggest(3, domain={"a": (0.9, 1)})


def test_a_calibration_keeps_to_the_constraint_in_every_test():
    s = fitted(lambda a, b: 0.1 * a + b, nl.Box(SQUARE, constraint="a + b <= 1"))
    for b in ([0.1, 0.7], [0.7, 0.1]):
        found = s.calibrate(0.02 + np.array(b)[:, None], 1, fixed={"b": b})
        assert 0.29 < found.samples[:, 0].max() <= 0.3


@cache
def tubes():
    a, height = nl.Box(SQUARE).sobol(40).T
    finned = np.arange(40) % 2 == 1
    runs = {"a": a, "kind": np.where(finned, "fin", "plain"), "h": np.where(finned, height, np.nan)}
    return nl.fit(runs, (a - 0.4) ** 2 + finned * height, effort="low")


def test_a_cloud_may_be_blank_where_an_input_does_not_apply():
    s = tubes()
    cases = nl.Cloud(s.x, s.inputs, exact=True)
    assert s.mean(cases) == pytest.approx(s.y.mean(), rel=1e-4)
    best = s.minimize(domain=cases)
    assert best.value == pytest.approx(s.y.min(), abs=1e-4)
    assert np.isnan(best.x[2])
    stray = s.x
    stray[1, 2] = np.nan
    with pytest.raises(nl.InputError, match="row 2"):
        nl.Cloud(stray)


def test_an_input_may_be_fixed_as_blank_where_it_does_not_apply():
    s = tubes()
    assert s.minimize(fixed={"kind": "plain", "h": np.nan}).x[0] == pytest.approx(0.4, abs=0.01)
    with pytest.raises(nl.InputError, match="h must be finite"):
        s.minimize(fixed={"kind": "fin", "h": np.nan})


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda p: p[0] + p[1] - 1, "must return True or False"),
        (lambda p: p < 1, "must return True or False"),
        (lambda p: p["a"] < 1, "as one array"),
        (lambda a, b: a < b, "as one array"),
    ],
)
def test_a_slip_in_a_constraint_is_named(slip, message):
    with pytest.raises(nl.InputError, match=message):
        nl.Box(SQUARE, constraint=slip)


def test_a_campaign_matches_sigma_to_the_measurements_in_any_letter_case():
    found = nl.calibrate(lambda x: {"drag": 2 * x[0]}, [(0, 1)], {"drag": 1}, {"DRAG": 0.01})
    assert found.x[0] == pytest.approx(0.5, abs=1e-3)
