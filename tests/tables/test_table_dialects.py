"""One small table, written as many programs and people write it, always gives the same runs."""

import math

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from noiseless.errors import InputError
from noiseless.tables.formats import read_table
from noiseless.tables.names import short_name
from noiseless.tables.runs import select_runs

POINTS = [(math.cos(k), (k - 3.5) / 7) for k in range(1, 9)]
ROWS = [(a, b, math.exp(a) * b) for a, b in POINTS]


def body(separator=",", spell=repr, before="", after=""):
    return "".join(
        before.format(k) + separator.join(map(spell, row)) + after + "\n"
        for k, row in enumerate(ROWS, start=1)
    )


def fortran(value):
    return f"{value:23.16E}".replace("E", "D")


def comma(value):
    return repr(value).replace(".", ",")


def padded(value):
    return f"{value!r:>25}"


HEADER = "x1,x2,y\n"
CLEAN = HEADER + body()
FIRST, *OTHERS = body().splitlines(keepends=True)
REST = "".join(OTHERS)

DIALECTS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and spaced labels": "job\tx1\tx2\ty\n" + body("\t", before="try {} again\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "tabs after commas": CLEAN.replace(",", ",\t"),
    "all quoted": '"x1","x2","y"\n' + body(spell=lambda value: f'"{value!r}"'),
    "decimal commas": "x1;x2;y\n" + body(";", comma),
    "quoted decimal commas": HEADER + body(spell=lambda value: f'"{comma(value)}"'),
    "spaces and decimal commas": "x1 x2 y\n" + body(" ", comma),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "trailing separators": "x1,x2,y,\n" + body(after=",") + ",,,\n",
    "trailing separators in rows only": HEADER + body(after=","),
    "empty rows": "\n" + HEADER + "\n" + FIRST + ",,\n  \n" + REST + "\n",
    "title": "Sweep of 8 designs,,\nRuns,8,\n\n" + CLEAN,
    "title of three words": "My first sweep\nx1 x2 y\n" + body(" "),
    "separator line": "sep=;\nx1;x2;y\n" + body(";"),
    "units row": HEADER + "m,kg,m/s\n" + body(),
    "dimensionless units row": HEADER + "-,-,-\n" + body(),
    "group row": "Geometry,,Result\n" + CLEAN,
    "name over two lines": '"x1\n(m)",x2,y\n' + body(),
    "joined files": HEADER + FIRST + HEADER + REST,
    "footer": CLEAN + "End of sweep\n",
    "markdown": "```\n| x1 | x2 | y |\n|---|---|---|\n" + body(" | ", before="| ", after=" |"),
    "data frame index": "," + HEADER + body(before="{},"),
    "r": '"x1" "x2" "y"\n' + body(" ", before='"{}" '),
    "r, some rows": '"x1","x2","y"\n' + body(before='"{}7",'),
    "r, named rows": '"x1";"x2";"y"\n' + body(";", comma, before='"wing {}";'),
    "r, trailing separators": "x1,x2,y,\n" + body(before="{},", after=","),
    "r, no quotes": "x1\tx2\ty\n" + body("\t", before="{}\t"),
    "remark as wide as the rows": "! Table of results\n 8 Count ! of rows\n! x1 x2 y\n" + body(" "),
    "bare setting": "! Table of results\n 8 Count\n! x1 x2 y\n" + body(" "),
    "setting as wide as the rows": "True  Smooth  ! or not\n! x1 x2 y\n" + body(" "),
    "numbers in remarks": "1 Mode ! 1 2 3 or 4 5 6\n" * 9 + "! x1 x2 y\n" + body(" "),
    "numbered by hand": "#," + HEADER + body(before="{},"),
    "numpy": "# x1 x2 y\n" + body(),
    "disabled row": "# x1 x2 y\n# 1 2 3\n" + body(" "),
    "marked roles": "# deck\n\n x1 (input), x2 (ft, input), y (N, output)\n" + body(",", padded),
    "dakota": "%eval_id interface x1 x2 y \n" + body(" ", padded, "{} NO_ID ", " "),
    "dakota without ids": "%  x1  x2  y \n" + body(" ", padded),
    "comsol csv": '% Model,a.mph\n% Date,"May 1, 10:00"\n% x1 (m),x2,"y (K), Max"\n' + body(),
    "comsol text": "% Model:   a.mph\n% x1 (m)   x2 (s)   y (K), Max\n" + body("   "),
    "openfoam": "# Forces\n# Aref : 2.0\n#\n# Time \tx1 \tx2 \ty \n" + body("\t", before="{} \t"),
    "ansys": "# \n# ,P2 - x1 [m],P7 - x2,P3 - y [N]\n# Header:\nName,P2,P7,P3\n"
    + body(before="DP {},"),
    "fortran": "  x1  x2  y\n" + body(" ", fortran),
    "fortran packed": body("", fortran),
    "fortran with a counter": body(" ", fortran, before="{:4} "),
    "matlab": body("  ", "{:.16e}".format),
    "setting above no header": "# g = 9.81\n" + body(" "),
}


