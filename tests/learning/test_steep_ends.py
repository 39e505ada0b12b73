"""Laws that grow steep towards an end of the domain, in the gap that the runs leave there."""

import numpy as np
import pytest
from designs import fresh, relative_error

import noiseless as nl
from noiseless.kernels import Warp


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
