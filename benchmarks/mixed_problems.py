"""Test problems in which some inputs are categories, whole numbers or angles."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

import noiseless as nl

from .problems import PROBLEMS, borehole8d, branin2d

# The method was developed on the first two collections, and not on the third.
PUBLISHED, OTHERS, UNSEEN = {}, {}, {}


class Problem(NamedTuple):
    function: Callable  # of a column for each input, with a category as its levels' positions
    inputs: list  # a number of levels, a pair of bounds, an Integer or an Angle
    runs: int
    skew: float  # above 1, the later levels have ever fewer runs

    def columns(self, u, skew=1.0):
        for each, t in zip(self.inputs, u.T, strict=True):
            if isinstance(each, int):
                yield (t**skew * each).astype(int)
            else:
                yield each[0] + t * np.ptp(each) if isinstance(each, tuple) else each.from_unit(t)

    def named(self, columns):
        """The domain, and the points with their levels by name."""
        domain, x = {}, np.empty((len(columns[0]), len(columns)), object)
        for k, (each, column) in enumerate(zip(self.inputs, columns, strict=True)):
            if isinstance(each, int):
                each = nl.Category([f"level {level}" for level in range(each)])
                column = np.take(each.levels, column)
            domain[f"input {k}"], x[:, k] = each, column
        return domain, x


def problem(collection, inputs, runs, skew=1.0):
    def register(function):
        collection[function.__name__] = Problem(function, inputs, runs, skew)

    return register


def drawn(count, low, high, seed):
    """A property of each level."""
    return np.random.default_rng(seed).uniform(low, high, count)


@problem(PUBLISHED, [(0, 100), (0, 100), 3, 3], 54)
def goldstein(a, b, first, second):
    """Pelamatti et al. (2019)."""
    c, d = np.take([50, 80, 20], first), np.take([80, 20, 50], second)
    alone = 0.184901 * a - 5.02914e-6 * a**3 + 7.72522e-8 * a**4 - 0.0870775 * b
    alone += -0.106959 * c + 7.98772e-6 * c**3 + 0.00242482 * d + 1.32851e-6 * d**3
    pairs = -a * (0.00146393 * b + 0.00301588 * c + 0.00272291 * d)
    pairs += b * (0.0017004 * c + 0.0038428 * d) - 0.000198969 * c * d
    triples = a * b * (1.86025e-5 * c - 1.88719e-6 * d) + c * d * (2.50923e-5 * a - 5.62199e-5 * b)
    return 53.3108 + alone + pairs + triples


@problem(PUBLISHED, [(10, 20), (1, 2), 12], 60)
def cantilever(length, area, section):
    """Roustant et al. (2020): four shapes, each solid, hollow and thin-walled."""
    moments = [[833, 1390, 3800], [796, 1330, 3630], [859, 1360, 3600], [922, 1380, 3690]]
    return 50e3 / (3 * 200e9) * length**3 / (area**2 * 1e-4 * np.take(moments, section))


@problem(PUBLISHED, [(0, 1), 10], 80)
def ten_curves(x, level):
    """Munoz Zuniga and Sinoquet (2020)."""
    wave, half = cos(3.4 * pi * (x - 1)), x / 2
    curves = {
        0: x - 1 + cos(3.6 * pi * (x - 2)),
        1: 2 - half + 2 * cos(1.1 * pi * exp(x)),
        2: half + cos(2 * pi * x),
        3: x * (wave + 0.5 - half),
        4: -x * half,
        5: 1 - half + 2 * cos(pi / 4 * exp(-(x**4))) ** 2,
        6: 1 - half + x * cos(3.4 * pi * x),
        7: 2 - x * (half + cos(3.5 * pi * x)),
        8: 1 - half * x**4,
        9: -1.3 - log(x + 0.5) / 2 - sqrt(x) * cos(2.5 * pi * x) ** 2,
    }
    return np.choose(level, list(curves.values()))


WELL = PROBLEMS["borehole8d"].bounds


@problem(PUBLISHED, [3, *WELL[1:5], 4, *WELL[6:]], 60)
def borehole_levels(bore, reach, upper, head, lower, depth, length, conductivity):
    """Zhang, Tao, Chen and Apley (2020)."""
    radius, lower_head = np.take([0.1, 0.15, 0.05], bore), np.take([780, 700, 820, 740], depth)
    return borehole8d(radius, reach, upper, head, lower, lower_head, length, conductivity)


@problem(PUBLISHED, [nl.Integer(-5, 10), (0, 15)], 24)
def branin_integer(x, y):
    return branin2d(x, y)


def fin(length, film, conductivity, emissivity=0.0):
    m = sqrt((film + 8 * emissivity) / (0.001 * conductivity))
    return conductivity * m * np.tanh(m * length)


@problem(OTHERS, [(0.02, 0.2), (10, 100), 30], 120)
def thirty_metals(length, film, metal):
    return fin(length, film, drawn(30, 15, 400, 0)[metal])


@problem(OTHERS, [(0.02, 0.2), (10, 100), 30], 60)
def two_runs_each(length, film, metal):
    return fin(length, film, drawn(30, 15, 400, 0)[metal], drawn(30, 0, 1, 1)[metal])


@problem(OTHERS, [(0, 1), (0, 1), 12], 50, skew=4)
def rare_levels(a, b, level):
    return sin(3 * a + drawn(12, 0, 2, 2)[level]) + drawn(12, 0.5, 2, 3)[level] * b**2


@problem(OTHERS, [(0, 1), (0, 1), 9], 72)
def three_families(a, b, level):
    shapes = [sin(4 * a) * (1 + b), exp(a * b) - 2 * b, cos(3 * a + 2 * b)]
    return np.choose(level % 3, shapes) + drawn(9, -0.03, 0.03, 4)[level] * a


@problem(OTHERS, [(0, 1), (0, 1), (0, 1), 6], 60)
def idle_category(a, b, c, level):
    return exp(a * b) / (1 + c)


@problem(OTHERS, [(0, 1), (0, 1), 4], 120)
def fronts(a, b, level):
    return np.tanh(20 * (a - 0.3 * b - drawn(4, 0.2, 0.6, 5)[level])) + b


@problem(OTHERS, [nl.Angle(0, 360), (5, 25)], 40)
def wind_load(heading, speed):
    t = np.radians(heading)
    return speed**2 * (1 + 0.6 * cos(t - 0.4)) / (1.5 + sin(2 * t))


@problem(OTHERS, [nl.Angle(-pi, pi), nl.Angle(-pi, pi), 3], 70)
def linkage(first, second, arm):
    return np.hypot(
        3 + cos(first) + np.take([0.5, 0.9, 0.6], arm) * cos(first + second), sin(first)
    )


@problem(OTHERS, [(0.5, 1.5), (0.05, 0.3), 8], 90)
def mounts(frequency, damping, mount):
    r = frequency / drawn(8, 1.6, 3, 6)[mount]
    return 1 / np.hypot(1 - r**2, 2 * damping * r * drawn(8, 1, 3, 7)[mount])


@problem(OTHERS, [(600, 900), (0.1, 2), 5, 4], 80)
def catalysts(temperature, stay, catalyst, support):
    rate = exp(drawn(5, 6, 11, 8)[catalyst] * (1 - 750 / temperature))
    return 1 - exp(-rate * stay * drawn(4, 0.4, 1.5, 9)[support])


@problem(OTHERS, [(300, 500), (0.2, 3), 25], 70, skew=2)
def gases(temperature, volume, gas):
    """Van der Waals's equation, in bar and litres."""
    return 0.08314 * temperature / (volume - drawn(25, 0.02, 0.1, 10)[gas]) - (
        drawn(25, 0.2, 2.5, 11)[gas] / volume**2
    )


