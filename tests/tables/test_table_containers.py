"""What workbooks and Parquet files hold besides their cells."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from noiseless.errors import InputError
from noiseless.tables.formats import read_table, table_writer
from noiseless.tables.runs import select_runs

SHEET, BOOK = "xl/worksheets/sheet1.xml", "xl/workbook.xml"
NUMBERS = [["a", "b", "y"], [0.5, 1.5, 7], [0.25, 2.5, 9]]
FORMULAS = [["a", "b", "y"], [0.5, "=A2*2", 7], [0.25, "=A3*2", 9]]
NO_RECALCULATION = (BOOK, ' fullCalcOnLoad="1"', "")


@pytest.fixture
def workbook(tmp_path):
    def make(rows, *edits, hidden=()):
        """Each edit replaces text in one part of the file, as another program would write it."""
        book, path = openpyxl.Workbook(), tmp_path / "runs.xlsx"
        for row in rows:
            book.active.append(row)
        for letters in hidden:
            book.active.column_dimensions.group(letters[0], letters[-1], hidden=True)
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        parts[SHEET] = parts[SHEET].replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
        for part, old, new in edits:
            assert old in parts[part]
            parts[part] = parts[part].replace(old, new)
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in parts.items():
                archive.writestr(name, text)
        return path

    return make


def stored(row, value):
    return SHEET, f"A{row}*2</f><v></v>", f"A{row}*2</f><v>{value}</v>"


@pytest.mark.parametrize(
    "edits",
    [[], [NO_RECALCULATION], [stored(2, 0), stored(3, 0)]],
    ids=["none", "unasked", "zeros"],
)
def test_a_formula_without_its_value_is_refused_where_it_is_used(workbook, edits):
    table = read_table(workbook(FORMULAS, *edits))
    with pytest.raises(InputError, match=r"row 2, column 2 \(b\): '=A2\*2' is a formula with no"):
        select_runs(table)
    assert select_runs(table, ["a"], ["y"]).y.tolist() == [[7], [9]]


@pytest.mark.parametrize(("second", "edits"), [(0.5, []), (0, [NO_RECALCULATION])])
def test_a_formula_gives_its_stored_value_even_if_that_is_zero(workbook, second, edits):
    runs = select_runs(read_table(workbook(FORMULAS, stored(2, 0), stored(3, second), *edits)))
    assert runs.x.tolist() == [[0.5, 0], [0.25, second]]


def test_a_formula_whose_result_is_empty_text_is_a_missing_value(workbook):
    path = workbook(FORMULAS, stored(2, 1), (SHEET, '<c r="B3"', '<c r="B3" t="str"'))
    np.testing.assert_array_equal(read_table(path).numbers([1])[:, 0], [1, np.nan])


def test_a_sheet_of_nothing_but_formulas_is_refused_as_such(workbook):
    with pytest.raises(InputError, match="row 2: '=1/3' is a formula with no stored value"):
        read_table(workbook([["a", "y"], ["=1/3", "=A2*2"]]))


def test_a_hidden_column_is_not_a_default_output_nor_dropped_from_the_inputs(workbook):
    rows = [["a", "b", "y", "old", "older"], [0.5, 1.5, 7, 1, 4], [0.25, 2.5, 9, 3, 2]]
    table = read_table(workbook(rows, hidden=["B", "DE"]))
    runs = select_runs(table)
    assert (runs.inputs, runs.outputs) == (["a", "b"], ["y"])
    assert runs.unused == {"old": "hidden", "older": "hidden"}
    assert "hidden, and may be left over: b." in runs.notes[0]
    assert select_runs(table, ["a"], ["old"]).y.tolist() == [[1], [3]]


def test_a_number_in_a_sheet_keeps_its_value_beside_text_with_grouped_digits(workbook):
    path = workbook([["a", "b", 1.125], ["1.282,5", 1.234, 2.5], ["1.300,5", 5.678, 3.5]])
    table = read_table(path)
    assert table.numbers([0, 1]).tolist() == [[1282.5, 1.234], [1300.5, 5.678]]
    assert table.name(2) == "1.125"


@pytest.mark.parametrize(
    "edit",
    [
        (SHEET, 'left="0.75"', 'left="0,75"'),
        (SHEET, "<v>0.5</v>", "<v>0,5</v>"),
        (SHEET, '<c r="A2" t="n"><v>0.5', '<c r="A2" t="s"><v>99'),
        (SHEET, "</sheetData>", ""),
        (BOOK, 'tabRatio="600"', 'tabRatio="wide"'),
    ],
)
def test_a_damaged_workbook_is_called_damaged(workbook, edit):
    with pytest.raises(InputError, match="is damaged"):
        read_table(workbook(NUMBERS, edit))


def test_a_result_wider_than_a_sheet_is_refused(tmp_path):
    names = [f"y{k}" for k in range(16_385)]
    with (
        pytest.raises(InputError, match="16,384 columns"),
        table_writer(tmp_path / "a.xlsx", names),
    ):
        pass
    assert not list(tmp_path.iterdir())


FRAME = pd.DataFrame({"a": [0.5, 0.1, 0.3], "b": [4.0, 2.5, 3.0], "y": [7.5, 9.5, 8.5]})


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("a"),
        FRAME.set_index(["b", "a"]),
        FRAME.set_axis(pd.RangeIndex(10, 40, 10, name="blades")),
        FRAME.set_axis([0.7, 0.2, 0.9]),
    ],
    ids=["plain", "index", "two levels", "named range", "unnamed"],
)
def test_a_frame_gives_the_same_runs_from_parquet_as_from_csv(tmp_path, frame):
    frame.to_parquet(tmp_path / "runs.parquet")
    frame.to_csv(tmp_path / "runs.csv")
    ours, text = (select_runs(read_table(tmp_path / f"runs.{end}")) for end in ("parquet", "csv"))
    assert (ours.inputs, ours.outputs) == (text.inputs, ["y"])
    assert ours.x.tolist() == text.x.tolist()
