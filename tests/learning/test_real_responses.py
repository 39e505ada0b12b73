"""Fronts, plateaus, decades and outputs that explain each other, as real simulators have them."""

from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton, relative_error
from export_models import with_part

import noiseless as nl
from noiseless.compute import marquardt
from noiseless.expansions.composite.ensemble import Ensemble, Member
from noiseless.expansions.network import Network
from noiseless.expansions.transform import Transform
from noiseless.kernels import Gaussian, Warp
from noiseless.learning import effort
from noiseless.learning.candidates.network.training import Architecture, Training
from noiseless.learning.fit import fit_runs
from noiseless.learning.warm_start import WarmStart
from noiseless.runs.runs import Runs
from noiseless.runs.settings import Settings

SIMULATORS = Path(__file__).parents[2] / "benchmarks" / "simulators"


def text(s):
    return " ".join(str(s.report).split())


def test_an_ignition_delay_keeps_its_sign_and_its_relative_accuracy():
    runs, test = (pd.read_csv(SIMULATORS / f"ignition_h2_{part}.csv") for part in ("train", "test"))
    s = nl.fit(runs[["T", "p", "phi"]], runs["delay"])
    assert (s.interval(test)[0] > 0).all()
    error = np.sqrt(np.mean(np.log(s(test) / test["delay"]) ** 2))
    assert error < 0.04
    assert error / 3 < s.report.relative_error < 3 * error


def diode(u):
    volts, kelvin, ideality = (u * [0.9, 80, 0.8] + [-0.3, 280, 1.2]).T
    return 1e-9 * np.exp((kelvin - 300) / 20) * np.expm1(11604 * volts / (ideality * kelvin))


@cache
def current(unit, effort):
    x = halton(80, 3)
    s = nl.fit(x, unit * diode(x), domain=[(0, 1)] * 3, effort=effort)
    return s, s.probability(below=0)


@pytest.mark.parametrize(("unit", "effort"), [(1, "low"), (-1e9, "low"), (1, "normal")])
def test_a_current_that_spans_decades_is_followed_through_zero(unit, effort):
    (s, risk), new = current(unit, effort), fresh(2**15, 3)
    assert s.report.accounts[0].transform == "asinh" and "asinh of the output" in text(s)
    assert np.median(np.abs(s(new) / (unit * diode(new)) - 1)) < 0.1
    assert risk.low <= (1 / 3 if unit > 0 else 2 / 3) <= risk.high


WIDER = pytest.mark.xfail(strict=True, reason="The brief search leaves the bounds 0.07 apart.")


@pytest.mark.parametrize(
    ("unit", "effort"),
    [pytest.param(1, "low", marks=WIDER), pytest.param(-1e9, "low", marks=WIDER), (1, "normal")],
)
def test_the_chance_that_such_a_current_is_negative_has_close_bounds(unit, effort):
    risk = current(unit, effort)[1]
    assert risk.high < risk.low + 0.05


def test_a_quantile_among_predictions_that_a_floor_cut_off_is_not_sure():
    x = halton(30, 3)
    s = nl.fit(x, diode(x), domain=[(0, 1)] * 3, transform="none", effort="low")
    found = s.quantile(0.1)
    assert found.value == s.fitted.posterior_of(0).bounds[0]
    assert found.low <= np.quantile(diode(fresh(2**15, 3)), 0.1) <= found.high


@pytest.mark.parametrize("sign", [1, -1])
def test_an_output_that_rests_on_zero_keeps_to_it(sign):
    def excess(x):
        return sign * np.maximum(x[:, 0] + x[:, 1] ** 2 - 0.8, 0)

    s, new = nl.fit(halton(35), excess(halton(35))), fresh(2000)
    assert (sign * np.array([s(new), *s.interval(new)]) >= 0).all()
    assert relative_error(s(new), excess(new)) < 0.1
    assert "That is a guess" in text(s)


@pytest.mark.parametrize("steepness", [8, 15, 40])
@pytest.mark.parametrize("bend", [0, 0.4])
def test_a_logistic_curve_keeps_to_its_plateaus(steepness, bend):
    def share(x):
        return 1 / (1 + np.exp(-steepness * (x[:, 0] + x[:, 1] - 1 + bend * np.sin(4 * x[:, 0]))))

    s, new = nl.fit(halton(30), share(halton(30))), fresh(2000)
    (low, high), true = s.interval(new), share(new)
    assert 0 <= low.min() <= high.max() <= 1
    assert np.mean((low - 1e-15 <= true) & (true <= high + 1e-15)) > 0.8


def test_plateaus_need_not_be_at_round_numbers():
    def level(x):
        return 5.3 + 2.1 * np.tanh(20 * (x[:, 0] + x[:, 1] ** 2 - 0.8))

    s, new = nl.fit(halton(35), level(halton(35))), fresh(2000)
    assert 3.15 < s.interval(new)[0].min() < s.interval(new)[1].max() < 7.45


