"""The FMU in importers other than FMPy: PyFMI, which CI installs, and OpenModelica.

Each runs in an environment of its own, from `make build/pyfmi/ready` or `make test-modelica`.
"""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export_models import FUELS, rotors, with_levels

import noiseless as nl
from noiseless.export import to_fmu
from noiseless.kernels import Matern

PYFMI = Path(__file__).parents[2] / "build" / "pyfmi"
OPENMODELICA = os.environ.get("NOISELESS_TEST_OPENMODELICA")


@pytest.fixture(scope="module")
def rotor(cc, tmp_path_factory):
    """A surrogate with names that Modelica cannot parse, and the folder of its rotor.fmu."""
    domain = {
        "\N{GREEK SMALL LETTER ALPHA} (°)": (0, 1),
        'blades "n"': nl.Integer(2, 6),
        "fuel": nl.Category(FUELS),
        "flow [kg/s]": (-180, 180),
    }
    x = rotors(30)
    y = np.column_stack([np.sin(x @ [1, 0.3, 1, 0.01]), x[:, 0] * x[:, 3] + x[:, 2]])
    names = {"inputs": list(domain), "outputs": ["L/D", "thrust"]}
    surrogate = nl.fit(with_levels(x), y, Matern(2.5, (1, 5, 2, 200)), domain=domain, **names)
    to_fmu(surrogate, (folder := tmp_path_factory.mktemp("importers")) / "rotor.fmu")
    return surrogate, folder


def printed(command, folder, **environment):
    options = {"cwd": folder, "env": os.environ | environment, "timeout": 300}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


IN_PYFMI = """
import json, pyfmi
found = []
for kind in ("ME", "CS"):
    unit = pyfmi.load_fmu("rotor.fmu", kind=kind)
    unit.setup_experiment()
    unit.initialize()
    unit.set(["alpha", "blades_n", "fuel", "flow_"], [0.3, 4, 2, 40.0])
    found.append({
        "values": [unit.get(name)[0] for name in ("L_D", "thrust")],
        "needs": unit.get_output_dependencies()[1],
        "slopes": [
            unit.get_state_space_representation(use_structure_info=False)[3].tolist(),
            unit.get_state_space_representation(use_structure_info=True)[3].toarray().tolist(),
        ],
    })
print(json.dumps(found))
"""


@pytest.mark.skipif(not (PYFMI / "ready").exists(), reason="make build/pyfmi/ready installs PyFMI")
def test_pyfmi_finds_the_values_and_the_linearisation(rotor):
    surrogate, folder = rotor
    point = [0.3, 4, FUELS[1], 40]
    slopes = np.vstack([surrogate.gradient(point)[:, [0, 3]], [0, 0]])  # the last is the flag's
    for found in json.loads(printed([PYFMI / "bin" / "python", "-I", "-c", IN_PYFMI], folder)):
        np.testing.assert_allclose(found["values"], surrogate(point), 1e-10)
        assert {"alpha", "flow_"} <= {*found["needs"]["thrust"]}
        np.testing.assert_allclose(found["slopes"], [slopes, slopes], 1e-10)


# omc looks online for any class that it lacks, so it is given the connectors that an import uses.
CONNECTORS = "".join(
    f"connector {kind}{way.title()} = {way} {kind};"
    for kind in ("Real", "Integer", "Boolean")
    for way in ("input", "output")
)
IN_OPENMODELICA = f"""
setCompiler("x86_64-conda-linux-gnu-cc");
setCXXCompiler("x86_64-conda-linux-gnu-c++");
setCFlags("-DOM_HAVE_PTHREADS");
loadString("package Modelica package Blocks package Interfaces {CONNECTORS}
    end Interfaces; end Blocks; end Modelica;");
loadFile(importFMU("rotor.fmu"));
loadString("model Pair
    rotor_me_FMU a, b;
equation
    a.alpha = time; a.blades_n = 3; a.flow_ = 40; a.fuel = 1;
    b.alpha = 0.3; b.blades_n = 5; b.flow_ = 90 * time; b.fuel = 3;
end Pair;");
simulate(Pair, stopTime=1, numberOfIntervals=10, outputFormat="csv");
getErrorString();
"""


@pytest.mark.skipif(not OPENMODELICA, reason="make test-modelica runs this")
def test_openmodelica_simulates_two_instances_at_different_levels(rotor):
    surrogate, folder = rotor
    (folder / "pair.mos").write_text(IN_OPENMODELICA)
    offline = ["unshare", "--map-root-user", "--net"]
    path = f"{OPENMODELICA}/bin:{os.environ['PATH']}"
    said = printed([*offline, "omc", "pair.mos"], folder, PATH=path, HOME=str(folder))
    assert "finished successfully" in said, said
    rows = pd.read_csv(folder / "Pair_res.csv").drop_duplicates("time", keep="last")
    assert len(rows) > 10
    for unit in "ab":
        x = rows[[f"{unit}.{name}" for name in ("alpha", "blades_n", "fuel", "flow_")]].to_numpy()
        expected = surrogate(with_levels(x - [0, 0, 1, 0]))
        np.testing.assert_allclose(rows[[f"{unit}.L_D", f"{unit}.thrust"]], expected, atol=1e-9)
