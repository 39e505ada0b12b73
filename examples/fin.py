"""A steel cooling fin that loses heat by convection and radiation, and a table of its runs.

Along a thin straight fin of thickness t and length L, the steady temperature T(x) obeys

    k t T'' = 2 h (T - T_air) + 2 e sigma (T^4 - T_air^4),    T(0) = T_base,    T'(L) = 0.

Radiation makes the problem nonlinear. `python fin.py [FOLDER]` writes runs.csv and points.csv.
"""

import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.constants import Stefan_Boltzmann
from scipy.integrate import solve_bvp
from scipy.stats import qmc

CONDUCTIVITY = 45.0  # W / (m K)
EMISSIVITY = 0.8
AIR_TEMPERATURE = 293.15  # K

RANGES = {
    "length": (0.02, 0.08),  # m
    "thickness": (0.001, 0.004),  # m
    "convection": (10.0, 80.0),  # W / (m^2 K)
    "base_temperature": (400.0, 800.0),  # K
}
OUTPUTS = ("heat_flow", "tip_temperature")  # W per metre of width, K
RUNS = 120

# Designs to try. The last is much longer than any that was run.
POINTS = [
    (0.03, 0.0015, 25.0, 500.0),
    (0.04, 0.002, 40.0, 600.0),
    (0.05, 0.0025, 45.0, 550.0),
    (0.06, 0.003, 60.0, 700.0),
    (0.07, 0.002, 30.0, 650.0),
    (0.12, 0.002, 40.0, 600.0),
]


def simulate(
    length: float, thickness: float, convection: float, base_temperature: float
) -> tuple[float, float]:
    """The heat that the fin draws from its base, and the temperature of its tip."""
    # The unknown is u = T / T_base over s = x / L, so that one tolerance suits every design.
    scale = 2 * length**2 / (CONDUCTIVITY * thickness * base_temperature)

    def derivatives(s: np.ndarray, state: np.ndarray) -> np.ndarray:
        temperature = base_temperature * state[0]
        loss = convection * (temperature - AIR_TEMPERATURE)
        loss += EMISSIVITY * Stefan_Boltzmann * (temperature**4 - AIR_TEMPERATURE**4)
        return np.array([state[1], scale * loss])

    def boundary_residuals(base: np.ndarray, tip: np.ndarray) -> np.ndarray:
        return np.array([base[0] - 1, tip[1]])

    mesh = np.linspace(0, 1, 50)
    isothermal = np.array([np.ones_like(mesh), np.zeros_like(mesh)])
    solution = solve_bvp(
        derivatives, boundary_residuals, mesh, isothermal, tol=1e-10, max_nodes=50_000
    )
    if not solution.success:
        raise RuntimeError(solution.message)
    base_gradient = solution.y[1, 0] * base_temperature / length
    heat_flow = -CONDUCTIVITY * thickness * base_gradient
    return float(heat_flow), float(base_temperature * solution.y[0, -1])


def write_table(path: Path, names: Sequence[str], rows: Iterable[Sequence[float]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([names, *rows])


def main(folder: Path) -> None:
    halton = qmc.Halton(len(RANGES), scramble=False).fast_forward(1)
    designs = qmc.scale(halton.random(RUNS), *zip(*RANGES.values(), strict=True))
    designs = designs.round(7).tolist()
    runs = [(run, *design, *simulate(*design)) for run, design in enumerate(designs, start=1)]
    write_table(folder / "runs.csv", ["run", *RANGES, *OUTPUTS], runs)
    write_table(folder / "points.csv", list(RANGES), POINTS)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
