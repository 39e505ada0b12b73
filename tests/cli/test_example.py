"""The bundled runs are what the bundled model computes, and that model is right."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.constants import Stefan_Boltzmann

EXAMPLES = Path(__file__).parents[2] / "examples"
RUNS = np.loadtxt(EXAMPLES / "runs.csv", delimiter=",", skiprows=1)[:, 1:]


@pytest.fixture(scope="module")
def fin():
    return runpy.run_path(str(EXAMPLES / "fin.py"))


def test_the_script_reproduces_the_table(fin):
    for row in RUNS[::40]:
        assert fin["simulate"](*row[:4]) == pytest.approx(row[4:], rel=1e-9)


def test_every_run_satisfies_the_first_integral_of_the_fin_equation(fin):
    # Multiplying the equation by T' and integrating gives q^2 = 4 k t (F(base) - F(tip)),
    # where F is an antiderivative of the heat lost per unit area.
    _, thickness, convection, base, heat_flow, tip = RUNS.T
    air, radiation = fin["AIR_TEMPERATURE"], fin["EMISSIVITY"] * Stefan_Boltzmann

    def antiderivative(t):
        return convection * (t - air) ** 2 / 2 + radiation * (t**5 / 5 - air**4 * t)

    squared = 4 * fin["CONDUCTIVITY"] * thickness * (antiderivative(base) - antiderivative(tip))
    np.testing.assert_allclose(heat_flow**2, squared, rtol=1e-10)
