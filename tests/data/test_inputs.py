"""One contract for every kind of input, and new kinds at work wherever a domain is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import noiseless as nl
from noiseless.data.inputs import Fixed, Input, LogUniform, NormalInput, Uniform, Widened
from noiseless.plots.sweeps import Sweeps
from noiseless.sampling.pool import Pool

LAWS = [
    (Uniform(-1, 3), stats.uniform(-1, 4)),
    (LogUniform(0.1, 20), stats.loguniform(0.1, 20)),
    (NormalInput(2, 0.5), stats.norm(2, 0.5)),
]


@pytest.mark.parametrize(("each", "law"), [*LAWS, (Widened(LAWS[2][0], 3), stats.norm(2, 1.5))])
@given(st.floats(1e-6, 1 - 1e-6))
def test_maps_agree_with_scipy(each, law, u):
    x = each.from_unit(np.array([u]))
    assert x == pytest.approx(law.ppf(u)) and each.to_unit(x) == pytest.approx(u)
    assert each.to_score(x) == pytest.approx(stats.norm.ppf(u), abs=1e-8)
    assert each.from_score(each.to_score(x)) == pytest.approx(x)
    assert each.contains(x) and each.ends == pytest.approx(law.support())


@pytest.mark.parametrize(("each", "law"), LAWS)
@given(st.integers(20, 2000))
def test_rules_of_any_size_give_the_moments(each, law, count):
    nodes, weights = each.quadrature(count)
    assert 0.9 * count < len(nodes) < 1.1 * count
    assert [weights @ nodes**p for p in (0, 1, 3)] == pytest.approx(
        [1, law.mean(), law.moment(3)], rel=1e-10
    )


@pytest.mark.parametrize(("each", "law"), LAWS)
@given(st.floats(0.01, 0.99))
def test_a_rule_that_breaks_at_a_step_integrates_it(each, law, share):
    nodes, weights = each.quadrature(300, np.array([step := law.ppf(share)]))
    assert weights @ (nodes < step) == pytest.approx(share, abs=1e-13)


@dataclass(frozen=True)
class Logistic(Input):
    ends = (-np.inf, np.inf)

    def from_unit(self, u):
        return stats.logistic.ppf(np.clip(u, 1e-16, 1 - 1e-16), scale=0.2)

    def to_unit(self, x):
        return stats.logistic.cdf(x, scale=0.2)


@dataclass(frozen=True)
class Die(Input):
    ends, is_continuous = (1, 6), False

    def from_unit(self, u):
        return np.minimum(np.floor(6 * u) + 1, 6)

    def to_unit(self, x):
        return (x - 0.5) / 6

    def quadrature(self, count, breaks=None):
        return np.arange(1.0, 7), np.full(6, 1 / 6)


MIXED = nl.Box((Uniform(0, 1), Logistic(), Die(), Fixed(9.81)))


@pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")
def test_new_kinds_need_only_their_own_class():
    x = nl.design(MIXED, 40).points
    s = nl.fit(x, x[:, :3] @ [3, 2, 0.5], domain=MIXED, effort="low")
    for points in (x, s.suggest(5)):
        assert set(points[:, 2]) <= {1, 2, 3, 4, 5, 6} and set(points[:, 3]) == {9.81}
    variances = np.array([9 / 12, 4 * (0.2 * np.pi) ** 2 / 3, 35 / 48, 0])
    result = s.sobol(effort="low")
    assert result.mean == pytest.approx(1.5 + 1.75, abs=1e-4)
    np.testing.assert_allclose(result.total, variances / variances.sum(), atol=1e-3)
    sweeps = Sweeps.of(s)
    assert sweeps.high == pytest.approx([1, 0.2 * stats.logistic.ppf(stats.norm.cdf(3)), 6, 9.81])


def test_a_pool_is_a_rule_for_the_measure_of_mixed_inputs():
    pool = Pool.of(MIXED, 4096, 0)
    squares = [1 / 3, (0.2 * np.pi) ** 2 / 3, 91 / 6, 9.81**2]
    assert pool.weights @ pool.points**2 == pytest.approx(squares, rel=0.02)


NAMED = nl.Normal([1, 2], [0.1, 0.2], ("a", "b"))


@pytest.mark.parametrize(
    "arguments",
    [
        [{"a": (1, 0.1), "b": (2, 0.2)}],
        [{"a": 1, "b": 2}, {"b": 0.2, "a": 0.1}],
        [pd.Series({"a": 1, "b": 2}), pd.Series({"b": 0.2, "a": 0.1})],
        [{"b": 2, "a": 1}, [0.1, 0.2], ["a", "b"]],
    ],
)
def test_a_normal_takes_names_as_a_box_does(arguments):
    assert nl.Normal(*arguments) == NAMED


def test_one_number_serves_every_name():
    same = nl.Normal([0, 0], [1, 1], ("a", "b"))
    assert nl.Normal(names=("a", "b")) == nl.Normal({"a": 0, "b": 0}) == same
    assert nl.Normal(0, {"a": 1, "b": 1}) == same


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([{"a": 1, "b": 2}, {"a": 1, "c": 1}], "std names a, c, but the inputs are a, b"),
        ([{"a": 1, "b": 2}, [0.1, 0.2]], "the other needs them too"),
        ([{"a": (1, 0.1)}, 0.2], "and no std"),
        ([{"a": (1, 0.1), "b": 2}], "a pair"),
        ([{"a": (1, -0.1)}], "std must be"),
        ([[1, 2, 3], [1, 2]], "same length"),
        ([[], []], "same length"),
        ([pd.DataFrame({"a": [1, 0.1]})], "data frame"),
    ],
)
def test_an_unclear_normal_is_refused(arguments, message):
    with pytest.raises(nl.InputError, match=message):
        nl.Normal(*arguments)


@pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")
def test_a_normal_meets_a_named_model_by_name_or_in_order(tmp_path):
    x = pd.DataFrame(NAMED.sobol(16), columns=["a", "b"])
    swapped = nl.Normal({"b": (2, 0.2), "a": (1, 0.1)})
    nl.fit(x, x.a + 10 * x.b, domain=swapped, effort="low").save(tmp_path / "model.npz")
    s = nl.load(tmp_path / "model.npz")
    assert s.fitted.settings.domain == NAMED
    for domain in (None, swapped, nl.Normal([1, 2], [0.1, 0.2])):
        assert s.mean(domain) == pytest.approx(21, abs=1e-8)