@problem(OTHERS, [(0, 1), 7], 42)
def unrelated(x, level):
    return sin(drawn(7, 1, 7, 12)[level] * x + drawn(7, 0, 6, 13)[level])


@problem(OTHERS, [nl.Angle(0, 24), (0, 60), nl.Integer(1, 6), 3], 90)
def panels(hour, tilt, rows, cell):
    sun = exp(2 * cos(pi * (hour - 13) / 12)) * cos(np.radians(tilt - 35))
    return rows**0.8 * sun / (1 + np.take([0.02, 0.1, 0.05], cell) * sun)


@problem(OTHERS, [(0, 1), (0, 1), (0, 1), 2, 2, 5], 64)
def options(a, b, c, bypass, cooled, pump):
    head = drawn(5, 1, 2, 14)[pump] - a**2
    return sqrt(1 + head * (1 + b)) * np.where(bypass, 0.7 + 0.2 * c, 1) + cooled * log(1 + a * c)


@problem(UNSEEN, [(1e4, 1e6), (0.02, 0.5), 6], 54)
def pipes(reynolds, bore, wall):
    """Haaland's friction factor."""
    roughness = 10 ** drawn(6, -6, -3, 15)[wall]
    return (-1.8 * np.log10((roughness / bore / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2


@problem(UNSEEN, [(0, 0.03), (290, 700), 10], 100)
def alloys(strain, temperature, alloy):
    """Elastic, and then hardening past a yield stress that falls with the temperature."""
    strength = drawn(10, 200, 900, 16)[alloy] * (1 - (temperature / 1200) ** 2)
    return np.minimum(drawn(10, 7e4, 2e5, 17)[alloy] * strain, strength * (1 + 8 * strain))


@problem(UNSEEN, [(280, 380), 20], 50, skew=2)
def solvents(temperature, solvent):
    """The logarithm of a vapour pressure."""
    return drawn(20, 9, 13, 18)[solvent] * (1 - drawn(20, 320, 420, 19)[solvent] / temperature)


@problem(UNSEEN, [nl.Angle(0, 360), (0.2, 0.6), 4], 60)
def antennas(bearing, spacing, feed):
    phase = 2 * pi * spacing * cos(np.radians(bearing)) + drawn(4, 0, 2, 20)[feed]
    return 1 + cos(phase)


@problem(UNSEEN, [(0.5, 5), (0.3, 1), nl.Integer(1, 4), 3, 3], 70)
def exchangers(units, ratio, passes, layout, fouling):
    n = units * np.take([1, 0.8, 0.55], fouling) * passes**0.2
    parallel = (1 - exp(-n * (1 + ratio))) / (1 + ratio)
    cross = 1 - exp(n**0.22 / ratio * (exp(-ratio * n**0.78) - 1))
    return np.choose(layout, [parallel, cross, (1 - exp(-ratio * (1 - exp(-n)))) / ratio])


@problem(UNSEEN, [(0, 1), (0, 1), 5], 75)
def unrelated_surfaces(a, b, level):
    along, across, phase = (drawn(5, -3, 3, seed)[level] for seed in (21, 22, 23))
    return cos(along * a + across * b + phase)
