"""Probabilities and quantiles of models, against closed forms."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import noiseless as nl
from noiseless.data.coding import decode

N = stats.norm()
PLANE = nl.Normal({"a": (0, 1), "b": (0, 1)})


def fitted(f, domain, n=20, **options):
    x = nl.design(domain, n, method="sobol")
    return nl.fit(x, f(np.asarray(x)), domain=domain, effort="low", **options)


def far_out(f, domain, n=20, **options):
    """With runs far out in each input's tails too, as narrow bounds on a rare event need."""
    domain = nl.Box(domain)
    x = np.vstack(
        [domain.sobol(n), domain.from_scores(6.5 * np.kron(np.eye(domain.dim), [[1], [-1]]))]
    )
    x = decode(np.unique(x, axis=0), domain.kinds)
    return nl.fit(x, f(x), domain=domain, effort="low", **options)


def assert_holds(result, truth, within):
    assert result.low <= truth <= result.high
    assert result.high - result.low <= 2 * within * abs(truth)


def extrapolated(result):
    return replace(result, low=result.extrapolated[0], high=result.extrapolated[1])


@pytest.fixture(scope="module")
def linear():
    """Of a standard normal output."""
    return far_out(lambda x: x @ [0.6, 0.8], PLANE)


@settings(max_examples=4, derandomize=True, database=None, deadline=None)
@given(threshold=st.floats(-5.6, 5.6))
def test_the_two_sides_of_a_threshold_add_up(linear, threshold):
    above, below = linear.probability(above=threshold), linear.probability(below=threshold)
    assert_holds(above, N.sf(threshold), 0.02)
    assert above.value + below.value == pytest.approx(1, abs=1e-15)
    assert above.high + below.low == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize("level", [1e-8, 0.5, 0.99, 1 - 1e-8])
def test_quantiles_reach_far_into_both_tails(linear, level):
    result = linear.quantile(level)
    assert result.low <= N.ppf(level) <= result.high < result.low + 0.03
    assert result.low <= float(result) <= result.high


def test_every_failure_region_counts():
    truth = 2 * N.sf(32**0.5)
    assert_holds(far_out(lambda x: x[:, 0] ** 2, PLANE).probability(above=32), truth, 0.02)
    risk = fitted(lambda x: x[:, 0] ** 2, PLANE).probability(above=32)
    assert_holds(extrapolated(risk), truth, 0.02)
    assert "rests on extrapolation" in risk.notes[0]


def test_the_bounds_allow_for_the_model_and_close_as_it_improves():
    def f(x):
        return np.arctan(x @ [0.3, 0.4])

    rough, fine = (fitted(f, PLANE, n, transform="none") for n in (10, 50))
    first, second = (extrapolated(s.probability(above=np.arctan(1.1))) for s in (rough, fine))
    assert first.high - first.low > 20 * first.sampling_error
    assert first.low <= N.sf(2.2) <= first.high
    assert_holds(second, N.sf(2.2), 0.05)
    first, second = (extrapolated(s.quantile(N.cdf(2.2))) for s in (rough, fine))
    assert first.low < second.low <= np.arctan(1.1) <= second.high < first.high


@pytest.mark.parametrize("sign", [1, -1])
def test_an_output_on_a_logarithmic_scale(sign):
    s = far_out(lambda x: sign * np.exp(3 * x[:, 0]), PLANE, transform="log")
    side, other = ("above", "below")[::sign]
    assert_holds(s.probability(**{side: sign * np.exp(12)}), N.sf(4), 0.02)
    assert_holds(s.quantile(N.cdf(4 * sign)), sign * np.exp(12), 0.02)
    never = s.probability(**{other: 0})
    assert never.value == 0
    assert "keep y to one side of 0" in never.notes[0]


def test_a_range_that_the_fit_only_guessed_rules_nothing_out():
    def margin(x):
        return np.exp(-x[:, 0] + np.sin(2 * x[:, 1]) * x[:, 0]) ** 2 - 1e-3

    s = fitted(margin, PLANE, 16)
    assert s.y.min() > 0 and s.interval(PLANE.sobol(1000))[0].min() > 0
    risk = s.probability(below=0)
    assert risk.value == 0 < np.mean(margin(PLANE.sobol(2**16)) <= 0) < risk.high


def test_every_kind_of_input():
    load = stats.gumbel_r(10, 1)
    domain = {
        "load": load,
        "bolts": nl.Integer(1, 4),
        "steel": nl.Category(["mild", "hard"]),
        "heading": nl.Angle(0, 360),
        "g": 9.81,
    }
    s = far_out(lambda x: np.array(x[:, 0] - x[:, 1] - 2 * (x[:, 2] == "hard"), float), domain, 40)
    truth = np.mean([load.sf(11 + bolts + gain) for bolts in (1, 2, 3, 4) for gain in (0, 2)])
    assert_holds(s.probability(above=11), truth, 0.05)


