"""Campaigns over integers, categories, angles, distributions and pinned values."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import noiseless as nl
from noiseless.campaign.study.study import read_study

HEAT = {"CH4": 1.0, "H2": 2.5, "=NH3": 0.4}
DOMAIN = {"T": stats.gamma(9), "blades": nl.Integer(2, 4), "fuel": nl.Category(HEAT), "g": 9.81}
QUICK = {"tol": 1e-9, "max_runs": 12, "effort": "low"}


def burner(point):
    T, blades, fuel, g = point
    return HEAT[fuel] * sum(range(blades)) + T / g


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    journal = tmp_path_factory.mktemp("campaign") / "runs.journal"
    return nl.approximate(burner, DOMAIN, journal=journal, **QUICK), journal


def test_the_simulator_and_the_journal_see_names_and_whole_numbers(finished):
    s, journal = finished
    runs = nl.read_journal(journal)
    assert len(runs) == 12 and not runs["failure"].any()
    assert set(runs["fuel"]) == set(HEAT) and runs["blades"].dtype == int
    assert s.y.tolist() == list(map(burner, s.x))
    assert np.allclose(s(runs), runs["y"], atol=0.05)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", None])
def test_exported_runs_start_a_campaign_whose_levels_are_in_another_order(
    finished, tmp_path, suffix
):
    s, journal = finished
    start = tmp_path / f"runs{suffix}" if suffix else (s.x, s.y)
    if suffix:
        nl.export_journal(journal, start)
    domain, seen = DOMAIN | {"fuel": nl.Category(sorted(HEAT))}, tmp_path / "new.journal"

    def stop(status):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nl.approximate(burner, domain, start=start, journal=seen, progress=stop, **QUICK)
    assert nl.read_journal(seen).iloc[:12, :4].to_numpy().tolist() == s.x.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fuel": nl.Category(["H2", "CH4", "=NH3"])}, r"fuel was one of \['CH4', 'H2'"),
        ({"blades": (2, 4)}, "blades was an integer from 2 to 4 and is now from 2.0 to 4.0"),
        ({"T": stats.gamma(9.1)}, "T was distributed with quantiles"),
        ({"g": 9.8}, "g was pinned at 9.81"),
    ],
)
def test_a_journal_knows_what_has_changed(finished, change, message):
    with pytest.raises(nl.InputError, match=message):
        nl.approximate(burner, DOMAIN | change, journal=finished[1], **QUICK)


def test_a_domain_of_few_points_is_run_once_through():
    calls = []

    def f(point):
        calls.append(tuple(point))
        return point[0] ** 2 + point[1]

    nl.approximate(f, {"n": nl.Integer(1, 3), "on": nl.Category([False, True])}, **QUICK)
    assert sorted(calls) == [(n, on) for n in (1, 2, 3) for on in (False, True)]


def test_messages_and_bad_starts_name_the_levels():
    with pytest.raises(nl.InputError, match=r"at \[.*'(CH4|H2|=NH3)', 9.81\]"):
        nl.approximate(lambda point: 1 / 0, DOMAIN, **QUICK)
    runs = pd.DataFrame({"T": [9.0], "blades": 2, "fuel": "coal", "g": 9.81})
    with pytest.raises(nl.InputError, match="no level 'coal'; its levels are 'CH4', 'H2'"):
        nl.approximate(burner, DOMAIN, start=(runs, [1]), **QUICK)
    with pytest.raises(nl.InputError, match=r"blades is declared an integer, but is 2\.5"):
        nl.approximate(burner, DOMAIN, start=(runs.assign(fuel="H2", blades=2.5), [1]), **QUICK)


STUDY = """
command = ["{python}", "-c", "print({blades} * {cells} + len('{fuel}') + {E} + {turn})"]
tol = 1e-3
max_runs = 2
[inputs]
blades = { integer = [2, 6] }
fuel = ["CH4", "H2"]
turn = { angle = [-180, 180] }
E = { distribution = "lognorm(0.1, scale=2)" }
cells = 40
[outputs]
y = {}
"""


def test_a_program_is_given_names_and_whole_numbers(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    s = nl.run_study(tmp_path / "study.toml")
    given = json.loads((tmp_path / "study.runs" / "00001" / "inputs.json").read_text())
    assert [type(value) for value in given.values()] == [int, str, float, float, int]
    assert np.allclose(s.y, [n * cells + len(fuel) + E + turn for n, fuel, turn, E, cells in s.x])
    assert nl.load(tmp_path / "study.npz").levels == {"fuel": ("CH4", "H2")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[2, 6]", "[2, 6.5]", "inputs.blades: Integer.*must be whole numbers"),
        ("[2, 6]", "[2, 6], log = true", "inputs.blades.log goes with bounds"),
        ("[2, 6]", "[2, 6], angle = [0, 1]", "inputs.blades needs one of"),
        ('"H2"', '"CH4"', "inputs.fuel: Category has the level 'CH4' twice"),
        ("lognorm", "lognormal", "inputs.E: .*did you mean lognorm"),
        ("0.1, ", "", r"inputs.E: write its parameters as lognorm\(s, loc, scale\)"),
        ("0.1", "-0.1", "inputs.E: the distribution's parameters are not valid"),
        ("0.1", "print(1)", "inputs.E: .* is not a distribution with numbers"),
        ("= 40", '= "norm(0, 1)"', "inputs.cells: write { distribution ="),
    ],
)
def test_a_faulty_input_of_a_study_is_refused_by_key(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(nl.InputError, match=message):
        read_study(tmp_path / "study.toml")