def read(tmp_path, text, **options):
    path = tmp_path / "runs.txt"
    path.write_bytes(text.encode())
    return select_runs(read_table(path, **options))


def assert_clean(runs):
    assert [short_name(name) for name in runs.inputs + runs.outputs] == ["x1", "x2", "y"]
    np.testing.assert_array_equal(np.hstack([runs.x, runs.y]), ROWS)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialect_reads_as_the_clean_table(tmp_path, dialect):
    assert_clean(read(tmp_path, DIALECTS[dialect]))


def test_rows_are_known_by_their_lines(tmp_path):
    runs = read(tmp_path, '# sweep\nnote,x,y\n"two\nlines",1,2\n\nb,3,4\n')
    assert runs.rows.tolist() == [3, 6]


def test_a_header_that_may_be_padded_or_short_is_pointed_out(tmp_path):
    (tmp_path / "runs.csv").write_text("x1,x2,y,\n" + body(before="{},"))
    assert "one column too far left" in read_table(tmp_path / "runs.csv").notes[0]


def test_a_remark_among_the_rows_is_quoted(tmp_path):
    runs = read(tmp_path, HEADER + FIRST + "# mesh changed, results above are stale\n" + REST)
    assert_clean(runs)
    assert "line 3 ('# mesh changed, results above are stale')" in runs.notes[0]


@pytest.mark.parametrize("header", ["0,1,2", "a,400,500"])
def test_names_that_are_numbers_are_not_a_run(tmp_path, header):
    runs = read(tmp_path, f"{header}\n{body()}")
    assert runs.inputs + runs.outputs == header.split(",")
    assert len(runs.x) == len(ROWS)
    assert "Took line 1 for the header" in runs.notes[0]


