"""A steel portal frame with fixed feet, under wind at its eaves and snow on its beam.

It stands in for a structural code: it reads inputs.json, and prints the elastic sway in metres and
the factor on the loads at which the first plastic mechanism forms.
"""

import json
from pathlib import Path

HEIGHT, SPAN = 4.0, 8.0  # m
INERTIA, MODULUS = 8.36e-5, 6.28e-4  # m^4 and m^3, of every member


def analysed(wind, snow, E, fy):
    """Loads are in kN, the stiffness E in GPa, and the yield stress in MPa."""
    ratio = HEIGHT / SPAN  # of the beam's stiffness to a column's
    sway = wind * HEIGHT**3 * (3 * ratio + 2) / (12 * 1e6 * E * INERTIA * (6 * ratio + 1))
    work = wind * HEIGHT, snow * SPAN / 4  # for a unit rotation, in swaying and in sagging
    hinge = 1e3 * fy * MODULUS
    return sway, hinge * min(4 / work[0], 4 / work[1], 6 / sum(work))


if __name__ == "__main__":
    sway, factor = analysed(**json.loads(Path("inputs.json").read_text()))
    print(f"sway = {sway!r}\ncollapse = {factor!r}")
