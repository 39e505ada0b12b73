"""A stand-alone simulator, as a study sees one: it reads a case file and writes its results.

A damped pendulum, theta'' + c theta' + (g / L) sin(theta) = 0, is released from rest and followed
through one full swing. `python pendulum.py CASE` prints the swing's period, and writes to
result.json the angle at which the swing ends.
"""

import configparser
import json
import math
import sys
from pathlib import Path

GRAVITY = 9.81  # m / s^2


def first_swing(
    length: float, amplitude: float, damping: float, step: float
) -> tuple[float, float]:
    """The time at which the pendulum next comes to rest on its own side, and its angle then."""

    def rate(state: complex) -> complex:  # the angle is the real part, its speed the imaginary
        return complex(state.imag, -damping * state.imag - GRAVITY / length * math.sin(state.real))

    def advanced(state: complex, h: float) -> complex:  # by the classical Runge-Kutta rule
        k1 = rate(state)
        k2 = rate(state + h / 2 * k1)
        k3 = rate(state + h / 2 * k2)
        return state + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(state + h * k3))

    time, state = 0.0, complex(amplitude, 0)
    for direction in (-1, 1):  # out, and back
        while direction * (following := advanced(state, step)).imag > 0:
            time, state = time + step, following
    for _ in range(3):  # Newton's method for the moment of rest
        h = -state.imag / rate(state).imag
        time, state = time + h, advanced(state, h)
    return time, state.real


if __name__ == "__main__":
    case = configparser.ConfigParser()
    case.read_string(Path(sys.argv[1]).read_text())
    pendulum = {key: float(value) for key, value in case["pendulum"].items()}
    period, rebound = first_swing(**pendulum, step=case["solver"].getfloat("step"))
    print(f"period = {period!r}")
    Path("result.json").write_text(json.dumps({"rebound": rebound}))
