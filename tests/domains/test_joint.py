"""Correlated inputs, blends and catalogues, against closed forms and brute force."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import noiseless as nl
from noiseless.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")

LAWS = {"E": stats.lognorm(0.2), "fy": stats.norm(3, 1), "t": (0, 1)}
STEEL = nl.Correlated(LAWS, {("E", "fy"): 0.6})


def scores(x):
    return np.log(x[..., 0]) / 0.2 + x[..., 1] - 3  # normal, with variance 2 + 2 * 0.6


@pytest.fixture(scope="module")
def steel(tmp_path_factory):
    x, path = nl.design(STEEL, 40).points, tmp_path_factory.mktemp("steel") / "s.npz"
    nl.fit(x, scores(x), domain=STEEL, effort="low").save(path)
    return nl.load(path), path


def blend(count, sign="=="):
    names = [f"f{k}" for k in range(count)]
    return nl.Box(dict.fromkeys(names, (0, 1)), constraint=f"{' + '.join(names)} {sign} 1")


def test_every_spelling_of_a_correlation_is_the_same_domain():
    matrix = np.array([[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]])
    frame = pd.DataFrame(matrix, list(LAWS), list(LAWS)).iloc[::-1, ::-1]
    for each in (matrix, frame, {("FY", "e"): 0.6}, {(0, 1): 0.6}):
        assert np.array_equal(nl.Box(nl.Correlated(LAWS, each)).sobol(8), STEEL.sobol(8))
    covariance = [[1, -0.9], [-0.9, 4]]
    x = nl.design(stats.multivariate_normal([1, 2], covariance), 4096, method="sobol").points
    np.testing.assert_allclose([x.mean(axis=0), *np.cov(x.T)], [[1, 2], *covariance], atol=0.01)


@pytest.mark.parametrize(
    ("correlation", "words"),
    [
        ({("E", "fy"): 1.2}, "between -1 and 1"),
        ({("E", "nu"): 0.1}, "nu"),
        ({"E": 0.1}, "not a pair"),
        ({("E", "fy"): 0.1, ("fy", "E"): 0.2}, "one number"),
        ({("E", "fy"): 0.9, ("fy", "t"): 0.9}, "no inputs can have all of these"),
        (np.diag([1, 4, 1]), "ones on its diagonal"),
        (np.triu(np.ones((3, 3))), "symmetric"),
        (np.eye(2), "each of the 3 inputs"),
    ],
)
def test_what_is_no_correlation_is_refused(correlation, words):
    with pytest.raises(nl.InputError, match=words):
        nl.Correlated(LAWS, correlation)


def test_the_questions_honour_a_correlation_after_saving(steel):
    s, law = steel[0], stats.norm(0, 3.2**0.5)
    risk = s.probability(above=4)
    assert s.variance() == pytest.approx(3.2, rel=2e-3)
    assert risk.low < law.sf(4) < risk.high and risk.value == pytest.approx(law.sf(4), rel=0.02)
    assert risk.x[:2] == pytest.approx([np.exp(0.4), 5], rel=1e-2)
    assert s.quantile(0.9).value == pytest.approx(law.ppf(0.9), rel=0.01)
    # Given a sum of 2 with unit noise, each score has the mean 2 * 1.6 / 4.2.
    assert s.calibrate(2, 1).samples[:, 1].mean() == pytest.approx(3 + 3.2 / 4.2, abs=0.06)
    with pytest.raises(nl.InputError, match="These are correlated"):
        s.sobol()


def test_a_pinned_input_tells_of_those_that_it_is_correlated_with(steel):
    given = steel[0].moments({"fy": 4})
    assert [given.mean, given.variance] == pytest.approx([1.6, 1 - 0.6**2], rel=2e-3)
    assert steel[0].variance({"t": (0.2, 0.4)}) == pytest.approx(3.2, rel=2e-3)
    assert "independent" in steel[0].moments(LAWS).notes[0]


def test_the_command_line_states_a_correlation(steel):
    words = ["probability", str(steel[1]), "--above", "1", "--correlation", "E,fy=-0.5"]
    assert "= 0.15" in CliRunner().invoke(main, words).output  # of a standard normal variable


@pytest.mark.parametrize(("sign", "parts"), [("==", 20), ("<=", 21)])
def test_twenty_fractions_have_dirichlet_s_law(sign, parts):
    x = blend(20, sign).sample(4000)
    assert x.min() >= 0 and x.sum(axis=1).max() < 1 + 1e-14
    assert min(stats.kstest(each, stats.beta(1, parts - 1).cdf).pvalue for each in x.T) > 1e-4


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 2))
def test_equations_give_the_law_of_a_thin_slab(seed, count):
    rng = np.random.default_rng(seed)
    rows, high = rng.uniform(-1, 3, (count, 5)).round(2), rng.uniform(0.5, 2, 5)
    rows[0] = 1
    levels = rows @ (high * rng.uniform(0.25, 0.75, 5))
    sums = (" + ".join(f"{a} * x{k + 1}" for k, a in enumerate(row)) for row in rows)
    domain = nl.Box(np.c_[0 * high, high], constraint=[*map("{} == {}".format, sums, levels)])
    x, wide = domain.sobol(2048), high * rng.random((400_000, 5))
    slab = wide[np.all(np.abs(wide @ rows.T - levels) < 0.03 * np.std(wide @ rows.T, 0), axis=1)]
    for points in (x, domain.nearest(wide[:50])):
        assert np.abs(points @ rows.T - levels).max() < 1e-9
        assert np.all((points >= 0) & (points <= high))
    assert np.all(np.abs(x.mean(0) - slab.mean(0)) < high * (0.01 + 1.5 / len(slab) ** 0.5))


def test_a_blend_is_fitted_searched_and_averaged_within_its_sum(tmp_path):
    def f(x):
        return np.sum((x - [0.5, 0.4, 0.3, -0.2]) ** 2, axis=-1)

    x, best = nl.design(blend(4), 40).points, [13 / 30, 10 / 30, 7 / 30, 0]
    nl.fit(x, f(x), domain=blend(4), effort="low").save(tmp_path / "s.npz")
    s, draws = nl.load(tmp_path / "s.npz"), np.random.default_rng(0).dirichlet([1] * 4, 10**5)
    assert s.minimize(domain=blend(4)).x == pytest.approx(best, abs=1e-4)
    assert s.mean() == pytest.approx(f(draws).mean(), rel=0.01)
    assert s.probability(above=1).value == pytest.approx(np.mean(f(draws) > 1), rel=0.05)
    found = nl.minimize(f, blend(4), 50)
    assert found.x == pytest.approx(best, abs=1e-3) and found.converged
    for points in (s.suggest(3), s.calibrate(0.3, 0.05).samples, found.surrogate.x):
        assert np.abs(points.sum(axis=1) - 1).max() < 1e-12 and points.min() >= 0


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("a + b == 3", "no point within the inputs' ranges"),
        ("a + b <= -1", "no point within the inputs' ranges"),
        (["a + b == 1", "a + b == 1.5"], "held at 0"),
        ("a * b == 0.1", "unless it is linear"),
    ],
)
def test_constraints_that_no_point_meets_are_refused_before_any_run(rules, words):
    with pytest.raises(nl.InputError, match=words):
        nl.minimize(pytest.fail, nl.Box({"a": (0, 1), "b": (0, 1)}, constraint=rules))


SIZES = [0.5, 0.6, 0.8, 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10]


def plate(x):
    return np.log(x[..., 0] / 1.9) ** 2 + np.sin(2 * x[..., 1]) * x[..., 0] ** -0.5


def test_a_catalogue_fits_as_well_as_a_range_and_is_chosen_from(tmp_path):
    domain = nl.Box({"t": nl.Discrete(SIZES), "w": (0, 1)})
    x, new = nl.design(domain, 40).points, domain.sample(1000)
    ranged = nl.fit(x, plate(x), domain={"t": (0.5, 10), "w": (0, 1)})
    nl.fit(x, plate(x), domain=domain).save(tmp_path / "s.npz")
    s = nl.load(tmp_path / "s.npz")
    error, rival = (np.std(each(new) - plate(new)) for each in (s, ranged))
    assert error < 1.2 * rival and error / 3 < s.report.absolute_error < 30 * error
    assert s.minimize().x[0] == 2 and s.minimize(domain={"t": (2.1, 7)}).x[0] == 2.5
    assert np.isin(s.suggest(5)[:, 0], SIZES).all()
    assert nl.minimize(plate, domain, 25, journal=tmp_path / "j").design["t"] == 2
    with pytest.raises(nl.InputError, match="one of the numbers"):
        nl.minimize(plate, {"t": nl.Discrete(SIZES[1:]), "w": (0, 1)}, journal=tmp_path / "j")


def test_the_command_line_states_a_catalogue_and_a_blend():
    words = ["design", "t=0.5,0.8:discrete", "a=0:1", "b=0:1", "--constraint", "a + b == 1"]
    rows = CliRunner().invoke(main, [*words, "-n", "8"]).stdout.splitlines()[1:]
    t, a, b = np.loadtxt(rows, delimiter=",").T
    assert set(t) == {0.5, 0.8} and np.allclose(a + b, 1)


def test_a_journal_knows_its_correlation(tmp_path):
    nl.approximate(scores, STEEL, max_runs=3, journal=tmp_path / "j", effort="low")
    with pytest.raises(nl.InputError, match="the correlation is gone"):
        nl.approximate(scores, LAWS, max_runs=4, journal=tmp_path / "j")
