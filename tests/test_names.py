"""Whatever carries names is matched by name, whatever container holds it."""

import pickle
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import qmc

import noiseless as nl
from noiseless.arguments import by_name
from noiseless.sklearn import NoiselessRegressor

KERNEL = nl.kernels.Gaussian(0.8)
X, NEW = np.split(qmc.Halton(2, scramble=False).random(35)[1:], [30])


def lift(x):
    return x[..., 0] + 3 * x[..., 1] ** 2


def named_tuple(columns):
    return namedtuple("Point", columns)(*columns.values())


def structured(columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns)).view(np.ndarray)


TABLES = {
    "pandas": pd.DataFrame,
    "nullable pandas": lambda columns: pd.DataFrame(columns).astype("Float64"),
    "polars": pl.DataFrame,
    "polars struct": lambda columns: pl.DataFrame(columns).to_struct(),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "dict": dict,
    "dict of series": lambda columns: dict(pd.DataFrame(columns)),
    "structured": structured,
    "named tuple": named_tuple,
    "dicts": lambda columns: pd.DataFrame(columns).to_dict("records"),
    "named tuples": lambda columns: list(pd.DataFrame(columns).itertuples(index=False)),
    "series": lambda columns: [row for _, row in pd.DataFrame(columns).iterrows()],
}
RECORDS = {
    "series": pd.Series,
    "series with a name": lambda record: pd.Series(record, name="best"),
    "dict": dict,
    "named tuple": named_tuple,
    "structured": lambda record: structured({k: [v] for k, v in record.items()})[0],
}
tables = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
records = pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)


def backwards(x):
    return {"b": x[..., 1].tolist(), "a": x[..., 0].tolist()}


@pytest.fixture(scope="module")
def s():
    return nl.fit(X, np.c_[lift(X), X[:, 0]], KERNEL, inputs=["a", "b"], outputs=["lift", "drag"])


@tables
def test_a_table_is_matched_by_name(s, table):
    points = table(backwards(NEW))
    np.testing.assert_allclose(s(points)[:, 0], lift(NEW), atol=0.02)
    for method in (s, s.std, s.interval, s.gradient, s.outside):
        np.testing.assert_array_equal(method(points), method(NEW))


@records
def test_a_record_is_one_point(s, record):
    point, f = record(backwards(NEW[0])), s.objective("lift")
    for method in (s, s.std, s.interval, s.gradient, s.outside, f, f.gradient):
        np.testing.assert_array_equal(method(point), method(NEW[0]), strict=True)
    assert pickle.loads(pickle.dumps(f))(point) == pytest.approx(lift(NEW[0]), abs=0.02)
    with ThreadPoolExecutor(1) as pool:
        np.testing.assert_array_equal(s(point, executor=pool), s(NEW[0]))


@tables
def test_a_fit_and_a_cloud_keep_the_names(table):
    fitted = nl.fit(table(backwards(X)), table({"lift": lift(X)}), KERNEL)
    assert (fitted.inputs, fitted.outputs) == (("b", "a"), ("lift",))
    np.testing.assert_array_equal(fitted.x, X[:, ::-1])
    cloud = nl.Cloud(table(backwards(X)))
    assert cloud.names == ("b", "a")
    np.testing.assert_array_equal(cloud.points, X[:, ::-1])


@tables
def test_added_runs_are_matched_on_both_sides(s, table):
    more = s.add(table(backwards(NEW)), table({"drag": NEW[:, 0], "lift": lift(NEW)}))
    np.testing.assert_array_equal(more.x[-len(NEW) :], NEW)
    np.testing.assert_array_equal(more.y[-len(NEW) :], np.c_[lift(NEW), NEW[:, 0]])


@records
def test_one_added_run_is_matched_on_both_sides(s, record):
    more = s.add(record({"b": 0.9, "a": 0.1}), record({"drag": 0.1, "lift": 2.53}))
    assert (more.x[-1].tolist(), more.y[-1].tolist()) == ([0.1, 0.9], [2.53, 0.1])


@pytest.mark.parametrize("argument", ["pending", "failed"])
def test_a_suggestion_keeps_away_from_named_points(s, argument):
    candidates = nl.Cloud({"b": [0.9, 0.05], "a": [0.05, 0.9]})
    for taken, left in [((0.05, 0.9), [0.9, 0.05]), ((0.9, 0.05), [0.05, 0.9])]:
        point = pd.Series(backwards(np.array(taken)))
        assert s.suggest(domain=candidates, **{argument: point}).tolist() == [left]


def test_a_frame_can_be_applied_by_rows():
    fitted = nl.fit(pd.DataFrame(X, columns=["a", "b"]), lift(X), KERNEL)
    frame = pd.DataFrame({"case": list("pqrs"), **backwards(NEW)}, index=list("wxyz"))
    np.testing.assert_allclose(frame.apply(fitted, axis=1), lift(NEW), atol=0.02)


