"""The FMU, as FMPy validates, builds and runs it."""

import html
import re
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import fmpy
import numpy as np
import pytest
from export_models import FUELS, points, rotor, rotors, wave, with_levels
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.export import to_fmu
from noiseless.kernels import Matern
from noiseless.tables.header import name_and_unit

SUFFIX = fmpy.sharedLibraryExtension


def named(inputs, outputs):
    x = points(30, len(inputs))
    y = wave(x)[:, None] ** np.arange(1, 1 + len(outputs))
    return nl.fit(x, y, Matern(2.5, 0.7), inputs=inputs, outputs=outputs)


@pytest.fixture(scope="module")
def wing():
    return named(["span (m)", "time [s]"], ["lift (kN)", "L/D"])


@pytest.fixture(scope="module")
def exported(cc, tmp_path_factory):
    @cache
    def export(surrogate):
        path = tmp_path_factory.mktemp("fmu") / "wing.fmu"
        assert to_fmu(surrogate, path)[0] == f"binaries/{fmpy.platform}/wing{SUFFIX}"
        assert validate_fmu(str(path)) == []
        return str(path)

    return export


@pytest.fixture
def started(tmp_path_factory):
    """An initialised instance, of a unit's file or of its unzipped folder."""

    def start(path, interface="CoSimulation"):
        folder = path if Path(path).is_dir() else fmpy.extract(path, tmp_path_factory.mktemp("u"))
        unit = fmpy.instantiate_fmu(str(folder), fmpy.read_model_description(folder), interface)
        cleanup.callback(unit.freeInstance)
        unit.setupExperiment(startTime=0.0)
        unit.enterInitializationMode()
        unit.exitInitializationMode()
        return unit

    with ExitStack() as cleanup:
        yield start


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize("name", ["double-double", "broken line"])
def test_values_slopes_and_flag_are_python_s(fitted, exported, started, name):
    surrogate = fitted(name)
    d, m = len(surrogate.inputs), len(surrogate.outputs)
    unit, inputs, outputs = started(exported(surrogate)), range(d), range(d, d + m)
    direction = np.arange(1.0, d + 1)
    for x in points(40, d, seed=3)[:, None]:
        unit.setReal(inputs, x[0])
        assert_close(unit.getReal(outputs), surrogate(x).ravel())
        slopes = unit.getDirectionalDerivative(outputs, inputs[::-1], direction[::-1])
        assert_close(slopes, surrogate.gradient(x).reshape(m, d) @ direction)
        assert unit.getBoolean([d + m]) == surrogate.outside(x).tolist()


@pytest.mark.parametrize("interface", ["ModelExchange", "CoSimulation"])
def test_a_simulation_follows_its_inputs_out_of_the_runs(wing, exported, interface):
    ramp = np.array([(0, 0.2), (1, 1.4)], [("time", float), ("span", float)])
    result = fmpy.simulate_fmu(
        exported(wing),
        fmi_type=interface,
        stop_time=1,
        output_interval=0.05,
        input=ramp,
        start_values={"time_": 0.3},
        output=["span", "time_", "lift", "L_D", "outside"],
    )
    x = np.column_stack([result["span"], result["time_"]])
    assert np.ptp(x[:, 0]) > 1 and set(x[:, 1]) == {0.3}
    assert_close(np.column_stack([result["lift"], result["L_D"]]), wing(x))
    np.testing.assert_array_equal(result["outside"], wing.outside(x))
    assert set(result["outside"]) == {False, True}


def test_a_change_of_the_flag_asks_for_one_event(wing, exported, started):
    unit, events = started(exported(wing), "ModelExchange"), []
    for span in (0.5, 2, 3, 0.5):
        unit.newDiscreteStates()
        unit.enterContinuousTimeMode()
        unit.setReal([0], [span])
        events.append(unit.completedIntegratorStep()[0])
        unit.enterEventMode()
    assert events == [False, True, False, True]


def test_the_description_has_names_units_and_a_start_among_the_runs(wing, exported, started):
    variables = fmpy.read_model_description(exported(wing)).modelVariables
    assert [(v.name, v.unit, v.causality) for v in variables] == [
        ("span", "m", "input"),
        ("time_", "s", "input"),
        ("lift", "kN", "output"),
        ("L_D", None, "output"),
        ("outside", None, "output"),
    ]
    start = [float(v.start) for v in variables[:2]]
    assert start in wing.x.tolist()
    assert started(exported(wing)).getReal([0, 1]) == start


