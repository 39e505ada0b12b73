"""Which columns become inputs and outputs, and how names find columns."""

import pytest

from noiseless.errors import InputError
from noiseless.tables.formats import read_table
from noiseless.tables.names import name_list, split_names
from noiseless.tables.points import select_points
from noiseless.tables.runs import select_runs

DECK = "Mach (input),Height (ft, input),Net Thrust (lbf, output),Fuel (lb/h, output)"


@pytest.fixture
def table(tmp_path):
    def make(header, *rows):
        """Without rows, column k of row r holds k + r / 4."""
        width = header.count(",") - header.count(", ") + 1
        filler = [",".join(str(k + r / 4) for k in range(width)) for r in (1, 3, 2)]
        path = tmp_path / "table.csv"
        path.write_text("\n".join([header, *(rows or filler)]))
        return read_table(path)

    return make


def test_counters_and_labels_are_left_out_and_constants_are_passed_on(table):
    runs = select_runs(
        table(
            "ID,mesh,a,year,y,notes", "16,fine,.1,2000,5,", "19,fine,.2,2000,6,2", "25,x,.4,2000,8,"
        )
    )
    assert (runs.inputs, runs.outputs) == (["a", "year"], ["y"])
    assert runs.unused == {"ID": "run counter", "mesh": "labels", "notes": "labels"}


@pytest.mark.parametrize("name", ["blades", "time", "n"])
def test_an_input_that_happens_to_count_is_an_input(table, name):
    runs = select_runs(table(f"{name},a,y", "1,.5,2", "2,.7,3", "3,.1,9"))
    assert runs.inputs == [name, "a"]
    assert "may be a run counter" in runs.notes[0]


def test_a_counter_needs_both_the_name_and_the_values(table):
    assert select_runs(table("ID,index,y")).inputs == ["ID", "index"]


def test_the_only_candidate_is_an_input_even_if_it_counts(table):
    assert select_runs(table("1,0.5", "2,0.7", "3,0.2")).x[:, 0].tolist() == [1, 2, 3]


def test_a_stray_number_beside_the_table_is_not_the_output(table):
    runs = select_runs(table("a,y,", "1.5,2,", "2.5,3,99", "3.5,5,"))
    assert (runs.outputs, runs.unused) == (["y"], {"column 3": "no name in the header"})


def test_an_empty_last_column_does_not_make_an_input_the_output(table):
    with pytest.raises(InputError, match="'y' holds no numbers"):
        select_runs(table("a,b,y", "1,2,", "3,5,"))


@pytest.mark.parametrize(
    ("header", "outputs", "suspect"), [("a,b,lift,drag", "lift", "drag"), ("a,b,y1,y2", "y2", "y1")]
)
def test_other_columns_default_to_inputs_with_a_doubt(table, header, outputs, suspect):
    runs = select_runs(table(header), outputs=[outputs])
    assert runs.inputs == ["a", "b", suspect]
    assert f"may be a result of the runs: {suspect}." in runs.notes[0]


def test_marks_in_the_header_are_respected(table):
    assert len(select_runs(table(DECK)).outputs) == 2
    runs = select_runs(table(DECK), outputs=["net thrust"])
    assert runs.inputs == ["Mach (input)", "Height (ft, input)"]
    assert runs.unused == {"Fuel (lb/h, output)": "marked as an output"}


def test_marks_in_a_row_above_the_names_are_respected(table):
    runs = select_runs(table("Outputs,,Inputs,", "p,q,a,b", "1,2,3,4", "5,6,7,9"))
    assert (runs.inputs, runs.outputs) == (["a", "b"], ["p", "q"])


@pytest.mark.parametrize(
    "inputs",
    [["mach:height"], ["1:2"], ["MACH", "height (ft)"], ["Mach (input), Height (ft, input)"]],
)
def test_ways_to_name_columns(table, inputs):
    runs = select_runs(table(DECK), inputs, ["net_thrust"])
    assert (runs.x[0].tolist(), runs.y[0].tolist()) == ([0.25, 1.25], [2.25])


def test_a_declared_failure_word_is_a_missing_value(table):
    runs = select_runs(table("a,y", "1.5,2", "2.5,Diverged"), missing=["diverged"])
    assert runs.notes == ["Read as missing: 'Diverged' at line 3, column 2 (y)."]


@pytest.mark.parametrize(
    ("header", "inputs", "outputs", "message"),
    [
        ("a,stress", [], ["stres"], "no column 'stres'. Did you mean 'stress'"),
        ("a,b,y", ["b:a"], [], "runs backwards"),
        ("a,b,y", ["a:y"], ["y"], "y cannot be among both"),
        ("a,y (N),y (kN)", [], ["y"], "could be any of columns 2"),
        ("a,a,y", [], [], "more than one column named a"),
        ("y", [], [], "no column of numbers left to be an input"),
        ("a,y", ["a,y"], [], "no column left to be the output"),
    ],
)
def test_impossible_selections(table, header, inputs, outputs, message):
    with pytest.raises(InputError, match=message):
        select_runs(table(header), inputs, outputs)


def test_points_are_matched_by_name_and_constants_filled_in(table):
    points = select_points(table("extra,SPAN,chord [m]"), ["Chord", "g", "span (m)"], {"g": 9.8})
    assert points[0].tolist() == [2.25, 9.8, 1.25]


def test_names_that_differ_only_in_case_stay_apart(table):
    assert select_points(table("t,T"), ["T", "t"], {})[0].tolist() == [1.25, 0.25]
    assert select_points(table("t"), ["T", "t"], {"T": 300})[0].tolist() == [300, 0.25]


def test_points_without_a_header_go_by_position(table):
    points = select_points(table("1,2", "3,4"), ["a", "g", "b"], {"g": 9})
    assert points.tolist() == [[1, 9, 2], [3, 9, 4]]


@pytest.mark.parametrize(
    ("header", "inputs", "message"),
    [
        ("span (mm)", ["span (m)"], "units are not converted"),
        ("t", ["T", "t"], "no column 'T'"),
        ("x", ["x(1)", "x(2)"], "could be the input"),
        ("1.5,2.5", ["a", "b", "c"], "no header and 2 columns"),
    ],
)
def test_points_that_do_not_match_the_inputs(table, header, inputs, message):
    with pytest.raises(InputError, match=message):
        select_points(table(header), inputs, {})


def test_a_constant_in_other_units_is_not_silently_replaced(table):
    with pytest.raises(InputError, match="units are not converted"):
        select_points(table("a,load (kN)"), ["a", "load (N)"], {"load (N)": 500})


@pytest.mark.parametrize(
    "inputs",
    [['"a,v","b,v",k:d'], ['"a,v":"k:d"'], ["A,V, b,v,k:d"], ["a,v:k:d"], ["a,v", '"b,v":3']],
)
def test_names_that_hold_commas_can_be_listed(tmp_path, inputs):
    path = tmp_path / "runs.csv"
    path.write_text('"a,v","b,v",k:d,"say ""y"", twice"\n1,2,3,4\n5,6,7,9\n')
    runs = select_runs(read_table(path), inputs, ['"say ""y"", twice"'])
    assert (runs.inputs, runs.outputs) == (["a,v", "b,v", "k:d"], ['say "y", twice'])


def test_a_list_of_names_reads_back_as_it_is_shown():
    names = ["a", "v", "a,v", 'b, "c"', "d (m, s)"]
    assert split_names(name_list(names)) == names
    assert split_names("a,v,b", known=["a,v"]) == ["a,v", "b"]