def test_fortran_numbers_and_overflow_stars(tmp_path):
    runs = read(tmp_path, "x y\n0.1 0.25D+01\n0.2 0.5-120\n0.3 ******\n")
    np.testing.assert_array_equal(runs.y[:, 0], [2.5, 0.5e-120, np.nan])
    assert runs.notes == ["Read as missing: '******' at line 4, column 2 (y)."]


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#N/A", "#DIV/0!", "-nan(ind)", "FAILED"])
@pytest.mark.parametrize("others", ["1,2", "NaN,NaN"])
def test_a_missing_cell_keeps_its_row(tmp_path, cell, others):
    runs = read(tmp_path, f"{HEADER}{cell},{others}\n# go on\n{body()}")
    assert runs.rows[0] == 2
    assert np.isnan(runs.x[0, 0])
    np.testing.assert_array_equal(runs.x[1:], POINTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of plain numbers"),
        (HEADER + "about 1,2,3\n" + body(), r"line 2, column 1 \(x1\): 'about 1' is not a number"),
        (HEADER + "(1.5),(2.5),(3.5)\n" + body(), r"line 2, column 1 \(x1\): '\(1.5\)'"),
        (CLEAN + "1_0,2,3\n", "line 10, column 1"),
        (HEADER + "1,2\n" + body(), "line 2: found 2 cells where the table has 3"),
        (CLEAN + "1,2,3,4\n", "line 10: found 4 cells"),
        (CLEAN + '"1,2,3\n4,5,6\n', "line 10: a quotation mark is never closed"),
        (HEADER + body(spell=comma), "line 1: the header has 3 names but the rows have 6"),
        ("x1,x2\n" + body(), "line 1: the header is one name short.* row names"),
        (HEADER + body(before="{},").replace(",", ",about ", 1), r"line 2, column 2 \(x1\)"),
        ("rpm,a\n1000,2,3\n2000,3,5\n", "one name short"),
        ('"rpm","a"\n"1000","2","3"\n"2000","3","5"\n', "one name short"),
        ("a,b,y\n1 mm,2,3\n2 mm,3,5\n", "'1 mm' is not a number"),
        ('a,y\n"1,200",3.5\n2.5,4\n', "no thousands separators"),
        ("a;y\n1,200;3\n2,400;4\n", "line 2: the comma in '1,200' could be"),
        ("a;y\n0,5;3,5\n1.200;4,5\n", "line 3, column 1 .* one decimal mark"),
        ("# Time force\n1 (0.1 0.2 0.3)\n2 (0.2 0.3 0.4)\n", "line 2: .* vectors in parentheses"),
        ("case,x,y\na,1,2\nb,2,5\nTotal,3,7\n", "line 4.* marks a summary"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_an_ambiguous_comma_is_settled_by_the_option(tmp_path):
    runs = read(tmp_path, "a;y\n1,200;3\n2,400;4\n", decimal_comma=True)
    assert runs.x[:, 0].tolist() == [1.2, 2.4]


def test_another_encoding_must_be_named(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("T (°C),y\n1,2\n3,4\n", encoding="cp1252")
    with pytest.raises(InputError, match="not UTF-8 text"):
        read_table(path)
    with pytest.raises(InputError, match="not a known encoding"):
        read_table(path, encoding="ansi-ish")
    assert read_table(path, encoding="cp1252").name(0) == "T (°C)"


def test_a_workbook_with_a_cover_sheet_a_title_and_a_margin(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    for title, factor in [("Coarse", 1), ("Fine", 10)]:
        sheet = workbook.create_sheet(title)
        for row in [["Sweep"], [], [None, "x", "y"], [None, 1, 0.5 * factor], [None, "2", 0.25]]:
            sheet.append(row)
    path = tmp_path / "runs.XLSX"
    workbook.save(path)

    runs = select_runs(read_table(path))
    assert (runs.inputs, runs.x.tolist(), runs.y.tolist()) == (["x"], [[1], [2]], [[0.5], [0.25]])
    assert runs.rows.tolist() == [4, 5]
    assert "'Coarse'" in runs.notes[0]
    assert select_runs(read_table(path, sheet="fine")).y[0, 0] == 5
    with pytest.raises(InputError, match=r"no sheet 'Medium'.* Coarse, Fine"):
        read_table(path, sheet="Medium")


def test_parquet_columns_of_every_kind(tmp_path):
    columns = {
        "mesh": ["fine", "coarse", None],
        "blades": pa.array([3, 5, 4], pa.int8()),
        "typed": ["0.1", "0.2", "0.4"],
        "y": pa.array([0.5, None, 0.25], pa.float32()),
        "__index_level_0__": [7, 2, 5],
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "runs.parquet")
    runs = select_runs(read_table(tmp_path / "runs.parquet"))
    assert runs.x.tolist() == [[3, 0.1], [5, 0.2], [4, 0.4]]
    np.testing.assert_array_equal(runs.y[:, 0], [0.5, np.nan, 0.25])
    assert runs.unused == {"mesh": "labels", "__index_level_0__": "run counter"}


@pytest.mark.parametrize(
    ("name", "message"), [("a.xlsx", "damaged"), ("a.parquet", "damaged"), ("a.xls", "not .xls")]
)
def test_a_file_that_is_not_what_its_name_says(tmp_path, name, message):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)