def test_a_model_that_is_sure_passes_a_bound_that_the_runs_only_seem_to_rest_on():
    def dip(x):
        return (x[:, 0] - 0.52) ** 4 - 1e-5 + 1e-6 * np.sin(x[:, 0])

    x = np.delete(np.linspace(0, 1, 21), [10, 11])[:, None]
    assert (dip(x) > 0).all()
    assert nl.fit(x, dip(x))(0.52) == pytest.approx(dip(np.array([[0.52]]))[0], rel=1e-3)


def test_declared_bounds_hold_in_predictions_intervals_and_gradients():
    x, new = halton(15), 3 * fresh(500) - 1
    s = nl.fit(x, x[:, 0] - x[:, 1] ** 2, bounds=(-1, 1))
    assert np.allclose(s(new), np.clip(new[:, 0] - new[:, 1] ** 2, -1, 1), 0, 1e-9)
    assert np.abs(s.interval(new)).max() == 1
    assert not s.gradient(new)[np.abs(s(new)) == 1].any()


GUESSED = (
    Transform.between(1, np.inf, np.arange(2.0, 5)),
    Transform.between(7, 1, np.arange(2.0, 5)),
)


@pytest.mark.parametrize("transform", GUESSED)
def test_a_member_that_runs_into_a_guessed_pole_is_as_unsure_as_at_the_last_run(transform):
    x, far = halton(5), fresh(10)
    deep = nl.fit(x, x[:, 0] - 40, Gaussian(3.0)).fitted.response.parts[0].expansion
    whole = Ensemble((Member(deep, transform, 1.0, 1.0, 1.0),), 1.0)
    assert np.allclose(whole.values(far), transform.origin, 0, 1e-9)
    nearest = transform.forward(np.array(2.0 if transform.origin < 2 else 4.0))
    assert np.allclose(whole.variance(far) / deep.variance(far), transform.slope(nearest) ** 2)


def test_the_least_gain_of_an_amplifier_is_not_sure_past_a_cliff_with_three_runs():
    runs, test = (pd.read_csv(SIMULATORS / f"amp_{part}.csv") for part in ("train", "test"))
    s = nl.fit(runs.iloc[:, :6], runs["gain_10k"])
    (low, high), past = s.interval(test), s(test) < runs["gain_10k"].min()
    assert np.all((high - low)[past] > 1)
    best = s.minimize(domain=nl.Cloud(test.iloc[:, :6], exact=True))
    true = test["gain_10k"][np.all(test.iloc[:, :6] == best.x, axis=1)].item()
    assert best.interval[0] < true < best.interval[1]


@pytest.mark.parametrize("seed", [3, 4])
def test_a_margin_with_one_run_near_zero_may_still_pass_it(seed):
    def margin(x):
        return -(x[:, 0] ** 2) - np.sin(2 * x[:, 1]) * x[:, 2] - np.exp(x[:, 3] * x[:, 0]) / 2

    x = np.random.default_rng(seed).random((32, 4))
    zero = margin(x).min() - 0.004
    s = nl.fit(x, margin(x) - zero, domain=[(0, 1)] * 4, effort="low")
    assert s.minimize().interval[0] < -0.3
    assert 1 / 3 < s.probability(below=0).value / np.mean(margin(fresh(10**5, 4)) < zero) < 3


@pytest.mark.parametrize("transform", [Transform(-2.0), *GUESSED])
def test_a_transform_has_its_inverse_and_its_slope(transform):
    z = np.linspace(-5, 5, 11)
    assert np.allclose(transform.forward(transform.back(z)), z, 0, 1e-12)
    slopes = (transform.back(z + 1e-5) - transform.back(z - 1e-5)) / 2e-5
    assert np.allclose(transform.slope(z), slopes, 1e-7, 0)
    assert np.isfinite(transform.back(np.array([-1e300, 1e300]))).all()


def test_an_input_that_acts_through_its_logarithm_is_found():
    def function(x):
        return np.sin(np.log(x[:, 0])) * (1 + x[:, 1])

    x, new = (np.c_[1e4 ** u[:, 0], u[:, 1]] for u in (halton(38), fresh(1000, margin=0.05)))
    s = nl.fit(x, function(x), inputs=["rate", "b"])
    assert relative_error(s(new), function(new)) < 1e-2
    assert "in the logarithm of rate" in text(s)