def test_every_output_is_said_to_depend_on_every_input(wing, exported):
    model = fmpy.read_model_description(exported(wing))
    for unknown in (*model.outputs, *model.initialUnknowns):
        assert [v.name for v in unknown.dependencies] == ["span", "time_"]


def test_a_category_is_an_integer_that_counts_the_levels(exported, started, capfd):
    surrogate = rotor(Matern(2.5, (1, 5, 2, 200)), levels := (*FUELS[:2], '<a "b">\n*/'))
    variables = fmpy.read_model_description(exported(surrogate)).modelVariables
    assert [v.type for v in variables[:4]] == ["Real", "Integer", "Integer", "Real"]
    assert variables[2].description == 'fuel: 1 = H2, 2 = Jet A-1, 3 = <a "b"> */'
    unit = started(exported(surrogate))
    assert unit.getInteger([1, 2]) == [int(v.start) for v in variables[1:3]]
    x = rotors(20, seed=1) * [1, 1, 1, 3]
    for (chord, blades, fuel, yaw), point in zip(x, with_levels(x, levels), strict=True):
        unit.setReal([0, 3], [chord, yaw])
        unit.setInteger([1, 2], [int(blades), int(fuel) + 1])
        assert unit.getReal([4]) == pytest.approx([surrogate(point)], abs=1e-11)
        slope = unit.getDirectionalDerivative([4], [3], [1.0])
        assert slope == pytest.approx([surrogate.gradient(point)[3]], abs=1e-11)
        assert unit.getDirectionalDerivative([4, 5], [1, 2, 3], [1.0] * 3) == [*slope, 0]
        assert unit.getBoolean([5]) == [surrogate.outside(point)]
    for value in (0, 4):
        with pytest.raises(FMICallException):
            unit.setInteger([2], [value])
        assert "no such level" in capfd.readouterr().out


def test_instances_are_independent_and_can_be_saved_and_reset(wing, exported, started):
    unit, other = started(exported(wing)), started(exported(wing))
    at_start = unit.getReal([2, 3])
    unit.setReal([0, 1], [0.1, 0.9])
    assert other.getReal([2, 3]) == at_start
    state = unit.getFMUstate()
    copy = other.deSerializeFMUstate(unit.serializeFMUstate(state))
    unit.reset()
    assert unit.getReal([2, 3]) == at_start
    for instance, saved in ((unit, state), (other, copy)):
        instance.setFMUstate(saved)
        instance.freeFMUstate(saved)
        assert_close(instance.getReal([2, 3]), wing([0.1, 0.9]))


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("setReal", ([2], [1.0])),
        ("setInteger", ([0], [1])),
        ("setBoolean", ([4], [True])),
        ("getReal", ([4],)),
        ("getInteger", ([10**9],)),
        ("getBoolean", ([0],)),
        ("getDirectionalDerivative", ([0], [0], [1.0])),
        ("getDirectionalDerivative", ([2], [5], [1.0])),
    ],
)
def test_a_wrong_value_reference_is_an_error(wing, exported, started, capfd, call, arguments):
    with pytest.raises(FMICallException):
        getattr(started(exported(wing)), call)(*arguments)
    assert "does not suit this call" in capfd.readouterr().out


def test_the_unit_s_own_instructions_add_a_binary(wing, cc, strict, started, tmp_path):
    assert to_fmu(wing, tmp_path / "2 wings.fmu", binary=False) == []
    folder = Path(fmpy.extract(tmp_path / "2 wings.fmu", tmp_path / "unit"))
    (folder / "binaries" / fmpy.platform).mkdir(parents=True)
    page = html.unescape((folder / "documentation/index.html").read_text())
    _, *arguments = re.search(rf"<pre>(.*/{fmpy.platform}/.*)</pre>", page)[1].split()
    command = [cc, *strict, *arguments, "-Wno-missing-prototypes"]
    subprocess.run(command, cwd=folder / "sources", check=True)
    assert_close(started(folder).getReal([2, 3]), wing(started(folder).getReal([0, 1])))


