"""Lowered forms composed by hand, each with the same function written in NumPy."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from export_models import MODELS, points
from formless import Formless
from scipy.special import expit

import noiseless as nl
from noiseless.expansions.lowered import Affine, applied, joined
from noiseless.expansions.transform import Transform
from noiseless.kernels import Matern


@dataclass(frozen=True)
class Composed(Formless):
    steps: object
    function: object

    def lowered(self, x):
        return self.steps(x)

    def values(self, x):
        return self.function(x)

    def std(self, x):
        return np.ones(self.values(x).shape)


@cache
def model(name):
    return MODELS[name]().fitted.response


@cache
def three_inputs():
    x = points(25, 3) * [1, 1, 4] - [0.7, 0, 0]
    return nl.fit(x, np.sin(x.sum(axis=1)), Matern(2.5, 0.8)).fitted.response


def output_maps():
    """A logistic, a shifted logarithm's inverse, and a logarithm's that reaches its ceiling."""
    f, log = model("float64"), Transform(-1e-300)

    def steps(x):
        z = f.lowered(x)
        maps = (lambda z: 2 + 3 / (1 + np.exp(-z)), lambda z: 5 - np.exp(z))
        return joined(
            *(applied(g, z) for g in maps), applied(lambda z: log.formula(699 + z / 2), z)
        )

    def function(x):
        z = f.values(x)
        return np.hstack([2 + 3 * expit(z), 5 - np.exp(z), log.back(699 + z / 2)])

    return steps, function


def weighted_sum():
    """Of three outputs and of one, with a map on each and another on the sum."""
    f, g = model("several"), model("logarithm")
    return (
        lambda x: applied(
            lambda z: np.log(9 + z * z),
            applied(lambda a, b: 0.7 * a + 0.3 * b, f.lowered(x), g.lowered(x)),
        ),
        lambda x: np.log(9 + (0.7 * f.values(x) + 0.3 * g.values(x)) ** 2),
    )


def chained():
    """One input's logarithm, and one of another model's outputs as a further input."""
    cheap, dear = model("several"), three_inputs()

    def steps(x):
        guess = cheap.lowered(x)
        seen = joined(applied(lambda t: np.log(0.5 + t), x[1]), x[0], guess[0])
        return joined(dear.lowered(seen), guess[[2, 0]])

    def function(x):
        guess = cheap.values(x)
        seen = np.column_stack([np.log(0.5 + x[:, 1]), x[:, 0], guess[:, 0]])
        return np.hstack([dear.values(seen), guess[:, [2, 0]]])

    return steps, function


def network():
    """A tanh layer and a SiLU layer: as one closed formula, and again as a step for each layer."""
    rng = np.random.default_rng(0)
    first, second, last = (
        (rng.normal(size=shape), rng.normal(size=shape[1])) for shape in [(2, 5), (5, 4), (4, 1)]
    )

    def tanh(t):
        return 1 - 2 / (1 + np.exp(2 * t))

    def silu(t):
        return t / (1 + np.exp(-t))

    def closed(*x):
        hidden = silu(tanh(np.array(x) @ first[0] + first[1]) @ second[0] + second[1])
        return (hidden @ last[0] + last[1])[0]

    def steps(x):
        hidden = applied(silu, Affine(applied(tanh, Affine(x, *first)), *second))
        return joined(applied(closed, *x), Affine(hidden, *last))

    def function(x):
        t = np.tanh(x @ first[0] + first[1]) @ second[0] + second[1]
        return np.tile(t * expit(t) @ last[0] + last[1], 2)

    return steps, function


def wide_fields():
    """Too wide for C to keep on the stack: mapped, summed with a joined one, and picked from."""
    f, rng = model("float64"), np.random.default_rng(1)
    a, b = ((rng.normal(size=(1, m)), rng.normal(size=m)) for m in (1500, 1498))

    def steps(x):
        z = f.lowered(x)
        field = applied(np.sin, Affine(z, *a))
        total = applied(lambda p, q: p + 2 * q, field, joined(x[1], Affine(z, *b), z))
        return joined(total, applied(lambda p, q: p * q, field[7], field[900]))

    def function(x):
        z = f.values(x)
        field = np.sin(z @ a[0] + a[1])
        total = field + 2 * np.hstack([x[:, [1]], z @ b[0] + b[1], z])
        return np.hstack([total, field[:, [7]] * field[:, [900]]])

    return steps, function


COMPOSED = [output_maps, weighted_sum, chained, network, wide_fields]


@cache
def composed(case):
    """A surrogate of two inputs whose values are NumPy's and whose lowered form is the steps."""
    response, x = Composed(*case()), points(12, 2)
    host = nl.fit(x, response.values(x), Matern(1.5, 0.5)).fitted
    return nl.Surrogate(replace(host, response=replace(host.response, parts=(response,))))
