"""A study that reads a whole column of its program's table."""

import numpy as np
import pytest

import noiseless as nl
from noiseless.campaign.program.readers import WholeColumn
from noiseless.campaign.study.study import read_study

DECAY = """
times = [(k / (60 + run)) ** 1.3 for k in range(61 + run)]
with open("curve.csv", "w") as table:
    print("t,v", *(f"{t},{math.exp(-(1 + x) * t)}" for t in times), sep="\\n", file=table)
"""
AGAINST = '{{ file = "curve.csv", column = "v", against = "t", at = {} }}'


def test_a_campaign_fits_a_column_whose_times_differ_from_run_to_run(bench):
    output = AGAINST.format("{ start = 0, stop = 1, count = 41 }")
    s = nl.run_study(bench.write(DECAY, output, tol=1e-2, max_runs=32, transform="log"))
    t = np.linspace(0, 1, 41)
    assert s.outputs[:2] == ("y_t=0", "y_t=0.025") and s.report.converged
    assert s.abscissa.name == "t" and np.allclose(s.abscissa.values, t)
    np.testing.assert_allclose(s(0.3), np.exp(-1.3 * t), rtol=1e-3)


def test_options_by_name_apply_to_every_point(bench):
    bench.write(output='{ file = "curve.csv", column = "v", rows = 3 }\nz = {}')
    bench.study.write_text('transform = { y = "log" }\n' + bench.study.read_text())
    study = read_study(bench.study)
    assert list(study.recipe.readers) == ["y_1", "y_2", "y_3", "z"]
    assert study.transform == ("log", "log", "log", "auto")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("{ rows = 3 }", "outputs.y reads a curve with column and rows, or"),
        ('{ column = "v", at = [0, 1] }', "with column, against and at"),
        ('{ column = "v", rows = "all" }', "outputs.y.rows must be a whole number from 2"),
        (AGAINST.format("3"), "outputs.y.at must be a list of 2 to"),
        (AGAINST.format("[0, 1, 1]"), "two of them would be named y_t=1"),
        (AGAINST.format("{ start = 0, stop = 1 }"), "outputs.y.at.count is missing"),
        (AGAINST.format("{ start = 0, stop = 1, count = 5, log = true }"), "above 0"),
    ],
)
def test_a_faulty_curve_is_refused_by_its_key(bench, output, message):
    with pytest.raises(nl.InputError, match=message):
        read_study(bench.write(output=output))


@pytest.mark.parametrize(
    ("against", "lines", "message"),
    [
        (None, "0,1 1,2", "has 2 rows, where `rows` is 3"),
        ("t", "0,1 1,2 1.5,3", "has t from 0 to 1.5, but `at` is from 0 to 2"),
        ("t", "0,1 1,nan 2,3", "has no number for v in row 2"),
        ("t", "0,1 2,2 1,3", "both rises and falls"),
        ("t", "0,1 1,2 2,3 diverged", "diverged"),
    ],
)
def test_a_column_that_is_not_whole_fails_the_run(tmp_path, against, lines, message):
    (path := tmp_path / "curve.csv").write_text("\n".join(["t,v", *lines.split()]) + "\n")
    with pytest.raises(ValueError, match=message):
        WholeColumn("v", against, (0, 1, 2)).read(path)


def test_the_last_row_at_an_abscissa_counts_and_abscissae_may_fall(tmp_path):
    (path := tmp_path / "curve.csv").write_text("t,v\n3,27\n2,99\n2,8\n1,1\n0,0\n")
    assert WholeColumn("v", "t", (0.5, 2)).read(path) == pytest.approx([0.125, 8])
