"""Test problems. Each function takes points as rows and returns one value for each.

PROBLEMS are standard in the literature on computer experiments. UNSEEN are of other kinds, to
check that nothing is tuned to the first set.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.stats import qmc


class Problem(NamedTuple):
    function: Callable
    bounds: list
    sizes: tuple

    def scaled(self, u):
        low, high = np.transpose(self.bounds)
        return low + u * (high - low)

    def runs(self, n, seed=0):
        """n runs at scrambled Halton points."""
        x = self.scaled(qmc.Halton(len(self.bounds), seed=seed).random(n))
        return x, self.function(x)

    def test_set(self, n=4000):
        x = self.scaled(np.random.default_rng(1).random((n, len(self.bounds))))
        return x, self.function(x)


PROBLEMS, UNSEEN = {}, {}


def problem(collection, bounds, *sizes):
    """Registers a function whose arguments are the inputs, each an array over the points."""

    def register(formula):
        def function(x):
            return formula(*np.atleast_2d(np.asarray(x, float)).T)

        collection[formula.__name__] = Problem(function, bounds, sizes)
        return formula

    return register


def final_state(rates, start, end, parameters, tolerance):
    """The first state variable at time `end`, for each column of starts and parameters."""
    options = {"method": "DOP853", "rtol": tolerance, "atol": tolerance / 10}
    cases = zip(np.transpose(start), np.transpose(parameters), strict=True)
    return np.array([solve_ivp(rates, (0, end), u, args=p, **options).y[0, -1] for u, p in cases])


UNIT = [(0, 1)]


@problem(PROBLEMS, [(-1, 1)], 20, 50, 500)
def runge1d(x):
    return 1 / (1 + 25 * x * x)


@problem(PROBLEMS, [(-5, 10), (0, 15)], 30, 100, 500)
def branin2d(x, y):
    valley = y - 5.1 * (x / (2 * np.pi)) ** 2 + 5 * x / np.pi - 6
    return valley**2 + (10 - 1.25 / np.pi) * np.cos(x) + 10


@problem(PROBLEMS, UNIT * 2, 30, 100, 500)
def franke2d(x, y):
    def hill(height, a, b, width):
        return height * np.exp(-((9 * x - a) ** 2 + (9 * y - b) ** 2) / width)

    slope = 0.75 * np.exp(-((9 * x + 1) ** 2) / 49 - (9 * y + 1) / 10)
    return slope + hill(0.75, 2, 2, 4) + hill(0.5, 7, 3, 4) + hill(-0.2, 4, 7, 1)


@problem(PROBLEMS, UNIT * 2, 30, 100, 500)
def genz_kink2d(x, y):
    return np.exp(-5 * (abs(x - 0.5) + abs(y - 0.5)))


@problem(PROBLEMS, [(-np.pi, np.pi)] * 3, 45, 150, 500)
def ishigami3d(x, y, z):
    return (1 + 0.1 * z**4) * np.sin(x) + 7 * np.sin(y) ** 2


@problem(PROBLEMS, [(0.1, 2), (0.5, 2), (0.05, 0.5)], 45, 150, 500)
def pendulum3d(angle, length, damping):
    def rates(t, state, length, damping):
        return state[1], -9.81 / length * np.sin(state[0]) - damping * state[1]

    return final_state(rates, [angle, 0 * angle], 5, [length, damping], 1e-13)


@problem(PROBLEMS, UNIT * 6, 90, 300)
def hartmann6d(*x):
    wells = [  # depth, centre in units of 1e-4, steepness
        (1.0, (1312, 1696, 5569, 124, 8283, 5886), (10, 3, 17, 3.5, 1.7, 8)),
        (1.2, (2329, 4135, 8307, 3736, 1004, 9991), (0.05, 10, 17, 0.1, 8, 14)),
        (3.0, (2348, 1451, 3522, 2883, 3047, 6650), (3, 3.5, 1.7, 10, 17, 8)),
        (3.2, (4047, 8828, 8732, 5743, 1091, 381), (17, 8, 0.05, 10, 0.1, 14)),
    ]
    points = np.transpose(x)
    return -sum(a * np.exp(-((points - np.divide(c, 1e4)) ** 2) @ k) for a, c, k in wells)


@problem(PROBLEMS, [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)], 90, 300)
def otl_circuit6d(base1, base2, feedback, collector1, collector2, gain):
    bias, load = 12 * base2 / (base1 + base2), gain * (collector2 + 9)
    share = load / (load + feedback)
    return share * (bias + 0.74 + 0.74 * feedback / collector1) + (1 - share) * 11.35


@problem(
    PROBLEMS,
    [(30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 11e4), (290, 296), (340, 360)],
    *(105, 350),
)
def piston7d(mass, area, volume, spring, pressure, ambient, filling):
    force = pressure * area + 19.62 * mass - spring * volume / area
    energy = pressure * volume * ambient / filling
    rest = area * (np.sqrt(force**2 + 4 * spring * energy) - force) / (2 * spring)
    return 2 * np.pi * np.sqrt(mass / (spring + energy * (area / rest) ** 2))


@problem(
    PROBLEMS,
    [
        *((0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110)),
        *((63.1, 116), (700, 820), (1120, 1680), (9855, 12045)),
    ],
    *(120, 400),
)
def borehole8d(radius, reach, upper, upper_head, lower, lower_head, length, conductivity):
    aquifers = np.log(reach / radius) * (1 / upper + 1 / lower)
    pipe = 2 * length / (radius**2 * conductivity)
    return 2 * np.pi * (upper_head - lower_head) / (aquifers + pipe)


@problem(PROBLEMS, UNIT * 4 + [(0, 2 * np.pi)] * 4, 120, 400)
def robot_arm8d(*x):
    return abs(np.sum(x[:4] * np.exp(1j * np.cumsum(x[4:], axis=0)), axis=0))


@problem(
    PROBLEMS,
    [
        *((150, 200), (220, 300), (6, 10), (-10, 10), (16, 45)),
        *((0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500), (0.025, 0.08)),
    ],
    *(150, 400),
)
def wing_weight10d(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    shape = (
        aspect**0.6 * taper**0.04 * (100 * thickness) ** -0.3 * np.cos(np.radians(sweep)) ** -0.9
    )
    duty = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * duty + area * paint


@problem(UNSEEN, UNIT * 6, 70, 250)
def ridge6d(*x):
    along = np.dot([0.9, -0.4, 1.1, 0.3, -0.8, 0.6], x)
    return np.arctan(2 * along - 1.5) + 0.2 * along**2


@problem(UNSEEN, UNIT * 3, 60, 300)
def crease3d(x, y, z):
    return np.maximum(np.sin(2 * x) * (1 + z), 1.6 * y) + 0.2 * z**2


@problem(UNSEEN, UNIT * 20, 100, 300)
def few_active20d(*x):
    return np.log(1 + 2 * x[4] + x[9] ** 2) * np.cos(2 * x[15]) + 0.3 * x[1]


@problem(UNSEEN, [(0.5, 2), (0.2, 2), (0.8, 1.5)], 45, 200)
def van_der_pol3d(start, friction, frequency):
    def rates(t, state, friction, frequency):
        return state[1], friction * (1 - state[0] ** 2) * state[1] - frequency**2 * state[0]

    return final_state(rates, [start, 0 * start], 3, [friction, frequency], 1e-9)


@problem(UNSEEN, [(7, 13), (0.02, 0.12), (0.01, 3), (30.01, 30.295)], 60, 200)
def spill4d(mass, diffusion, place, time):
    def plume(distance, age):
        return mass / np.sqrt(diffusion * age) * np.exp(-(distance**2) / (4 * diffusion * age))

    return plume(1.5, 40) + plume(1.5 - place, 40 - time)


@problem(UNSEEN, UNIT * 2, 40, 200)
def rounded2d(x, y):
    return np.round(np.exp(-x / 2) * np.sin(5 * x + 3 * y * y), 4)


ALL = PROBLEMS | UNSEEN