@pytest.mark.parametrize("outputs", [1, 3])
def test_training_ends_at_a_minimum_whose_complexity_is_that_of_its_spectrum(outputs):
    rng = np.random.default_rng(0)
    training = Training(Architecture((3, 2), ("ramp", "step")), 2, outputs, rng)
    decay = 1e-3 * np.linspace(0.5, 2, len(training.weights))
    t, count = rng.normal(size=(2, 30)), training.places.shape[1]
    z = np.array([np.sin(t[0]) * t[1], np.tanh(t[0]), np.cos(t[1])][:outputs])
    problem = marquardt.Regression(training.widths, training.steps, 0.15, t, z, training.places)
    room = np.empty((outputs, count, 30)), np.zeros((outputs, count, count))
    at = marquardt.Linearised(training.weights, 0 * z, *room)
    marquardt.linearise(problem, at, marquardt.ROUTINES)
    marquardt.descend(problem, at, decay, 1.0, 1000, marquardt.ROUTINES)
    every = np.eye(len(training.weights))
    jacobian = np.hstack(
        [every[:, own] @ training.jacobian(k, t) for k, own in enumerate(training.places)]
    )
    assert abs(jacobian @ (training(t) - z).ravel() + decay * training.weights).max() < 1e-6
    spectrum, vectors = np.linalg.eigh(jacobian @ jacobian.T / np.sqrt(np.outer(decay, decay)))
    occam, determined = marquardt.complexity(problem, at, decay, marquardt.ROUTINES)
    assert occam == pytest.approx(np.log1p(spectrum).sum() / 2)
    assert determined == pytest.approx(vectors**2 @ (spectrum / (1 + spectrum)), abs=1e-9)


@pytest.mark.parametrize("k", [0, 1])
def test_training_sees_the_network_that_the_formula_gives(k):
    rng, shape = np.random.default_rng(0), Architecture((4, 3), ("ramp", "step"))
    training, t = Training(shape, 2, 2, rng), rng.normal(size=(2, 19))
    weights = rng.normal(size=len(training.weights))

    def formula(moved):
        training.weights = moved
        form = training.bends, tuple(training.layers(k)), shape.activations
        return Network((Warp(-1.5, 1.5),) * 2, *form, np.ones(1)).values(t.T)[:, 0]

    steps = 1e-6 * np.eye(len(weights))[training.places[k]]
    slopes = [(formula(weights + h) - formula(weights - h)) / 2e-6 for h in steps]
    assert np.allclose(formula(weights), training(t)[k], 0, 1e-13)
    assert np.allclose(training.jacobian(k, t), slopes, 0, 1e-8)


def front(x):
    return np.tanh(25 * (x[:, 0] - 0.3 - 0.4 * x[:, 1] ** 2)) + x[:, 1]


@pytest.fixture(scope="module")
def of_a_front():
    return nl.fit(halton(80), front(halton(80)))


def test_networks_follow_a_front_that_a_kernel_cannot(of_a_front):
    kernels, new = nl.fit(halton(80), front(halton(80)), effort="low"), fresh(2000)
    assert "neural networks" in text(of_a_front)
    assert of_a_front.report.ridge > 0
    errors = [relative_error(s(new), front(new)) for s in (of_a_front, kernels)]
    assert errors[0] < errors[1] / 3


def test_networks_do_not_depend_on_units_signs_or_the_order_of_rows(of_a_front):
    x, new, units = halton(80)[::-1], fresh(200), np.array([1e7, 3e-4])
    s = nl.fit(x * units, 2 - 1e5 * front(x))
    assert np.allclose((2 - s(new * units)) / 1e5, of_a_front(new), 0, 1e-6)


def test_networks_give_means_indices_and_suggestions(of_a_front):
    box, u = [(0, 1)] * 2, nl.Box([(0, 1)] * 2).sobol(2**16)
    assert of_a_front.mean(box) == pytest.approx(front(u).mean(), abs=5e-3)
    given_a = front(np.c_[np.repeat(u[:512, 0], 512), np.tile(u[:512, 1], 512)]).reshape(512, 512)
    first = given_a.mean(axis=1).var() / given_a.var()
    assert of_a_front.sobol(box).first[0] == pytest.approx(first, abs=0.01)
    a, b = of_a_front.suggest(6).T
    assert np.median(np.abs(a - 0.3 - 0.4 * b**2)) < 0.1  # near the front


def test_an_ensemble_of_products_is_still_integrated_exactly():
    x, box = halton(60, 4), [(0, 1)] * 4
    fits = nl.fit(x, x[:, 0] * x[:, 1] + x[:, 2]), nl.fit(x, np.exp(x[:, 3] * x[:, 0]), Gaussian(1))
    parts = (s.fitted.response.parts[0].expansion for s in fits)
    members = tuple(
        Member(part, Transform(), w, w, 1.0) for part, w in zip(parts, (0.3, 0.7), strict=True)
    )
    s = with_part(fits[1], expansion=Ensemble(members, 1.0))
    assert s.fitted.response.parts[0].structure(x).separated
    nodes, weights = np.polynomial.legendre.leggauss(12)
    points = np.array(list(product((nodes + 1) / 2, repeat=4)))
    weights, values = np.prod(list(product(weights / 2, repeat=4)), axis=1), s(points)
    assert s.mean(box) == pytest.approx(weights @ values, abs=1e-11)
    assert s.variance(box) == pytest.approx(weights @ (values - s.mean(box)) ** 2, abs=1e-11)


