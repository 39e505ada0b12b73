import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseless as nl
from noiseless.errors import InputError
from noiseless.tables.formats import read_table
from noiseless.tables.measurements import select_measurements

LIFT, DRAG = float(np.sin(0.9) + 0.36), 0.0  # at a = 0.3 and b = 0.6


def test_it_writes_json_draws_and_a_picture(run, model):
    Path("test.csv").write_text(f"date,drag,lift\nMonday,{DRAG},{LIFT}\n")
    options = ["--sigma", "0.01", "--sigma", "drag=0.002", "-o", "draws.csv", "--plot", "fit.svg"]
    result = run("calibrate", model, "test.csv", *options, "--samples", 50, "--json")
    found = json.loads(result.stdout)
    assert found["x"] == pytest.approx({"a (m)": 0.3, "b": 0.6, "g": 9.81}, abs=1e-3)
    assert found["sigma"] == [0.01, 0.002] and found["fits"] and "date" in result.stderr
    assert pd.read_csv("draws.csv").mean()["b"] == pytest.approx(0.6, abs=0.005)
    assert Path("fit.svg").read_text().count('id="axes_') == 4


def test_it_takes_fixed_inputs_ranges_and_the_files_own_sigma(run, model):
    Path("test.csv").write_text("name,value,sigma\ndrag,0.1,0.001\n")
    result = run("calibrate", model, "test.csv", "b=0:0.3", "--fix", "a=0.3")
    assert result.exit_code == 0 and "Warning: No inputs in the given domain fit" in result.stdout
    assert "end of the range of b" in result.stdout and not result.stderr


def test_columns_of_inputs_are_the_conditions_of_the_tests(run, model):
    Path("test.csv").write_text("a,drag,sigma\n0.3,0.0,0.01\n0.5,0.21,0.01\n")
    found = json.loads(run("calibrate", model, "test.csv", "--json").stdout)
    assert found["x"]["b"] == pytest.approx(0.59, abs=1e-4) and found["conditions"] == ["a (m)"]


def test_a_curve_is_read_against_its_abscissa(tmp_path):
    x, t = np.linspace(1, 2, 5), np.arange(40) / 10
    s = nl.fit(x, np.outer(x, 1 + t), outputs=[f"V{each:g}" for each in t], effort="low")
    (path := tmp_path / "test.csv").write_text("time,volts\n0.30000001,1.5\n0.1,1.25\n")
    assert select_measurements(read_table(path), s.outputs, s.fitted).values == {
        "V0.1": 1.25,
        "V0.3": 1.5,
    }
    path.write_text("time,volts\n0.35,1.5\n0.1,1.25\n")
    with pytest.raises(InputError, match=r"line 2.* no output at 0\.35"):
        select_measurements(read_table(path), s.outputs, s.fitted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "as in --sigma 0.01"),
        (["--sigma", "lift=1"], "sigma of drag"),
        (["--sigma", "1", "--fix", "2"], "--fix takes a name"),
        (["--sigma", "1", "--fix", "b=wide"], "fixed: b"),
        (["--sigma", "1", "-o", "test.csv"], "would overwrite"),
        (["--sigma", "1", "--plot", "fit.txt"], "--plot must end in"),
    ],
)
def test_mistakes_are_named(run, model, options, message):
    Path("test.csv").write_text("lift,drag\n1,0\n")
    result = run("calibrate", model, "test.csv", *options)
    assert result.exit_code == 2 and message in result.stderr


def read(tmp_path, text):
    (path := tmp_path / "test.csv").write_text(text)
    return select_measurements(read_table(path), ["lift (N)", "drag"])


@pytest.mark.parametrize(
    ("text", "sigma"),
    [
        ("Drag,lift\n2.5,1.5\n", {}),
        ("drag;lift (N)\n2,5;1,5\n", {}),
        ("1.5,2.5\n", {}),
        ("1.5\n2.5\n", {}),
        ("drag,2.5\nlift,1.5\n", {}),
        ("drag,2.5,0.2\nlift,1.5,0.1\n", {"lift (N)": 0.1, "drag": 0.2}),
        ("what,sigma,mean,unit\ndrag,0.2,2.5,N\nlift,,1.5,N\nmass,1,1,kg\n", {"drag": 0.2}),
    ],
)
def test_measurements_are_read_across_or_down(tmp_path, text, sigma):
    assert read(tmp_path, text)[:2] == ({"lift (N)": 1.5, "drag": 2.5}, sigma)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drag,1\ndrag,1.1\n", "drag in 2 rows"),
        ("lift (kN),drag\n1,2\n", "units are not converted"),
        ("name,value\nlift (kN),1\ndrag,2\n", "units are not converted"),
        ("name,first,second\nlift,1,2\ndrag,2,3\n", "one column of values"),
        ("thrust,mass\n1,2\n", "no column 'lift"),
        ("1,2,3\n", "names none of the outputs"),
    ],
)
def test_tables_that_could_be_misread_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