def test_with_one_input_a_series_is_a_row_or_a_column_as_its_names_say():
    frame = pd.DataFrame({"b": 1 - X[:, 0], "a": X[:, 0]}, index=[f"run {k}" for k in range(30)])
    fitted = nl.fit(frame["a"], 2 * frame["a"].rename("y"), nl.kernels.Matern(1.5, 1.0))
    np.testing.assert_allclose(fitted(frame["a"]), 2 * X[:, 0], atol=1e-8, strict=True)
    np.testing.assert_allclose(fitted(frame.iloc[3]), 2 * X[3, 0], atol=1e-8, strict=True)
    with pytest.raises(nl.InputError, match="needs one column named 'a'; it has b"):
        fitted(frame["b"])


def test_names_come_from_the_domain_if_the_runs_have_none():
    fitted = nl.fit(X, lift(X), KERNEL, domain={"a": (0, 1), "b": (0, 1)})
    np.testing.assert_array_equal(fitted(backwards(NEW)), fitted(NEW))


def test_a_model_without_names_goes_by_position_unless_given_its_own():
    fitted = nl.fit(X, lift(X), KERNEL)
    for frame in (pd.DataFrame(NEW, columns=["p", "q"]), {"x2": NEW[:, 1], "x1": NEW[:, 0]}):
        np.testing.assert_array_equal(fitted(frame), fitted(NEW))


def test_a_table_s_own_names_in_another_order_move_its_columns():
    frame = pd.DataFrame(backwards(X))
    np.testing.assert_array_equal(nl.fit(frame, lift(X), KERNEL, inputs=["a", "b"]).x, X)
    np.testing.assert_array_equal(nl.Cloud(frame, names=("a", "b")).points, X)


@pytest.mark.parametrize("record", [pd.Series, dict, named_tuple])
def test_a_design_takes_names_from_its_bounds_and_hands_them_on(s, record):
    design = nl.design(record({"b": (0.5, 1), "a": (0, 0.5)}), 4, method="sobol")
    assert design.domain == nl.Box({"b": (0.5, 1), "a": (0, 0.5)})
    np.testing.assert_array_equal(s(design), s(design.points[:, ::-1]))


@tables
def test_the_estimator_never_goes_by_position(table):
    estimator = NoiselessRegressor(KERNEL).fit(table({"a": X[:, 0], "b": X[:, 1]}), lift(X))
    assert estimator.feature_names_in_.tolist() == ["a", "b"]
    points = table(backwards(NEW))
    if isinstance(points, pd.DataFrame | pl.DataFrame | pa.Table):
        with pytest.raises(ValueError, match="same order"):  # as scikit-learn requires
            estimator.predict(points)
    else:
        np.testing.assert_allclose(estimator.predict(points), lift(NEW), atol=0.02)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_each_library_s_missing_value_is_a_failed_run(frame):
    y = frame({"lift": [None, *lift(X)[1:].tolist()]})
    y = y.astype("Float64") if isinstance(y, pd.DataFrame) else y
    assert np.isnan(nl.fit(X, y, KERNEL).y[:, 0]).tolist() == [True] + [False] * 29


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s(pd.Series({"p": 0.1, "q": 0.2})), "needs one column named 'a'; it has p, q"),
        (lambda s: s(pd.Series([0.1, 0.2], name="a")), "needs one column named 'b'"),
        (lambda s: s({"a": [0.1, 0.2], "b": [0.3]}), r"b has shape \(1,\)"),
        (lambda s: s([{"a": 0, "b": 1}, {"a": 1}]), r"row 2 has the names \[a\]"),
        (lambda s: s([[0, 1], named_tuple({"b": 0, "a": 1})]), r"row 2 has the names \[b, a\]"),
        (lambda s: s(pd.DataFrame(np.eye(3), columns=["a", "b", "a"])), "'a'"),
        (lambda s: s(pl.DataFrame({"a": [0.5], "b": ["wide"]})), "column b .* row 1 is 'wide'"),
        (lambda s: s(pd.DataFrame({"a": [0], "b": pd.to_datetime(["2001"])})), "column b must"),
        (lambda s: s({"a": pd.Series([0, 1]), "b": pd.Series([0, 1])[::-1]}), "different orders"),
        (lambda s: nl.fit({"a": [1, 2], "y": [3, 4]}, pl.Series("y", [3, 4])), "both x and y"),
        (lambda s: nl.design(pd.DataFrame({"a": [0, 1], "b": [2, 3]}), 4), "rows or its columns"),
    ],
)
def test_names_that_do_not_fit_are_refused(s, call, message):
    with pytest.raises(nl.InputError, match=message):
        call(s)


def test_one_column_never_serves_two_inputs():
    with pytest.raises(nl.InputError, match="named 'T'"):
        by_name({"t": 1.0}, ["t", "T"], "x")


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(order=st.permutations(range(5)), table=st.sampled_from(list(TABLES)), upper=st.booleans())
def test_neither_order_nor_case_nor_other_columns_matter(order, table, upper):
    values = np.arange(15.0).reshape(3, 5)
    columns = {("ABCDE" if upper else "abcde")[k]: values[:, k] for k in order}
    np.testing.assert_array_equal(by_name(TABLES[table](columns), list("abcd"), "x"), values[:, :4])