def test_an_easy_output_explains_a_hard_one():
    def outputs(x):
        easy = np.sin(2 * x[:, 0] + 3 * x[:, 1] ** 2)
        return np.column_stack([np.cos(9 * easy), easy])

    x, new = halton(90), fresh(1000)
    both, alone = (nl.fit(x, y, effort="low") for y in (outputs(x), outputs(x)[:, 0]))
    assert "with the predicted y2 as a further input" in text(both)
    true = outputs(new)[:, 0]
    assert relative_error(both(new)[:, 0], true) < relative_error(alone(new), true) / 10


def test_an_easy_output_explains_a_hard_one_from_two_dozen_runs(tmp_path):
    def outputs(x):
        easy = np.tanh(3 * x[:, 0] - 4 * x[:, 1] ** 2)
        return np.column_stack([np.cos(5 * easy) * (1 + x[:, 0] / 4), easy])

    x, new = halton(24), fresh(1000)
    both, alone = (nl.fit(x, y) for y in (outputs(x), outputs(x)[:, 0]))
    assert "drawn from all that the runs allow" in text(both) and "predicted y2" in text(both)
    true = outputs(new)[:, 0]
    assert relative_error(both(new)[:, 0], true) < relative_error(alone(new), true) / 2
    assert np.mean(abs(both(new)[:, 0] - true) < 2 * both.std(new)[:, 0]) > 0.85
    both.save(tmp_path / "both.npz")
    assert np.array_equal(nl.load(tmp_path / "both.npz")(new), both(new))


def test_a_fit_to_a_few_more_runs_starts_from_the_last():
    warm, messages, new = WarmStart(), [], fresh(1000)

    def fitted(n):
        messages.clear()
        runs = Runs.of(x := halton(n), np.exp(np.sin(3 * x[:, 0] * x[:, 1])) - 2)
        tell = lambda message, done: messages.append(message)  # noqa: E731
        s = nl.Surrogate(fit_runs(runs, Settings(effort="low"), tell, warm=warm))
        return relative_error(s(new), np.exp(np.sin(3 * new[:, 0] * new[:, 1])) - 2), any(
            "searching" in m for m in messages
        )

    errors, searched = zip(*map(fitted, (60, 80, 100)), strict=True)
    assert searched == (True, False, True)
    assert errors[0] > errors[1] > errors[2]


def test_outputs_at_the_bottom_of_float64_do_not_hang_the_fit():
    x = halton(14)
    with np.errstate(all="ignore"):
        s = nl.fit(x, 1e-310 * (x[:, 0] + x[:, 1] ** 2), effort="low")
    assert np.allclose(s(x) / 1e-310, x[:, 0] + x[:, 1] ** 2, 0, 1e-3)


def test_a_model_of_the_plain_output_is_not_mixed_into_one_that_spans_decades():
    """A small share of its error would swamp the least values, seven decades down."""
    runs, new = (pd.read_csv(SIMULATORS / f"inverter_{part}.csv") for part in ("train", "test"))
    s = nl.fit(runs.drop(columns=["Vout", "current"]), runs["Vout"])
    assert np.std(np.log(s(new) / new["Vout"])) < 0.2


def test_networks_are_still_tried_past_the_size_of_one_solve(monkeypatch):
    def crease(x):
        return np.abs(x[:, 0] + x[:, 1] ** 2 - x[:, 2] - 0.3)

    small = replace(effort._EFFORTS["normal"], searched=100, solved=150, terms=50, rounds=2)
    monkeypatch.setitem(effort._EFFORTS, "normal", small)
    x, new = halton(170, 3), fresh(2000, 3)
    s = nl.fit(x, crease(x))
    assert "neural networks" in text(s)
    assert "of the runs, spread evenly" in text(s)
    assert relative_error(s(new), crease(new)) < min(0.02, 3 * s.report.error)


def test_an_easy_output_shows_a_hard_one_where_their_front_lies():
    runs, test = (pd.read_csv(SIMULATORS / f"amp_{part}.csv") for part in ("train", "test"))
    x, new, true = runs.iloc[:, :6], test.iloc[:, :6], test["gain_25"].to_numpy()
    together, alone = nl.fit(x, runs.iloc[:, 6:]), nl.fit(x, runs["gain_25"])
    assert relative_error(together(new)[:, 2], true) < relative_error(alone(new), true) / 1.3
    assert "together with those of" in text(together)
