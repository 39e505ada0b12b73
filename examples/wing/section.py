"""A NACA 2412 wing section with a flap, analysed by NeuralFoil (`pip install neuralfoil`).

python section.py POINTS RUNS

POINTS is a CSV table with the columns alpha (degrees), flap (degrees, down) and Re. RUNS gets those
and the coefficients of lift, drag and pitching moment.
"""

import sys

import aerosandbox
import neuralfoil
import pandas as pd

SECTION = aerosandbox.Airfoil("naca2412")
HINGE = 0.75  # of the chord


def analyse(alpha, flap, Re):
    flapped = SECTION.add_control_surface(deflection=flap, hinge_point_x=HINGE)
    aero = neuralfoil.get_aero_from_airfoil(flapped, alpha, Re, model_size="xlarge")
    return {name: aero[name].item() for name in ("CL", "CD", "CM")}


if __name__ == "__main__":
    source, target = sys.argv[1:]
    points = pd.read_csv(source)[["alpha", "flap", "Re"]]
    results = pd.DataFrame([analyse(*point) for point in points.to_numpy()])
    points.join(results).to_csv(target, index=False)
