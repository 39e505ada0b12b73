"""Inputs are told from results by their values. Where they cannot be, options are offered."""

import itertools
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, qmc

from noiseless.errors import InputError
from noiseless.tables import split
from noiseless.tables.formats import read_table
from noiseless.tables.runs import select_runs
from noiseless.tables.table import Column, Heading, Table

SIMULATORS = Path(__file__).parents[2] / "benchmarks" / "simulators"


def hypercube(rng, n, d):
    return qmc.LatinHypercube(d, seed=rng).random(n)


def grid(rng, n, d):
    levels = [np.linspace(0, 1, round(n ** (1 / d)) + k % 2) for k in range(d)]
    return np.array(list(itertools.product(*levels)))


def curves(rng, n, d):
    return np.array([[*run, t] for run in hypercube(rng, n // 8, d - 1) for t in np.arange(9) / 8])


def constrained(rng, n, d):
    points = hypercube(rng, 4 * n, d)
    return points[points[:, 0] + points[:, -1] < 1][:n]


def converging(rng, n, d):
    best = rng.random(d)
    return best + np.geomspace(1, 0.01, n)[:, None] * (rng.random((n, d)) - best)


FREE_DESIGNS = {
    "grid": grid,
    "hypercube": hypercube,
    "curves": curves,
    "random": lambda rng, n, d: rng.random((n, d)),
    "logarithmic": lambda rng, n, d: 100 ** (hypercube(rng, n, d) - 1),
    "normal": lambda rng, n, d: norm(0.5, 0.15).ppf(hypercube(rng, n, d)),
}
DESIGNS = FREE_DESIGNS | {
    "constrained": constrained,
    "correlated": lambda rng, n, d: rng.normal(0.5, 0.1, (n, d)) + rng.normal(0, 0.1, (n, 1)),
    "converging": converging,
}


def responses(rng, x, count):
    """Smooth, creased and broken ones, in a random order."""
    s, t = ((x - x.mean(0)) / x.std(0) @ rng.normal(size=(x.shape[1], 2)) / x.shape[1] ** 0.5).T
    kinds = [np.exp(s), s * t + s, np.maximum(s, 0) + t**2, 2.0 * (s > 0) + t, 1 / (1 + s * s) + t]
    return rng.permutation(kinds)[:count].T


def table_of(*blocks, names=None):
    """By default the names give nothing away."""
    columns = np.column_stack(blocks).T
    headings = map(Heading, names or [f"c{k}" for k in range(len(columns))])
    cells = (Column(values, {}) for values in columns)
    return Table("runs", tuple(headings), tuple(cells), np.arange(columns.shape[1]))


def offers(error):
    lines = (shlex.split(line) for line in str(error).splitlines()[1:])
    return [([inputs], [outputs]) for _, inputs, _, outputs in lines]


def verdict(table, x, outputs=()):
    try:
        return "right" if np.array_equal(select_runs(table, (), outputs).x, x) else "wrong"
    except InputError as error:
        tried = (select_runs(table, *options).x for options in offers(error))
        return "offered" if any(np.array_equal(each, x) for each in tried) else "stopped"


def verdicts(design, rows, arrange=lambda x, y: (x, y), names_one=False):
    counts = Counter()
    for d, results in itertools.product((2, 3, 5), (1, 2, 4)):
        rng = np.random.default_rng([rows, d, results])
        x = DESIGNS[design](rng, rows, d)
        table = table_of(*arrange(x, responses(rng, x, results)))
        counts[verdict(table, x, [f"c{d + results // 2}"] if names_one else [])] += 1
    return counts


@pytest.mark.parametrize("names_one", [False, True])
@pytest.mark.parametrize("design", FREE_DESIGNS)
def test_a_free_design_is_told_from_its_results(design, names_one):
    counts = verdicts(design, 120, names_one=names_one)
    assert counts["right"] >= 8 and counts["right"] + counts["offered"] == 9


@pytest.mark.parametrize("design", FREE_DESIGNS)
def test_results_may_come_first(design):
    counts = verdicts(design, 120, lambda x, y: (y, x))
    assert counts["right"] + counts["offered"] == 9


@pytest.mark.parametrize("rows", [24, 120])
@pytest.mark.parametrize("design", DESIGNS)
def test_few_runs_and_tied_inputs_are_not_taken_wrongly(design, rows):
    counts = verdicts(design, rows)
    assert not counts["wrong"] and counts["stopped"] <= 1


@pytest.mark.parametrize(
    ("name", "inputs", "result"),
    [
        ("amp", 6, "gain_25"),
        ("co2", 2, "h"),
        ("equilibrium", 4, "X_CO"),
        ("battery_curve", 4, "V0"),
    ],
)
def test_tables_of_real_simulators(name, inputs, result):
    table = read_table(SIMULATORS / f"{name}_train.csv")
    names = [heading.name for heading in table.headings]
    runs = select_runs(table)
    assert (runs.inputs, runs.outputs) == (names[:inputs], names[inputs:])
    runs = select_runs(table, outputs=[result])
    assert (runs.inputs, runs.outputs) == (names[:inputs], [result])
    assert set(runs.unused) == set(names[inputs:]) - {result}
    assert "Not used, as results of the runs" in runs.notes[-1]


@pytest.fixture
def runs():
    a, b = hypercube(0, 60, 2).T
    return pd.DataFrame({"a": a, "b": b, "lift": np.exp(a + 2 * b), "drag": a * b})


def selected(frame, folder, **options):
    frame.to_csv(folder / "runs.csv", index=False)
    return select_runs(read_table(folder / "runs.csv"), **options)


def test_failed_runs_do_not_hide_a_result(runs, tmp_path):
    runs.loc[::7, ["lift", "drag"]] = -999
    runs.loc[3::9, "lift"] = np.nan
    runs.loc[5, "drag"] = np.inf
    assert selected(runs, tmp_path, missing=["-999"]).outputs == ["lift", "drag"]


def test_text_that_follows_from_the_inputs_is_a_result_unless_declared(runs, tmp_path):
    runs = runs.assign(metal=["tin", "lead"] * 30, stalled=runs["a"] > 0.6)
    found = selected(runs, tmp_path)
    assert (found.inputs, found.outputs) == (["a", "b", "metal"], ["lift", "drag"])
    assert found.unused["stalled"].startswith("a result")
    assert "stalled" in selected(runs, tmp_path, categories=["stalled"]).inputs


def test_a_constant_among_the_results_is_no_input(runs, tmp_path):
    runs.insert(3, "leak", 0.0)
    runs.insert(1, "g", 9.81)
    found = selected(runs, tmp_path, outputs=["drag"])
    assert (found.inputs, found.unused["leak"]) == (["a", "g", "b"], "constant")


def test_marked_inputs_leave_several_results(runs, tmp_path):
    runs = runs.rename(columns={"a": "a (input)", "b": "b (input)"})
    assert selected(runs, tmp_path).outputs == ["lift", "drag"]


@pytest.mark.parametrize(
    "names",
    [
        ["a", "b", "c", "d", "e", "f"],
        ["a,v", "b (m, s)", "c:d", 'say "e"', "$f's", "g h"],
        ["2", "1", "a", "v", "a,v", "b"],
        [""] * 6,
    ],
)
def test_each_offer_can_be_pasted_whatever_the_names(names):
    values = np.random.default_rng(0).random((8, 6))
    table = table_of(values, names=names)
    with pytest.raises(InputError, match="do not show clearly") as stop:
        select_runs(table)
    found = [select_runs(table, *options) for options in offers(stop.value)]
    assert len({tuple(each.x[0]) for each in found}) == len(found) > 1
    for each in found:
        assert sorted([*each.x[0], *each.y[0]]) == sorted(values[0])


@pytest.mark.parametrize(("rows", "results"), [(200_000, 3), (100, 3000)])
def test_the_work_does_not_grow_with_the_table(rows, results, monkeypatch):
    cells, dependence = [], split.dependence
    monkeypatch.setattr(split, "dependence", lambda y, x: cells.append(len(y)) or dependence(y, x))
    x = hypercube(0, rows, 3)
    table = table_of(x, np.exp(x @ np.random.default_rng(0).normal(1, 1, (3, results))))
    assert verdict(table, x) == "right"
    assert sum(cells) < 100_000


def test_a_boundary_among_columns_that_were_not_looked_at_is_not_guessed():
    x = hypercube(0, 300, 150)
    table = table_of(x, np.exp(x[:, :3] @ np.random.default_rng(0).normal(1, 1, (3, 400))))
    assert verdict(table, x) in ("offered", "stopped")
