"""Fronts of runs, and of three objectives, against fronts that are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noiseless as nl
from noiseless.questions.optimum.volume import Dominated


def tradeoff(x):
    """Its front is near + far = 1 in the roots, with the other inputs at 0.3 and "thin"."""
    off = (x[1] - 0.3) ** 2 + 0.2 * (x[2] != "thin")
    return {"near": x[0] ** 2 + off, "far": (1 - x[0]) ** 2 + off, "size": x[0]}


def sphere(x):
    a, b, off = np.transpose(x)
    cosines = np.array([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)])
    return np.transpose(cosines * (1 + (off - 0.5) ** 2))


DOMAIN = {"x": (0, 1), "y": (0, 1), "wall": nl.Category(["thin", "thick"])}
OCTANT = [(0, np.pi / 2)] * 2 + [(0, 1)]


@given(st.integers(0, 10**6), st.integers(2, 3))
def test_a_volume_and_its_growth_agree_with_counting(seed, dim):
    rng = np.random.default_rng(seed)
    costs, new = (rng.integers(0, 7, (count, dim)) for count in (6, 1))
    cells = np.indices([6] * dim).reshape(dim, -1).T
    before, after = (
        (cells[:, None] >= each).all(axis=2).any(axis=1).sum() for each in (costs, [*costs, *new])
    )
    dominated = Dominated.by(1.0 * costs, np.full(dim, 6.0))
    assert [dominated.volume, *dominated.gain(1.0 * new, 0.0 * new)] == [before, after - before]


def test_the_expected_growth_is_the_mean_over_draws():
    rng = np.random.default_rng(0)
    dominated, mean, std = Dominated.by(rng.random((9, 3)), np.ones(3)), [0.4] * 3, [0.1, 0.2, 0.3]
    draws = rng.normal(mean, std, (100_000, 3))
    expected = dominated.gain(np.array([mean]), np.array([std]))[0]
    assert expected == pytest.approx(dominated.gain(draws, 0 * draws).mean(), rel=0.02)


def test_a_front_is_of_runs_within_the_limits_and_stops_by_itself(tmp_path):
    goal = {"objective": ["near", "far"], "subject_to": {"size": (None, 0.8)}, "tol": 2e-3}
    front = nl.minimize(tradeoff, DOMAIN, 60, **goal)
    assert front.converged and front.runs < 60 and len(front) > 10
    assert np.array_equal(front.value, [[*tradeoff(x).values()][:2] for x in front.x])
    assert np.median(np.sqrt(front.value).sum(axis=1)) < 1.002 and front.x[:, 0].max() <= 0.8
    assert 0.002 < front.gain < 0.06
    front.surrogate.save(tmp_path / "s.npz")
    nl.plots.write_report(nl.load(tmp_path / "s.npz"), tmp_path / "p.html", forecast=False)
    assert "The front" in (tmp_path / "p.html").read_text()


def test_objectives_may_go_opposite_ways_and_runs_may_fail():
    def f(x):
        return {"cost": x[0] ** 2 + x[1], "lift": x[0] if x[0] < 0.7 else np.nan}

    front = nl.minimize(f, [(0, 1)] * 2, 20, objective="cost", maximize="lift")
    assert len(front) > 5 and np.all(np.diff(front.value, axis=0) > 0) and front.value.max() < 2


def test_a_campaign_and_its_model_find_a_front_of_three():
    front = nl.minimize(sphere, OCTANT, 30, objective=[0, 1, 2])
    predicted = front.surrogate.minimize([0, 1, 2], points=12)
    assert len(front) > 15 and len(predicted) == 12
    for each in (front, predicted):
        assert np.median(np.linalg.norm(sphere(each.x), axis=1)) < 1.005
        assert Dominated.by(sphere(each.x), np.full(3, 1.1)).volume > 0.72 * (1.1**3 - np.pi / 6)
        assert len(nl.plots.front(each).figure.axes) == 2


def test_costs_that_differ_only_in_the_rounding_of_zero_are_equal():
    campaign = nl.Campaign(OCTANT, minimize=["a", "b", "c"])
    poles = [[np.pi / 2, b, off] for b, off in [(0.1, 1), (0.7, 0.5), (1.4, 0)]]
    x = np.vstack([poles, nl.Box(OCTANT).sobol(12)])
    campaign.tell(x, dict(zip("abc", sphere(x).T, strict=True)))
    front = campaign.result()
    assert front.x[front.x[:, 0] == np.pi / 2].tolist() == [poles[1]]


@pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")
def test_huge_costs_off_the_front_do_not_make_zeros_of_those_on_it():
    campaign = nl.Campaign([(0, 1)] * 2, minimize=["a", "b"])
    x = np.column_stack([np.tile(np.linspace(0.1, 0.9, 6), 2), np.repeat([0, 1], 6)])
    growth = 1e18 ** x[:, 1]
    campaign.tell(x, {"a": x[:, 0] * growth, "b": (1 - x[:, 0]) * growth})
    assert campaign.result().x.tolist() == x[:6].tolist()


def test_limits_that_no_run_meets_give_an_empty_front():
    with pytest.warns(nl.AccuracyWarning, match="No run met the limits"):
        front = nl.minimize(tradeoff, DOMAIN, 30, objective=[0, 1], subject_to={2: (2, None)})
    assert not front.feasible and not front.converged and front.value.shape == (0, 2)


def test_four_objectives_are_refused_before_any_run():
    with pytest.raises(nl.InputError, match="two different ones or three"):
        nl.minimize(pytest.fail, DOMAIN, objective=["a", "b", "c", "d"])
