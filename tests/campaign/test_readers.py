"""A value that cannot be read beyond doubt is a failed run, and the message quotes the line."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noiseless.campaign.program.readers import Reader

UNREADABLE = ["********", "-nan(ind)", "1.#INF", "-1.#IND00", "", "1,25", "1,282.5", "1.282,5", "?"]
PATTERNS = [
    r"drag = (\S+)",
    r"drag\s*=\s*([-+.\dEe]+)",
    r"^step \d+ drag = (?P<value>[-\d.]+(?:e[-+]\d+)?)",
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")

    def read(text, **how):
        (folder / "out.txt").write_bytes(text.encode())
        return Reader("out.txt", **how).read(folder)

    return read


@pytest.mark.parametrize("pattern", [None, *PATTERNS])
@pytest.mark.parametrize("printed", UNREADABLE)
def test_nothing_else_stands_in_for_an_unreadable_last_value(read, printed, pattern):
    line = f"step 200 drag = {printed}".strip()
    with pytest.raises(ValueError, match=re.escape(repr(line))):
        read(f"step 199 drag = 1.5\r\n{line}\r\n", pattern=pattern)


@pytest.mark.parametrize(
    "line",
    [
        "step 200 drag = 1.25N",
        "step 200 drag",
        "step 200 diverged",
        "step = 200 (diverged)",
        "200 ********",
        "200,",
        "200;",
        "drag: 1.5 e-3",
        "aborted at 12:30:45",
        "stopped at step 200",
        "ERROR: 3",
    ],
)
def test_a_last_line_must_end_in_its_number(read, line):
    with pytest.raises(ValueError, match=re.escape(repr(line))):
        read(f"1.5\n{line}\n")


@pytest.mark.parametrize(
    "line",
    [
        "step 200 drag = {}",
        "drag:{}",
        "step=200, drag={};",
        "200\t{}",
        "200.0, {}",
        "200.0,{}",
        "drag {} kN",
        "q = {} W/m^2",
        "k = {} [W/(m K)]",
        "cd = {} (-)",
        "T = {} °C",
    ],
)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(value=st.floats(allow_nan=False, allow_infinity=False))
def test_a_plain_last_number_is_read_exactly(read, line, value):
    assert read(f"iteration 7\n{line.format(value)}\n\n") == value


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"drag = ([\d.]+)", "drag = 1.5e-3"),
        (r"drag = ([\d.]+)", "drag = 1.5D+03"),
        (r"drag = (\d+)", "drag = 1.5"),
        (r"drag\D*([\d.]+)", "drag = -1.5"),
        (r"drag.*([\d.]+)", "drag = 1.25"),
        (r"([\d.]+) N", "drag = 1.5e-3 N"),
        (r"drag =\s*(\S+)", "drag =\n201 iterations in all"),
    ],
)
def test_a_pattern_does_not_get_part_of_a_number_or_another_lines(read, pattern, text):
    with pytest.raises(ValueError, match="does not find all of a number"):
        read(text, pattern=pattern)


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"drag = ([\d.]+)", "drag = 1.5N\ndrag_limit = none"),
        (r"drag = ([\d.]+)", "drag = 1.5, lift = 2"),
        (r"drag is (\d+\.\d+)", "The drag is 1.5."),
        (r"^([\d.]+)", "1.5,25,3\ndone"),
        (r"^Cd = (\S+) \(total\)", "Cd = 1.5 (total)\nCd = 0.5 (viscous)\ndCd = none"),
        (r"drag:\s*(\S+)", "drag:\n  1.5 N\nall done"),
        (r"case-([\d.]+)", "case-1.5"),
        (r"^.{3}(.{3}).", "9.91.59.9"),
    ],
)
def test_a_pattern_that_is_sure_still_reads(read, pattern, text):
    assert read(text, pattern=pattern) == 1.5


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("end", ["solver diverged", "STOP", "3{}********", "********{}********"])
def test_a_table_that_ends_badly_does_not_give_the_row_before(read, end, separator):
    table = f"time{separator}drag\n1{separator}9.5\n2{separator}1.5\n"
    assert read(f"{table}\n# written by the solver\n-----\n", column="drag") == 1.5
    with pytest.raises(ValueError, match=re.escape(end.format(separator, separator))):
        read(table + end.format(separator, separator) + "\n", column="drag")


@pytest.mark.parametrize("entry", ["null", "true", '"1,25"', "[1, 2]"])
def test_a_json_entry_must_be_a_number(read, entry):
    with pytest.raises(ValueError, match=re.escape(entry)):
        read(f'{{"drag": {entry}}}', key="drag")


@pytest.mark.parametrize("line", ["Modes 12", "modes: 12", "found = 12", "3 12", "12"])
def test_a_whole_number_is_believed_under_the_outputs_name_or_none(tmp_path, line):
    (tmp_path / "out.txt").write_text(line)
    assert Reader("out.txt").read(tmp_path, "modes") == 12
