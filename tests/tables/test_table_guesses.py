"""What is guessed about a table is said, and a file that is no table of runs is named."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from noiseless.errors import InputError
from noiseless.tables import names
from noiseless.tables.cross import unfold
from noiseless.tables.formats import read_table
from noiseless.tables.points import select_points
from noiseless.tables.runs import select_runs


@pytest.fixture
def table(tmp_path):
    def read(*lines, **options):
        path = tmp_path / "runs.txt"
        path.write_text("\n".join(lines), encoding="utf-8")
        return read_table(path, **options)

    return read


def rows(width, count=3, separator=" "):
    return [separator.join(str(k + r * r / 8) for k in range(width)) for r in range(1, count + 1)]


@pytest.mark.parametrize(
    ("header", "inputs", "outputs", "guessed"),
    [
        ("a b y", [], [], ("inputs", "outputs")),
        ("a b y", [], ["y"], ("inputs",)),
        ("a b y", ["a"], [], ("outputs",)),
        ("a b y", ["a,b"], [], ()),
        ("a b y", ["a"], ["y"], ()),
        ("a(input) b(input) y(output)", [], [], ()),
    ],
)
def test_a_guess_is_called_a_guess(table, header, inputs, outputs, guessed):
    runs = select_runs(table(header, *rows(3)), inputs, outputs)
    assert runs.guessed == guessed
    assert any("Guessed" in line for line in runs.warnings) == ("outputs" in guessed)


@pytest.mark.parametrize(
    "results",
    ["obj_fn nln_ineq_con_1", "response_fn_1 response_fn_2", "least_sq_term_1 nln_eq_con_1"],
)
def test_dakota_s_names_are_outputs(table, results):
    deck = table(f"% x1 x2 {results}", *rows(4))
    runs = select_runs(deck)
    assert (runs.inputs, runs.outputs) == (["x1", "x2"], results.split())
    assert "outputs" not in runs.guessed
    assert select_runs(deck, outputs=["4"]).inputs == ["x1", "x2"]


def test_a_polar_has_one_input_and_a_constant_is_not_among_its_outputs(table):
    polar = table(
        "       XFOIL         Version 6.99",
        " 1 1 Reynolds number fixed          Mach number fixed",
        " Mach =   0.100     Re =     0.400 e 6     Ncrit =   9.000",
        "",
        "   alpha    CL        CD       CDp       CM     Top_Xtr  Bot_Xtr",
        "  ------ -------- --------- --------- -------- -------- --------",
        *(f"{row} 1.0000" for row in rows(6)),
    )
    runs = select_runs(polar)
    assert (runs.inputs, runs.outputs) == (["alpha"], ["CL", "CD", "CDp", "CM", "Top_Xtr"])
    assert "outputs" in runs.guessed
    assert select_runs(polar, outputs=["CD"]).inputs == ["alpha"]
    assert select_runs(polar, ["CL"], ["CD"]).inputs == ["CL"]


def test_a_guess_is_never_a_constant(table):
    flagged = table("a b y flag", *(f"{row} 0" for row in rows(3)))
    runs = select_runs(flagged)
    assert (runs.inputs, runs.outputs, runs.unused) == (["a", "b"], ["y"], {"flag": "constant"})
    assert select_runs(flagged, outputs=["flag"]).y.tolist() == [[0]] * 3
    with pytest.raises(InputError, match="y is constant, it is used only if you name it"):
        select_runs(table("a y", "1.5 0", "2.5 0"))


@pytest.mark.parametrize(
    ("header", "first", "is_suspect"),
    [
        ("", [3, 4, 9, 20], True),
        ("k a y", [16, 17, 18, 26], True),
        ("rpm a y", [1000, 2000, 3000, 4000], False),
        ("", [3, 9, 4, 20], False),
    ],
)
def test_rising_whole_numbers_are_pointed_out(table, header, first, is_suspect):
    runs = select_runs(table(header, *map("{} {}".format, first, rows(2, 4))))
    assert runs.x[:, 0].tolist() == first
    assert any("may be a run counter" in note for note in runs.notes) == is_suspect


def test_settings_above_a_table_whose_names_are_in_comments(table):
    runs = select_runs(
        table(
            "  0.75  Mach   ! at which the section was run",
            "  True  Smooth ! whether to smooth the table",
            "! The table",
            "  3  Count ! how many rows follow these lines",
            "! angle  lift   drag",
            "! (deg)  (-)    (-)",
            *rows(3),
        )
    )
    assert (runs.inputs, runs.outputs) == (["angle", "lift"], ["drag"])
    assert runs.x[:, 0].tolist() == [0.125, 0.5, 1.125]


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (",", ['"2,345.5"', '"1,200"', "980.25", '"-1,000,000"']),
        ("\t", ["2,345.5", "1,200", "980.25", "-1,000,000"]),
        (";", ["2.345,5", "1.200", "980,25", "-1.000.000"]),
        (";", ["2 345,5", "1\xa0200", "980,25", "-1\u202f000\u202f000"]),
        ("\t", ["2 345.5", "1 200", "980.25", "-1 000 000"]),
        (",", ["2'345.5", "1'200", "980.25", "1000000-"]),
        (";", ["2345.5", "\uff11\uff12\uff10\uff10\uff0e\uff10", "980.25", "-1e6"]),
    ],
)
def test_numbers_that_can_mean_one_thing_are_read(table, separator, cells):
    lines = [f"{cell}{separator}0.{k}" for k, cell in enumerate(cells, start=1)]
    values = table(f"load{separator}y", *lines).numbers([0, 1])
    assert values.tolist() == [[2345.5, 0.1], [1200, 0.2], [980.25, 0.3], [-1e6, 0.4]]


@pytest.mark.parametrize(
    "cells", [["1,200", "2.5"], ["2,345.5", "0,5", "1,200"], ["1,23,4", "2.5"], ["10²", "2.5"]]
)
def test_numbers_that_can_mean_two_things_are_not(table, cells):
    with pytest.raises(InputError, match=r"line \d, column 1 .* is not a number"):
        table("load;y", *(f"{cell};0.5" for cell in cells)).numbers([0])


@settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    numbers=st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=6),
    digits=st.integers(0, 3),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_one_plain_number_settles_how_the_others_are_grouped(table, numbers, digits, marks):
    values = [number / 10**digits for number in numbers] + [12345.5]
    spelled = [f"{value:,.{digits}f}" for value in values[:-1]] + ["12,345.5"]
    lines = [f"{cell.translate(str.maketrans(',.', marks))};1" for cell in spelled]
    assert table("a;b", *lines).numbers([0])[:, 0].tolist() == values


MAP = ["100,1.5,2.5,3.5", "200,4.5,,6.5", "400,7.5,8.5,9.5"]


@pytest.mark.parametrize(
    ("corner", "inputs"),
    [
        ("speed \\ load", ["speed", "load"]),
        ("v (m/s) / load", ["v (m/s)", "load"]),
        ("x/c", ["down", "across"]),
        ("", ["down", "across"]),
    ],
)
def test_a_cross_table_is_named_and_unfolded_on_request(table, corner, inputs):
    cells = table(f"{corner},10,20,40", *MAP)
    with pytest.raises(InputError, match=r"seems to be a cross table.*--cross-table"):
        select_runs(cells)
    runs = select_runs(unfold(cells))
    assert (runs.inputs, runs.outputs, runs.guessed) == (inputs, ["value"], ())
    assert runs.x.tolist() == [
        [down, across] for down in (100, 200, 400) for across in (10, 20, 40)
    ]
    np.testing.assert_array_equal(runs.y[:, 0], [1.5, 2.5, 3.5, 4.5, np.nan, 6.5, 7.5, 8.5, 9.5])
    assert runs.rows.tolist() == [2, 2, 2, 3, 3, 3, 4, 4, 4]
    if corner:
        assert select_runs(cells, outputs=["2:4"]).y.shape == (3, 3)


def test_a_cross_table_may_have_a_number_in_its_corner_but_no_word_along_its_top(table):
    runs = select_runs(unfold(table("0,10,20,40", *MAP)))
    assert (runs.x[-1].tolist(), runs.y[-1, 0], len(runs.x)) == ([400, 40], 9.5, 9)
    with pytest.raises(InputError, match="is no cross table"):
        unfold(table("a,b,c,y", *MAP))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["# across", "1 2 3 4", "# down", "5 6 7", "# values", *rows(4)], "axes of a matrix"),
        (["# down", "5 6 7", "# across", "1 2 3 4", "# values", *rows(4)], "axes of a matrix"),
        (["a b y", *rows(3), "Second part", "a z", *rows(2, 2)], "one table after another"),
        (["Circuit: a.net", ".step c=1n", "Measurement: v", "step v", "1 0.5"], "SPICE log"),
        (["a f y", "1.5 2.5+0.1i 3", "2.5 3e2-1e-3i 4"], "seems to be a complex number"),
        (["(1+2j) (3-4j)", "(2+0j) (5+1j)"], "seems to be a complex number"),
        (["a,b,y", "1.5,=A2*2,3", "2.5,=A3*2,4"], "formula with no stored value"),
    ],
)
def test_the_message_says_what_the_file_seems_to_be(table, lines, message):
    with pytest.raises(InputError, match=message):
        select_runs(table(*lines))


def test_a_smaller_table_above_the_one_that_is_read_is_pointed_out(table):
    runs = select_runs(table("p q", *rows(2), "", "a b y", *rows(3, 5)))
    assert runs.notes == ["Skipped lines 2 to 4, which seem to be another table."]


def test_the_work_on_names_grows_as_the_width(table, monkeypatch):
    def spellings(width):
        calls, fold = [], names._fold
        headings = [f"c{k}" for k in range(width)]
        wide = table(",".join(headings), *rows(width, separator=","))
        with monkeypatch.context() as patch:
            patch.setattr(names, "_fold", lambda name: calls.append(name) or fold(name))
            runs = select_runs(wide, ["c0"], [",".join(f"{name} (m)" for name in headings[1:])])
            points = select_points(wide, [f"{name} (m)" for name in headings], {})
        np.testing.assert_array_equal(np.hstack([runs.x, runs.y])[0], np.arange(width) + 0.125)
        np.testing.assert_array_equal(points[0], np.arange(width) + 0.125)
        return len(calls)

    assert spellings(1000) < 11 * spellings(100)