def test_the_sources_agree_with_the_standard_s_headers(wing, cc, strict, tmp_path):
    """Every function that they declare is defined with its type, and the structures are alike."""
    to_fmu(wing, tmp_path / "wing.fmu", binary=False)
    sources = Path(fmpy.extract(tmp_path / "wing.fmu", tmp_path / "unit")) / "sources"
    headers = Path(fmpy.__file__).parent / "c-code"
    declared = re.findall(r"FMI2_Export +(\w+)TYPE", (headers / "fmi2Functions.h").read_text())
    assert len(declared) > 40
    facts = [
        *("fmi2OK", "fmi2Discard", "fmi2Error", "fmi2LastSuccessfulTime", "fmi2Terminated"),
        *("sizeof(fmi2EventInfo)", "sizeof(fmi2CallbackFunctions)"),
        *(f"offsetof(fmi2CallbackFunctions, {f})" for f in ("freeMemory", "componentEnvironment")),
        *(f"(functions[{k}] = (void (*)(void)){name}) != 0" for k, name in enumerate(declared)),
    ]
    (sources / "main.c").write_text(
        '#include "wing_fmi.c"\n#include <stdio.h>\nvoid (*functions[99])(void);\nint main(void) {'
        + "".join(f'printf("%d ", (int)({fact}));\n' for fact in facts)
        + "}\n"
    )

    def printed(*flags):
        command = [cc, *strict, *flags, "main.c", "wing.c", "-o", "main", "-lm"]
        subprocess.run(command, cwd=sources, check=True)
        return subprocess.check_output([sources / "main"])

    assert printed(f"-I{headers}") == printed("-DFMU_STANDALONE", "-Wno-missing-prototypes")


def test_names_become_identifiers_and_the_columns_stay_text(exported, started):
    inputs = ['<a b="&amp;"/> [<!--&>]', "*/ %s {{ 1 / 0 }}", "T (°C)", "T (K)", "a\tb\0"]
    surrogate = named(inputs, ["outside", "a b"])
    variables = fmpy.read_model_description(exported(surrogate)).modelVariables
    names = [v.name for v in variables]
    assert names == ["a_b_amp", "s_1_0", "T_C", "T_K", "a_b", "outside", "a_b_", "outside_"]
    assert [v.description.split(":")[0] for v in variables[:5]] == [*inputs[:4], "a b_"]
    assert [v.unit for v in variables[:4]] == ["<!--&>", None, "°C", "K"]
    unit = started(exported(surrogate))
    assert_close(unit.getReal([5, 6]), surrogate(unit.getReal(range(5))))


def test_names_are_ones_that_modelica_can_parse(tmp_path):
    spellings = {"α": "alpha", "Δp": "Deltap", "λ": "lambda", "débit": "debit", "flow": "flow_"}  # noqa: RUF001
    spellings |= {"2nd": "x2nd", "u[1]": "u_1", "翼": "x", "T'": "T_", "T": "T"}
    to_fmu(named(list(spellings), ["y"]), path := tmp_path / "unit.fmu", binary=False)
    names = [v.name for v in fmpy.read_model_description(path).modelVariables]
    assert names == [*spellings.values(), "y", "outside"]


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(st.text('<&"\n\0\ufffe é([)],a', min_size=1), min_size=3, max_size=3, unique=True))
def test_any_names_give_a_valid_unit(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("names") / "unit.fmu"
    to_fmu(named(names[:2], names[2:]), path, binary=False)
    assert validate_fmu(str(path)) == []
    for variable in fmpy.read_model_description(path).modelVariables:
        assert variable.name.isidentifier() and variable.name.isascii()


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("Altitude (ft, input)", ("Altitude", "ft")),
        ("Thrust (output)", ("Thrust", None)),
        ("h [W/(m2 K)]", ("h", "W/(m2 K)")),
        ("T(K)", ("T", "K")),
        ("v(in) [m/s]", ("v(in)", "m/s")),
        ("T(wall) [K]", ("T(wall)", "K")),
        ("rate (1/s)", ("rate", "1/s")),
        ("Mach [-]", ("Mach", None)),
        *((whole, (whole, None)) for whole in ["u[3]", "log(Re)", "(m)", "u (x, y)", "x1"]),
    ],
)
def test_a_unit_is_told_from_a_name(column, expected):
    assert name_and_unit(column) == expected


def test_without_a_compiler_there_are_sources_and_a_warning(wing, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    with pytest.warns(UserWarning, match="No C compiler"):
        assert to_fmu(wing, tmp_path / "wing.fmu") == []
    folders = {name.split("/")[0] for name in ZipFile(tmp_path / "wing.fmu").namelist()}
    assert folders == {"modelDescription.xml", "sources", "documentation"}


@pytest.mark.parametrize("compiler", [sys.executable, "no-such-compiler"], ids=["fails", "absent"])
def test_a_compiler_that_fails_leaves_the_old_file(wing, tmp_path, monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    (path := tmp_path / "wing.fmu").write_text("old")
    with pytest.raises(nl.InputError, match=r"could not build.*--no-binary"):
        to_fmu(wing, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