def test_a_constraint_a_sphere_and_a_cloud(linear):
    half = nl.Box({"a": (0, 1), "b": (0, 1)}, constraint=lambda x: 3 * x[0] + 4 * x[1] < 3)
    assert_holds(linear.probability(below=0.06, domain=half), 0.01, 0.03)
    assert_holds(linear.quantile(0.01, domain=half), 0.06, 0.03)
    on_sphere = fitted(lambda x: x[:, 2], nl.Sphere(), 30)
    assert_holds(on_sphere.probability(above=0.9), 0.05, 0.03)
    cloud = nl.Cloud(points := PLANE.sample(1000), PLANE.names, exact=True)
    risk = linear.probability(above=2, domain=cloud)
    assert risk.low == risk.high == pytest.approx(np.mean(points @ [0.6, 0.8] > 2))
    tenth = np.sort(points @ [0.6, 0.8])[99]
    assert linear.quantile(0.1, domain=cloud).value == pytest.approx(tenth)


def test_one_output_of_a_field_over_the_region_of_the_runs():
    x = np.linspace(0, 1, 12)
    s = nl.fit(x, np.outer(x, 1 + np.arange(40)), effort="low")
    risk = s.probability(-1, above=39)
    assert_holds(risk, 1 / 40, 0.02)
    assert "the box around the runs" in str(risk)


def test_what_never_or_always_occurs_is_said_plainly():
    s = far_out(lambda x: np.sum(x**2, axis=1), PLANE)
    never, always = s.probability(below=-1), s.probability(above=-1)
    assert (never.value, never.low, always.value, always.high) == (0, 0, 1, 1)
    assert 0 < never.high < 1e-8
    assert "y <= -1 never occurs" in str(never)
    assert "y > -1 always occurs" in str(always)


def test_a_constant_is_only_as_sure_as_its_runs_are_many():
    s = fitted(lambda x: np.ones(len(x)), PLANE, 30)
    assert s.probability(above=1).value == 0
    assert s.probability(below=1).value == 1
    assert s.probability(above=2).high == pytest.approx(3 / 30, rel=0.1)
    assert s.quantile(0.9).value == 1


def test_runs_without_a_result_are_pointed_out():
    s = fitted(lambda x: np.where(x[:, 0] > 1, np.nan, x[:, 1]), PLANE, 32)
    assert "no result in 5 of 32 runs" in s.probability(above=1).notes[1]


def test_results_repeat_and_travel(linear):
    risk = linear.probability("y", above=3)
    assert pickle.loads(pickle.dumps(risk)).to_dict() == linear.probability(above=3).to_dict()
    assert json.loads(json.dumps(risk.to_dict()))["above"] == 3
    assert linear.probability(above=3, seed=1).value != risk.value


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.probability(), "give one threshold"),
        (lambda s: s.probability(above=1, below=2), "give one threshold"),
        (lambda s: s.probability(above=np.nan), "above must be a finite number"),
        (lambda s: s.probability(below="1"), "below must be a finite number"),
        (lambda s: s.probability("stress", above=1), "output must name one of y"),
        (lambda s: s.quantile(99), "level must be .* less than 1"),
        (lambda s: s.quantile(1e-15), "level must be at least 1e-09 from"),
    ],
)
def test_mistakes_are_named(linear, call, message):
    with pytest.raises(nl.InputError, match=message):
        call(linear)


def test_a_domain_beyond_the_runs_is_named():
    s = fitted(lambda x: x[:, 0] + np.sin(x[:, 1]), {"tilt": (0, 1), "b": (0, 1)})
    assert s.probability(below=1, domain={"tilt": (0.2, 0.8)}).notes == ()
    far = {"tilt": (4, 5)}
    for result in (s.probability(below=1, domain=far), s.quantile(0.5, domain=far)):
        assert "100% of the given domain lies well beyond the runs, in tilt" in result.notes[-1]


def test_a_range_of_an_integer_stands_for_its_whole_numbers():
    s = fitted(lambda x: x[:, 0] + x[:, 1] / 10, {"n": nl.Integer(1, 9), "b": (0, 1)})
    some = {"n": (2.5, 6)}
    assert s.probability(below=3.5, domain=some).value == pytest.approx(1 / 4, rel=0.02)
    assert s.minimize(domain=some).x[0] == 3
    assert set(s.suggest(6, domain=some)[:, 0]) <= {3, 4, 5, 6}
    for law in (2.5, (2.2, 2.8), N):
        with pytest.raises(nl.InputError, match="n is an integer"):
            s.suggest(domain={"n": law})
    with pytest.raises(nl.InputError, match="n is an input"):
        s.minimize(subject_to={"n": (None, 4)})


@pytest.mark.parametrize("level", [0.02, 0.1, 0.3, 0.7, 0.9, 0.98])
def test_a_quantile_of_a_list_is_in_doubt_to_both_sides(level):
    x = nl.Box([(0, 1)] * 2).sobol(40)
    s = nl.fit(x, np.sin(3 * x[:, 0]) + x[:, 1] ** 2, nl.kernels.Gaussian(0.8))
    cases = nl.Cloud(np.random.default_rng(1).random((300, 2)), exact=True)
    found = s.quantile(level, domain=cases)
    assert min(found.high - found.value, found.value - found.low) > 0.01 * (found.high - found.low)
