"""Integers, categories, angles, distributions and pinned values, from Python."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import noiseless as nl
from noiseless.data.coding import decode, encode
from noiseless.data.inputs import REAL
from noiseless.domains import as_domain
from noiseless.runs.runs import Runs

HEAT = {"H2": 2.0, "CH4": 1.0, "NH3": 0.5}
DOMAIN = {"T": stats.lognorm(0.2), "blades": nl.Integer(2, 5), "fuel": nl.Category(HEAT), "g": 9.81}
DESIGN = nl.design(DOMAIN, 36, method="sobol")
FRAME = pd.DataFrame(DESIGN.named_columns()).infer_objects()


def thrust(points):
    return np.array([T + 0.3 * blades + HEAT[fuel] for T, blades, fuel, _ in points])


@pytest.fixture(scope="module")
def s():
    return nl.fit(DESIGN, thrust(DESIGN.points), domain=DOMAIN, effort="low")


LAWS = {
    "lognorm": stats.lognorm(0.5, scale=2e11),
    "beta": stats.beta(0.5, 2),
    "weibull": stats.weibull_min(1.5),
    "shifted loguniform": stats.loguniform(1, 100, loc=5),
    "new normal": stats.Normal(mu=1, sigma=2),
    "new uniform": stats.Uniform(a=1, b=3),
    "new exp": stats.exp(stats.Normal(mu=0, sigma=0.3)),
}


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_a_distribution_keeps_its_quantiles_and_moments_even_as_data(law):
    (own,) = as_domain({"a": law}).inputs
    u = np.linspace(1e-6, 1 - 1e-6, 101)
    for each in (own, pickle.loads(pickle.dumps(own))):
        assert np.allclose(law.cdf(each.from_unit(u)), u, 0, 1e-9)
        assert np.allclose(each.to_unit(each.from_unit(u)), u, 0, 1e-8)
        nodes, weights = each.quadrature(128)
        assert nodes @ weights == pytest.approx(law.mean(), 1e-9)


@pytest.mark.parametrize("high", [3, 40, 10**6])
def test_a_rule_for_whole_numbers_gives_their_sums(high):
    nodes, weights = nl.Integer(-2, high).quadrature(4)
    values = np.arange(-2.0, high + 1)
    for power in range(8):
        assert nodes**power @ weights == pytest.approx(np.mean(values**power), 1e-12)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.text("aA1 .é").filter(str.strip) | st.integers(-9, 9),
        min_size=1,
        max_size=5,
        unique=True,
    ),
    st.floats(-1e4, 1e4),
)
def test_decoding_undoes_encoding(levels, turn):
    kinds = (nl.Category(levels), nl.Angle(-180, 180), REAL)
    cells = np.array([[level, turn, turn] for level in levels], object)
    points = encode(cells, kinds, "abc", "x")
    assert decode(points, kinds)[:, ::2].tolist() == cells[:, ::2].tolist()
    assert -180 <= points[0, 1] < 180
    assert np.exp(1j * np.radians(points[0, 1] - turn)) == pytest.approx(1)


@pytest.mark.parametrize("method", ["auto", "sobol", "random", "greedy"])
def test_designs_use_every_level_and_never_repeat_a_point(method):
    few = {"n": nl.Integer(1, 3), "fuel": nl.Category(HEAT), "g": 1}
    assert len(set(map(tuple, nl.design(few, 9, method=method).points))) == 9
    with pytest.raises(nl.InputError, match="only 9 distinct points"):
        nl.design(few, 10, method=method)


def test_the_default_design_shares_its_runs_among_the_levels():
    points = nl.design({"a": (0, 1), "b": (0, 1), "fuel": nl.Category(HEAT)}, 18).points
    assert pd.Series(points[:, 2]).value_counts().between(5, 7).all()


def test_weights_and_constraints_are_in_the_levels_names():
    fuel = nl.Category(HEAT, weights=[3, 1, 0])
    drawn = nl.design({"a": (0, 1), "fuel": fuel}, 64, method="sobol").points[:, 1].tolist()
    assert [drawn.count(level) for level in HEAT] == [48, 16, 0]
    cut = nl.Box(DOMAIN, constraint=lambda point: point[2] != "H2" or point[1] in range(3))
    points = nl.design(cut, 40, method="sobol").points
    assert {blades for _, blades, fuel, _ in points if fuel == "H2"} == {2}


@pytest.mark.parametrize(
    "x",
    [
        FRAME,
        FRAME.astype({"fuel": "category"}),
        FRAME.astype({"fuel": "string"}),
        pl.from_pandas(FRAME),
        pa.Table.from_pandas(FRAME),
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        FRAME.to_records(index=False),
        DESIGN.points,
        DESIGN.points.tolist(),
    ],
    ids=lambda x: type(x).__name__,
)
def test_every_container_gives_the_same_runs_and_predictions(s, x):
    runs = Runs.of(x, np.zeros(36))
    assert runs.kinds[2].levels == ("CH4", "H2", "NH3")
    assert decode(runs.x, runs.kinds).tolist() == DESIGN.points.tolist()
    assert np.array_equal(s(x), s(DESIGN))


def test_runs_without_names_take_those_of_the_domain():
    runs = Runs.of(DESIGN.points, np.zeros(36), domain=as_domain(DOMAIN))
    assert runs.inputs == tuple(DOMAIN)
    assert runs.arranged(as_domain({"fuel": "CH4"})).inputs[2].ends == (1, 1)


def test_truth_values_labels_and_missing_levels_in_a_frame():
    frame = FRAME[["T"]].assign(tag=[f"r{k}" for k in range(36)], on=FRAME["blades"] > 3)
    frame["fuel"] = FRAME["fuel"].where(np.arange(36) != 4)
    s = nl.fit(frame, frame["T"].to_numpy() + frame["on"].to_numpy(), effort="low")
    assert s.levels == {"on": (False, True), "fuel": ("CH4", "H2", "NH3")}
    assert "Left out tag" in str(s) and s.report.left_out == (5,)
    assert s([1.0, True, "H2"]) == s([1.0, 1, "h2"]) == pytest.approx(2, abs=1e-3)


def test_numbers_that_are_levels_are_never_taken_for_codes():
    x = np.column_stack([FRAME["T"], np.resize([2.0, 0.0, 1.0], 36)])
    y = x[:, 0] + (x[:, 1] == 0)
    s = nl.fit(x, y, domain=[(0, 2), nl.Category([2, 0, 1])], effort="low")
    assert np.allclose(s(x), y, atol=1e-3) and s.x.tolist() == x.tolist()
    assert Runs.of(x, y, categories="x2").kinds[1].levels == (0, 1, 2)
    typed = pd.DataFrame(x, columns=["a", "b"]).astype({"b": "category"})
    assert Runs.of(typed, y).kinds[1].levels == (0, 1, 2)


def test_a_surrogate_takes_and_gives_names_in_every_method(s):
    batch = s.suggest(3, pending=s.x[:1], failed={"T": 1, "blades": 2, "fuel": "H2"})
    assert {tuple(map(type, point)) for point in batch} == {(float, int, str, float)}
    assert np.allclose(s(batch), thrust(batch), atol=0.02)
    assert s(batch[0]) == s.objective()(batch[0]) == pickle.loads(pickle.dumps(s))(batch[0])
    assert np.allclose(s.covariance(batch).diagonal(), s.std(batch) ** 2)
    assert np.allclose(s.gradient(s.x[0])[[0, 2]], [1, 0], atol=0.02)
    more = s.add(batch, thrust(batch))
    assert more.x[-3:].tolist() == batch.tolist() and more.levels == {"fuel": tuple(HEAT)}
    with ThreadPoolExecutor(1) as pool:
        assert np.allclose(s(np.tile(batch, (22000, 1)), executor=pool)[-3:], s(batch))


def test_moments_and_indices_are_those_of_the_inputs_own_measures(s, tmp_path):
    parts = np.array([DOMAIN["T"].var(), 0.09 * np.var([2, 3, 4, 5]), np.var([2, 1, 0.5]), 0])
    s.save(tmp_path / "model.npz")
    for model in (s, nl.load(tmp_path / "model.npz")):
        indices = model.sobol()
        assert np.allclose(indices.total, parts / parts.sum(), atol=2e-3)
        assert indices.mean == pytest.approx(DOMAIN["T"].mean() + 1.05 + 3.5 / 3, abs=2e-3)
    wet = nl.Category(["NH3", "H2"], weights=[3, 1])
    assert s.mean({"fuel": wet, "blades": 4}) == pytest.approx(np.exp(0.02) + 2.075, abs=2e-3)


def test_whole_numbers_are_suggested_for_a_column_that_has_few():
    s = nl.fit(FRAME, thrust(DESIGN.points), effort="low")
    for batch in (s.suggest(8), s.suggest(8, domain={"fuel": "H2"})):
        assert set(batch[:, 1]) <= {2, 3, 4, 5}
    assert set(s.suggest(4, domain={"blades": (2, 5)})[:, 1]) - {2, 3, 4, 5}
    fuels = np.var([2, 1, 0.5])
    assert s.sobol().first[2] * s.variance() == pytest.approx(fuels, 0.01)


def test_a_full_grid_of_whole_numbers_is_refined():
    x = np.mgrid[:3, :3].reshape(2, -1).T
    assert (nl.fit(x, np.sin(x[:, 0] + x[:, 1] ** 2), effort="low").suggest(2) % 1).any()


def test_a_constraint_and_a_cloud_keep_their_levels_in_a_file(tmp_path):
    cut = nl.Box(DOMAIN, constraint=lambda point: not point[2].startswith("C"))  # has no formula
    s = nl.fit(DESIGN, thrust(DESIGN.points), domain=cut, effort="low")
    with pytest.warns(nl.AccuracyWarning, match="constraint"):
        s.save(tmp_path / "model.npz")
    again = nl.load(tmp_path / "model.npz").add([1.0, 3, "H2", 9.81], 3.9)
    assert set(again.suggest(6)[:, 2]) <= {"H2", "NH3"}
    options = FRAME[:4].assign(T=1.01, fuel=["NH3", "H2"] * 2, blades=[2, 3, 4, 5])
    assert sorted(s.suggest(4, domain=nl.Cloud(options)).tolist()) == options.to_numpy().tolist()


def test_the_estimator_takes_text(s):
    frame, y = FRAME.assign(tag=[f"r{k}" for k in range(36)]), thrust(DESIGN.points)
    model = nl.sklearn.NoiselessRegressor(domain=DOMAIN, effort="low").fit(FRAME, y)
    assert np.array_equal(model.predict(FRAME), s(FRAME))
    model = nl.sklearn.NoiselessRegressor(categories=["blades"], effort="low").fit(frame, y)
    assert list(model.surrogate_.levels) == ["blades", "fuel"]
    assert np.allclose(model.predict(frame.to_dict("list")), y, atol=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s([1, 2, "coal", 9.81]), "x: fuel has no level 'coal'; its levels are 'H2', 'C"),
        (lambda s: s(np.array([1, 2, 0, 9.81])), "x: fuel has no level 0.0"),
        (lambda s: s([[1, 2, "H2"]]), r"x must have shape \(n, 4\)"),
        (lambda s: s([1, "two", "H2", 9.81]), "x: blades must hold real numbers"),
        (lambda s: s.suggest(pending=[1, 2, "coal", 1]), "pending: fuel has no level 'coal'"),
        (lambda s: s.mean({"fuel": "coal"}), "domain: fuel has no level 'coal'"),
        (lambda s: s.mean({"fool": "H2"}), "domain names fool, but the inputs are T"),
        (lambda s: s.add([1, 2.5, "H2", 9.81], 1), "blades is declared an integer.*row 37"),
        (lambda s: nl.fit(FRAME, s.y, domain={"fuel": (0, 1)}), "row 1, column 3 is 'CH4'"),
        (
            lambda s: nl.fit(FRAME, s.y, categories=["fool"]),
            "categories must name one of .* not 'fool'",
        ),
        (lambda s: nl.fit(FRAME, s.y, nl.kernels.Brownian()), "take fuel for a plain number"),
        (lambda s: nl.fit([[1, "a"], [2, "b"]], [1, 2]), r"pass categories=\['x2'\]"),
        (lambda s: nl.Integer(2, 6.5), "must be whole numbers"),
        (lambda s: nl.Integer(6, 2), "the lower first"),
        (lambda s: nl.Angle(0, 0), "one full turn"),
        (lambda s: nl.Category("H2"), "a list of levels"),
        (lambda s: nl.Category([]), "from 1 to 256 levels"),
        (lambda s: nl.Category(["a", "a"]), "'a' twice"),
        (lambda s: nl.Category([None, "a"]), "a level must be text"),
        (lambda s: nl.Category(["a", "b"], [1]), "weights must be 2 numbers"),
        (lambda s: nl.design({"f": ["a", "b"]}, 2), r"of f must be .* goes in Category"),
        (lambda s: nl.design({"f": stats.norm}, 2), "of f: call a continuous distribution"),
        (lambda s: nl.design({"f": stats.poisson(3)}, 2), "of f: the distribution is discrete"),
        (lambda s: nl.design({"f": stats.norm(0, -1)}, 2), "of f: .* parameters are not valid"),
        (lambda s: nl.design({"f": stats.norm([0, 1])}, 2), "of f: .* one per input"),
        (lambda s: nl.design({"f": stats.norm([1.0], [2.0])}, 2), "of f: .* one per input"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(s, call, message):
    with pytest.raises(nl.InputError, match=message):
        call(s)
