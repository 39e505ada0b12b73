"""Laws that grow steep towards an end of the domain, in the gap that the runs leave there."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from designs import fresh, halton, relative_error
from export_models import with_part
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erfcx

import noiseless as nl
from noiseless.expansions.composite.ensemble import Ensemble, Member
from noiseless.expansions.transform import Transform
from noiseless.kernels import Gaussian, Warp
from noiseless.region.scaling import Scaling


def fitted(f, domain, runs, seed):
    x = nl.design(domain, runs, seed=seed).points
    return nl.fit(x, f(*x.T), domain=domain)


def near_the_end(domain):
    (low, high), other = domain
    return np.array([[low + share * (high - low), np.mean(other)] for share in (1e-5, 1e-4, 1e-3)])


def test_an_exact_power_law_holds_down_to_zero_in_every_answer(tmp_path):
    def leak(p, d):
        return d**2 * np.sqrt(p)

    fitted(leak, domain := [(0, 10), (1, 5)], 16, 0).save(tmp_path / "leak.npz")
    s, x = nl.load(tmp_path / "leak.npz"), near_the_end(domain)
    assert s(x) == pytest.approx(leak(*x.T), rel=1e-9)
    assert s.minimize().value < 1e-5
    assert s.mean() == pytest.approx(31 / 3 * 2 / 3 * 10**0.5, rel=1e-5)
    risk = s.probability(below=0.05)
    assert risk.low < 0.05**2 / 10 * (1 - 5.0**-3) / 12 < risk.high


@pytest.mark.parametrize(
    ("f", "domain", "runs", "seed", "most"),
    [
        (lambda s, k: s / (k + s), [(0, 10), (0.5, 3)], 16, 1, 1e-3),
        (lambda re, pr: 2 + 0.6 * re**0.5 * pr ** (1 / 3), [(0, 1e4), (0.7, 7)], 16, 0, 5e-4),
        (lambda re, a: 24 * a / re * (1 + 0.15 * re**0.687), [(1, 1000), (1, 2)], 40, 2, 1e-2),
    ],
    ids=["saturation", "heat transfer", "drag"],
)
def test_the_intervals_hold_at_a_steep_end_and_nothing_runs_wild(f, domain, runs, seed, most):
    s, x = fitted(f, domain, runs, seed), near_the_end(domain)
    (low, high), true = s.interval(x, 0.999), f(*x.T)
    assert np.all((low < true) & (true < high))
    new = nl.Box(domain).from_unit(fresh(4000))
    assert relative_error(s(new), f(*new.T)) < most
    end = np.array([domain[0][0], x[0, 1]])
    assert abs(s(end) - f(*end)) < s.y.std()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_warp_reaches_the_end_of_a_range_unless_its_pole_lies_within(sign):
    warp = Warp(*sorted([sign, 9 * sign]), sign * np.log(9), turn=0.5)  # its pole is zero

    def turn(end):
        return sign * warp.reaching(*sorted([sign * end, sign * 20])).span[sign < 0]

    assert turn(1) == pytest.approx(0.5)
    assert 0 < turn(0.01) < 0.01
    assert turn(0) == pytest.approx(0, abs=1e-11)
    assert 0 < turn(-0.01) < turn(-0.1) < turn(-5) == pytest.approx(0.5)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_law_is_followed_through_zero_where_the_domain_passes_it(seed):
    x = nl.design([(0, 1), (1, 3)], 14, seed=seed).points
    s = nl.fit(x, x[:, 0] / x[:, 1], domain=[(-0.1, 1), (1, 3)])
    low, high = s.interval([-0.05, 2], 0.999)
    assert low < -0.025 < high < 0


def test_a_small_power_reaches_zero():
    s = fitted(lambda y, u: u * y ** (1 / 7), [(0, 1), (1, 3)], 16, 0)
    assert s([0, 2]) < 1e-13


def crossed(*levels):
    return np.array(list(product(*levels)))


SWEEP, TIMES = np.linspace(0, 1, 9), np.linspace(0, 1, 11)
FROM_ZERO = {
    "sweep": SWEEP[:, None],
    "grid": crossed(SWEEP[::2], np.linspace(1, 2, 5)),
    "curves": crossed(TIMES, 1 + halton(9, 1)[:, 0]),
    "scattered": np.vstack([[0, 1.5], halton(19) + np.array([0, 1])]),
}


@pytest.mark.parametrize("design", FROM_ZERO)
def test_a_root_is_followed_from_a_run_at_zero(design, tmp_path):
    def uptake(x):
        t, rate = x[:, 0], x[:, 1] if x.shape[1] > 1 else 1.3
        return 1 - erfcx(rate * np.sqrt(t))

    x = FROM_ZERO[design]
    nl.fit(x, uptake(x), domain=[(0, 1), (1, 2)][: x.shape[1]]).save(tmp_path / "uptake.npz")
    s, first = nl.load(tmp_path / "uptake.npz"), crossed([1e-4, 1e-3, 1e-2], [1.4])[:, : x.shape[1]]
    low, high = s.interval(first, 0.999)
    assert np.all((low < uptake(first)) & (uptake(first) < high))
    assert s(first) == pytest.approx(uptake(first), abs=1e-2)
    assert "to the power 0." in s.report.accounts[0].model
    assert s.report.accounts[0].importance.min() > 0.01
    step = np.eye(x.shape[1])[0] * 1e-7
    assert s.gradient(first)[:, 0] == pytest.approx((s(first + step) - s(first)) / 1e-7, rel=0.01)


@pytest.mark.parametrize(
    "f", [lambda t: -np.expm1(-5 * t), lambda t: t / (0.13 + t), lambda t: np.log1p(26 * t)]
)
def test_a_steep_but_smooth_start_gets_no_root(f):
    s, new = nl.fit(SWEEP[:, None], f(SWEEP)), fresh(500, 1)
    assert relative_error(s(new), f(new[:, 0])) < 1e-3


def infiltration(x):
    return x[:, 1] * np.sqrt(x[:, 0]) + 0.4 * x[:, 0]


SOIL = nl.Box([(0, 10), (1, 3)])


def test_a_root_on_a_grid_is_not_taken_for_the_polynomial_through_its_levels():
    x, new = crossed(np.linspace(0, 10, 15), np.linspace(1, 3, 4)), SOIL.sobol(2**16)
    s = nl.fit(x, infiltration(x), domain=SOIL)
    assert "in x1 to the power 1/2" in s.report.accounts[0].model
    assert relative_error(s(new), infiltration(new)) < 1e-12
    assert s.mean() == pytest.approx(4 / 3 * 10**0.5 + 2, rel=1e-6)
    assert s.gradient([0, 2])[0] > 1e6
    assert s.quantile(0.02).value == pytest.approx(np.quantile(infiltration(new), 0.02), rel=0.01)


@pytest.mark.parametrize("levels", [(8, 5), (9, 9)])
@pytest.mark.parametrize(
    "f",
    [
        lambda t, a: -np.expm1(-10 * t) + 0.3 * a * np.sqrt(t),
        lambda t, a: a * t / (0.1 + t) + 0.05 * t,
        lambda t, a: np.sqrt(1.5 + a * t**0.45),
    ],
    ids=["transient and root", "saturation", "hot wire"],
)
def test_what_the_first_gap_may_hide_is_in_the_intervals_and_the_estimate(f, levels, tmp_path):
    x, new = crossed(*map(np.linspace, (0, 1), (10, 3), levels)), SOIL.sobol(2048)
    nl.fit(x, f(*x.T)).save(tmp_path / "steep.npz")
    s, first = nl.load(tmp_path / "steep.npz"), crossed([0.01, 0.05, 0.3], [1.5, 2.5])
    low, high = s.interval(first, 0.99)
    assert np.all((low < f(*first.T)) & (f(*first.T) < high))
    assert s.report.error > relative_error(s(new), f(*new.T)) / 3
    assert s.std(x).max() < 0.1 * s.std(first).min()


def test_curves_in_a_root_are_not_sure_of_what_came_before_their_start():
    x = FROM_ZERO["curves"]
    s = nl.fit(x, np.exp(x[:, 1]) * np.sqrt(x[:, 0]) + x[:, 0])
    assert s([-0.1, 1.5]) == pytest.approx(0, abs=1e-6) and s.std([-0.1, 1.5]) > 0.1


def test_a_run_can_be_suggested_where_a_member_of_the_model_has_run_wild():
    x = SOIL.sobol(16)
    s = nl.fit(x, infiltration(x), domain=SOIL, kernel=Gaussian(3.0))
    sound = s.fitted.response.parts[0].expansion
    wild = replace(sound, weights=sound.weights * 1e3)
    members = Member(sound, Transform(), 0.5, 0.5, 1), Member(wild, Transform(1.0), 0.5, 0.5, 1)
    assert np.isfinite(with_part(s, expansion=Ensemble(members, 1.0)).suggest(2)).all()


def test_a_saturation_from_a_level_of_zeros_is_no_jump():
    def monod(x):
        return x[:, 0] / (x[:, 0] + 0.1 * x[:, 1])

    x, new = crossed(np.linspace(0, 1, 6), np.linspace(1, 2, 4)), fresh() + np.array([0, 1])
    assert relative_error(nl.fit(x, monod(x))(new), monod(new)) < 0.15


RATIOS = np.geomspace(1e-4, 1, 9)


@pytest.mark.parametrize(
    ("distances", "end", "way", "words"),
    [
        (np.append(0, RATIOS), 0, 1, "x1 + 3.22681e-05"),
        (RATIOS, 0, -1, "-x1"),
        (RATIOS, 1, -1, "1 - x1"),
        (RATIOS, 300, 1, "x1 - 300"),
    ],
)
def test_a_sweep_in_ratios_keeps_its_scale_wherever_it_ends(distances, end, way, words):
    s = nl.fit((end + way * distances)[:, None], distances / (0.01 + distances))
    between = np.geomspace(1e-4, 1, 200)
    assert s((end + way * between)[:, None]) == pytest.approx(between / (0.01 + between), abs=1e-3)
    assert s.report.error < 0.01
    assert Scaling.of(s.x).from_pole(0, "x1") == words


def test_scattered_runs_are_seldom_given_a_pole_that_is_not_zero():
    rng = np.random.default_rng(0)
    for runs in 5, 8, 12, 20, 50:
        scaling = Scaling.of(rng.uniform(-1, 1, (runs, 1000)))
        assert np.count_nonzero(scaling.poles) < (30 if runs == 5 else 5)


@given(st.floats(-1e3, 1e3), st.floats(1.8, 5), st.integers(9, 12), st.sampled_from([1, -1]))
def test_a_geometric_series_is_scaled_to_even_steps_and_back(pole, ratio, count, way):
    x = np.sort(pole + way * ratio ** np.arange(count))[:, None]
    scaling = Scaling.of(x)
    t = scaling.unit(x)
    assert scaling.log.all() and scaling.back(t) == pytest.approx(x, abs=1e-6)
    assert not scaling.poles.any() or t[:, 0] == pytest.approx(np.linspace(0, 1, count), abs=1e-6)
    step = 1e-4 * np.minimum(np.abs(x - scaling.poles), np.abs(x - pole))
    slopes = (scaling.unit(x + step) - scaling.unit(x - step)) / (2 * step)
    assert scaling.rates(x) == pytest.approx(slopes, rel=1e-4)
