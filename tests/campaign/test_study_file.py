"""Study files, placeholders, and the ways in which outputs are read."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.campaign.program.program import filled
from noiseless.campaign.program.readers import Reader
from noiseless.campaign.study.study import read_study

STUDY = """
command = ["solver", "{a}", "{b}"]
tol = 1e-3
max_runs = 1
[inputs]
a = [0, 1]
b = { bounds = [1, 100], log = true }
[outputs]
y = {}
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tol =", "toll =", "toll is not a known key; did you mean tol"),
        ("tol = 1e-3", "", "tol is missing"),
        ("tol = 1e-3", "tol = '1e-3'", "tol must be a finite number"),
        ("tol = 1e-3", "tol = 1e-3\ntimeout = 0", "timeout must be"),
        ("tol = 1e-3", "tol = 1e-3\nmodel = 'study.journal'", "must be different paths"),
        ("max_runs = 1", "max_runs = 1.5", "max_runs must be a whole number"),
        ("max_runs = 1", "max_runs = ", "line 4"),
        ("[0, 1]", "[1, 0]", "bounds of a"),
        ("[0, 1]", "[0, '1']", "inputs.a.bounds must be two numbers"),
        ("[1, 100]", "[0, 100]", "log: 'b'"),
        ('"{b}"', '"{B}"', "inputs.b: no {b} is in the command"),
        ('"{b}"', "2", "command must hold only text"),
        ("y = {}", "a = {}", "inputs.a: an output"),
        ("y = {}", "", "at least one output"),
        ("y = {}", "y = { pattern = 'y=.*' }", "outputs.y.pattern needs one group"),
        ("y = {}", "y = { pattern = '(' }", "outputs.y.pattern is not a regular"),
        ("y = {}", "y = { key = 'a', column = 'b' }", "outputs.y takes only one"),
        ("y = {}", "y = { file = '../y' }", "inside the run's folder"),
        ("y = {}", "y = {}\n[templates]\ncase = 'absent'", "templates: .*absent cannot be read"),
        ("solver", "no-such-solver", "command: no-such-solver was not found"),
    ],
)
def test_a_faulty_study_is_refused_by_key_before_anything_is_written(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(nl.InputError, match=message):
        nl.run_study(tmp_path / "study.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


def test_a_program_beside_the_study_is_found_from_the_runs_folder(tmp_path):
    (tmp_path / "solver").touch()
    (tmp_path / "study.toml").write_text(
        STUDY.replace('["solver", "{a}", "{b}"]', '"solver {a} {b}"')
    )
    study = read_study(tmp_path / "study.toml")
    assert study.recipe.command == ("{study}/solver", "{a}", "{b}")
    assert study.domain == nl.Box({"a": (0, 1), "b": (1, 100)}, log=["b"])


def test_arguments_and_templates_reach_the_program_as_they_were_written(tmp_path):
    home = tmp_path / "odd {a} folder; $HOME"
    home.mkdir()
    words = ["$(touch made)", "; touch made", "*", "a b", "{other}"]
    script = "import json, sys; json.dump(sys.argv[1:], open('words', 'w')); print(1)"
    command = json.dumps(["{python}", "-c", script, "{study}", "{a}", *words])
    (home / "case").write_bytes(b"mesh {\r\n  b {b:8.3f}; \xb5 ${x}\r\n}")
    text = STUDY.replace('["solver", "{a}", "{b}"]', command) + "[templates]\n'in/case' = 'case'"
    (home / "study.toml").write_text(text)
    ((a, b),) = nl.run_study(home / "study.toml").x.tolist()

    folder = home / "study.runs/00001"
    assert json.loads((folder / "words").read_text()) == [str(home), repr(a), *words]
    assert (folder / "in/case").read_bytes() == b"mesh {\r\n  b %8.3f; \xb5 ${x}\r\n}" % b
    assert json.loads((folder / "inputs.json").read_text()) == {"a": a, "b": b}
    assert not list(home.rglob("made"))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.floats(allow_nan=False), st.text("{}:.e5 \n$b"))
def test_a_placeholder_keeps_every_digit_and_other_text_is_untouched(value, text):
    assert float(filled("{a}", {"a": value})) == value
    assert filled(text + "{a}" + text, {"a": 1.5}) == text + "1.5" + text


@pytest.mark.parametrize(
    ("reader", "text", "value"),
    [
        ({}, "step 1\nlift=-1.5e-3 N\n\n", -1.5e-3),
        ({"pattern": r"^Q = (\S+)"}, "Q = 1.0\nQ = 0.25D+01\ndone in 3 s", 2.5),
        ({"key": "modes.1.f"}, '{"modes": [{"f": 1}, {"f": 0.1}]}', 0.1),
        ({"column": "drag"}, "time,Drag (N)\n0,9\n1,0.30000000000000004\n", 0.1 + 0.2),
    ],
)
def test_outputs_are_found(tmp_path, reader, text, value):
    (tmp_path / "out.csv").write_text(text)
    assert Reader("out.csv", **reader).read(tmp_path) == value
    (tmp_path / "out.csv").write_text("1.0\ndiverged")
    for file in ("out.csv", "absent.csv"):
        with pytest.raises(ValueError, match=file):
            Reader(file, **reader).read(tmp_path)


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b"PK\x03\x04\xf9"])
def test_another_kind_of_file_is_not_taken_for_a_study(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(nl.InputError, match="other is not a study file"):
        read_study(tmp_path / "other")


def test_a_malformed_scheduler_address_is_bad_input(tmp_path, monkeypatch):
    def refuse(address, **options):
        raise ValueError("unknown address scheme")

    monkeypatch.setattr("distributed.Client", refuse)
    (tmp_path / "study.toml").write_text(f'scheduler = "tpc://head"{STUDY}')
    with pytest.raises(nl.InputError, match="'tpc://head' is not an address"):
        nl.run_study(tmp_path / "study.toml")
