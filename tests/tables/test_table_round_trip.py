"""Every double survives every format, and a file appears whole or not at all."""

import re

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from noiseless.errors import InputError
from noiseless.tables import body
from noiseless.tables.formats import read_blocks, read_table, table_writer
from noiseless.tables.runs import select_runs
from noiseless.tables.table import BLOCK_ROWS

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet"]
MATRICES = arrays(
    np.float64, st.tuples(st.integers(1, 6), st.just(3)), elements={"allow_nan": False}
)


def quick(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
@quick(20)
@given(values=MATRICES)
def test_no_bit_is_lost(tmp_path, suffix, values):
    awkward = [[0.1 + 0.2, 5e-324, 1.7976931348623157e308], [-0.0, 2.0**53 + 2, 1e23]]
    values = np.vstack([values, awkward])
    path = tmp_path / f"table{suffix}"
    with table_writer(path, ["a", "b", "c"]) as write:
        write(values[:1])
        write(values[1:])
    assert read_table(path).numbers([0, 1, 2]).tobytes() == values.tobytes()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_names_and_empty_cells_survive(tmp_path, suffix):
    names = ["=1+1", 'd ("), outer', "Δp (Pa, output)"]
    values = np.array([[1.5, np.nan, 2], [np.nan, 3, 4]])
    with table_writer(tmp_path / f"table{suffix}", names) as write:
        write(values)
    table = read_table(tmp_path / f"table{suffix}")
    assert [heading.name for heading in table.headings] == names
    np.testing.assert_array_equal(table.numbers([0, 1, 2]), values)


def test_a_name_never_becomes_a_formula(tmp_path):
    for name in ("table.xlsx", "table.csv"):
        with table_writer(tmp_path / name, ["=1+1"]) as write:
            write(np.ones((1, 1)))
    sheet = openpyxl.load_workbook(tmp_path / "table.xlsx").active
    assert (sheet["A1"].data_type, sheet["A2"].data_type) == ("s", "n")
    assert (tmp_path / "table.csv").read_text() == "'=1+1\n1\n"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_write_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), table_writer(path, ["a"]) as write:
        write(np.ones((2, 1)))
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_long_table_comes_in_blocks(tmp_path, suffix):
    values = np.random.default_rng(0).normal(size=(2 * BLOCK_ROWS + 5, 2))
    path = tmp_path / f"table{suffix}"
    with table_writer(path, ["a", "b"]) as write:
        write(values)
    assert [len(block.rows) for block in read_blocks(path)] == [BLOCK_ROWS, BLOCK_ROWS, 5]
    np.testing.assert_array_equal(read_table(path).numbers([0, 1]), values)


def test_a_fault_in_a_later_block_is_placed(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,y\n" + "1.5,2\n" * (BLOCK_ROWS + 3) + "2.5,oops\n")
    with pytest.raises(InputError, match=f"line {BLOCK_ROWS + 5}, column 2"):
        select_runs(read_table(path))


def outcome(path):
    try:
        runs = select_runs(read_table(path))
    except InputError as error:
        return str(error)
    return runs.inputs, runs.rows.tolist(), repr(runs.x.tolist()), repr(runs.y.tolist())


CELLS = st.sampled_from(
    [*["1", "-2.5", "+3e2", ".5", "0,5"] * 4, "", " 4 ", '"7"', '"', "nan", "inf", "a", "#", "**"]
)
LINES = st.lists(CELLS, min_size=3, max_size=3) | st.lists(CELLS, max_size=4)


@quick(200)
@given(lines=st.lists(LINES, max_size=5), separator=st.sampled_from(",;\t "), named=st.booleans())
def test_the_fast_and_the_careful_reader_agree_and_never_crash(tmp_path, lines, separator, named):
    path = tmp_path / "table.csv"
    path.write_text("\n".join(map(separator.join, [["a", "b", "y"]] * named + lines)))
    fast = outcome(path)
    with pytest.MonkeyPatch.context() as patch:
        # No line passes as standard, and Arrow converts no cell.
        parse = body._parse
        patch.setattr(body, "_standard_row", lambda *_: re.compile("(?!)"))
        patch.setattr(body, "_parse", lambda rows, layout, numeric: parse(rows, layout, ()))
        assert outcome(path) == fast
