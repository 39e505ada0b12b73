"""One small surrogate of every kind that an exporter meets, all on the unit cube."""

from dataclasses import replace

import numpy as np
from scipy.stats import qmc

import noiseless as nl
from noiseless.expansions.transform import Transform
from noiseless.kernels import Brownian, Gaussian, InverseQuadratic, Linear, Matern, Warp, Warped
from noiseless.learning.candidates.patches import Patches
from noiseless.learning.fields.curves import as_curves
from noiseless.learning.locations import RunLocations
from noiseless.learning.task import Task
from noiseless.model.posterior import Damping

FUELS = ("H2", "Jet A-1", "CH4")


def points(n, dim, seed=0):
    return qmc.Halton(dim, seed=seed).random(n)


def wave(x):
    return np.sin(3 * x[:, 0]) + np.exp(x[:, -1] * x[:, 0])


def with_part(surrogate, **changes):
    """The surrogate with fields of its one response replaced, whatever a search would choose."""
    fitted = surrogate.fitted
    (part,) = fitted.response.parts
    response = replace(fitted.response, parts=(replace(part, **changes),))
    return nl.Surrogate(replace(fitted, response=response))


def given(kernel, n=60, dim=2, **options):
    x = points(n, dim)
    return nl.fit(x, wave(x), kernel, **options)


def learned():
    """A series, a negative output that spans decades, a constant, and an input that is ignored."""
    x = points(30, 2)
    y = [x[:, 0] ** 3 - x[:, 0] * x[:, 1], -np.exp(9 / (1 + x.sum(axis=1) ** 2)), np.full(30, 7.0)]
    return nl.fit(np.insert(x, 1, 0.5, axis=1), np.transpose(y), effort="low")


def learned_features():
    """Networks, an output that another explains, a logit, and bounds."""
    x = points(60, 2)
    easy = np.tanh(9 * (x[:, 0] - 0.3 - 0.4 * x[:, 1] ** 2)) + x[:, 1]
    y = [easy, np.cos(6 * easy), 1 / (1 + np.exp(14 * (x[:, 0] - 0.5 * x[:, 1] - 0.2)))]
    s = nl.fit(x, np.transpose(y), bounds={"y2": (-1, 1)})
    assert all(
        words in " ".join(str(s.report).split())
        for words in ("neural", "further input", "levels off")
    )
    return s


def in_pieces():
    """A plateau, a crease and a jump."""
    x = points(70, 2)
    s = nl.fit(x, np.where(x @ [1, 0.4] > 1, 4 + x[:, 1], np.maximum(wave(x), 1.6)))
    assert "3 smooth pieces" in s.report.accounts[0].model
    return s


def sampled():
    x = points(14, 2)
    s = nl.fit(x, np.tanh(5 * (x[:, 0] - x[:, 1])) * np.exp(x[:, 1]))
    assert "drawn from all" in s.report.accounts[0].model
    return s


def rotors(n, seed=0):
    """Points with an input of each kind, as codes."""
    u = points(n, 4, seed)
    return np.column_stack([u[:, 0], 2 + 5 * u[:, 1] // 1, 3 * u[:, 2] // 1, 360 * u[:, 3] - 180])


def with_levels(x, levels=FUELS):
    cells = x.astype(object)
    cells[:, 2] = [levels[int(code)] for code in x[:, 2]]
    return cells


def rotor(kernel=None, levels=FUELS):
    domain = {
        "chord (m)": (0, 1),
        "blades": nl.Integer(2, 6),
        "fuel": nl.Category(levels),
        "yaw [deg]": nl.Angle(-180, 180),
    }
    x = rotors(45)
    chord, blades, fuel, yaw = x.T
    y = np.sqrt(blades) * np.sin(1 + chord + fuel**2) + chord * np.cos(np.radians(yaw))
    names = {"inputs": list(domain), "outputs": ["thrust"]}
    return nl.fit(with_levels(x, levels), y, kernel, domain=domain, effort="low", **names)


def damped():
    held = {"limits": np.array([[0.1, -np.inf], [0.8, np.inf]]), "bounds": (1.1, np.inf)}
    return with_part(given(Matern(2.5, 0.4)), damping=Damping(1.3, 2.0, 0.4), **held)


def through_zero():
    s = given(Matern(2.5, 0.4))
    return with_part(s, transform=Transform(0.3, -1.0, odd=True))


def field():
    x, t = points(14, 1), np.linspace(0, 1, 40)
    return nl.fit(x, np.exp(-3 * t * x) * (2 + np.cos(4 * t + x)), effort="low")


def long_form():
    """A row for each run and time, on a scale of time that is logarithmic."""
    t, runs = np.geomspace(0.01, 1, 12), points(9, 2)
    x = np.insert(np.repeat(runs, len(t), axis=0), 1, np.tile(t, len(runs)), axis=1)
    y = np.sin(np.log(x[:, 1])) * wave(x[:, ::2]) + x[:, 0] * x[:, 1]
    host = nl.fit(x, y, Matern(1.5, 1.0))
    settings = replace(host.fitted.settings, kernel=None, effort="low")
    task = Task(RunLocations(x, points(64, 3)), y[:, None], host.inputs, host.outputs, settings)
    return with_part(host, expansion=as_curves(task).model.solution.expansion)


def root_and_ratios():
    """A root of the first input, on a grid whose second is spaced in ratios towards one."""
    levels = np.meshgrid(np.linspace(0, 1, 8), 1.001 - np.geomspace(1e-3, 1.001, 6))
    x = np.column_stack([each.ravel() for each in levels])
    return nl.fit(x, np.sqrt(x[:, 0]) * (1 - np.log(1.001 - x[:, 1])), effort="low")


def steep_start():
    """With an error in its first gap."""
    x = np.column_stack([each.ravel() for each in np.meshgrid(*[np.linspace(0, 1, 6)] * 2)])
    return nl.fit(x, (1 + x[:, 1]) * x[:, 0] / (0.02 + x[:, 0]), Matern(2.5, 0.5))


def curves_in_a_root():
    x = np.array([[a, t] for a in points(8, 1)[:, 0] for t in np.linspace(0, 1, 9)])
    return nl.fit(x, np.exp(x[:, 0]) * np.sqrt(x[:, 1]) + x[:, 1], effort="low")


def several():
    x = points(40, 2)
    return nl.fit(x, np.column_stack([wave(x), 1e-9 * x[:, 0], 1e9 * x[:, 1]]), Matern(1.5, 0.5))


def broken_line():
    x = points(37, 1)
    return nl.fit(x, np.column_stack([wave(x), x**2]), Brownian())


def patchwork():
    """A kink, so that patches differ in their kernels."""
    x = points(500, 2)
    y = wave(x) + np.abs(x[:, 0] - 0.1)
    host = nl.fit(x[:100], y[:100], Matern(1.5, 1.0))
    names, settings = (host.inputs, host.outputs), replace(host.fitted.settings, kernel=None)
    task = Task(RunLocations(x, x[:64]), y[:, None], *names, settings)
    model = Patches(task, Transform(), None).model()
    return with_part(host, expansion=model.solution.expansion)


def levels_and_angle():
    """A series in indicators, a cosine and a sine, and a kernel with learned places of levels."""
    domain = {"a": (0, 1), "turn": nl.Angle(), "metal": nl.Category(list("PQRSTU"))}
    a, turn, metal = (points(48, 3) * [1, 360, 5]).T
    x = np.column_stack([a, turn, np.take(np.array(list("PQRSTU"), object), metal.astype(int))])
    size, t = np.take([0.3, 1, 0.35, 0.7, 0.5], metal.astype(int)), np.radians(turn)
    y = np.column_stack([size + a * np.sin(t), np.sin(2 * size + a) + 0.1 * np.cos(t)])
    return nl.fit(x, y, domain=domain, effort="low")


def wave_slopes(x):
    a, b = x.T
    return np.column_stack([3 * np.cos(3 * a) + b * np.exp(a * b), a * np.exp(a * b)])


def with_slopes():
    """Two outputs in one double-double sum, with only some of their derivatives known."""
    x = points(12, 2)
    slopes = np.where(x > 0.2, wave_slopes(x), np.nan)
    y, gradients = np.outer(wave(x), [1, -2]), slopes[:, None] * [[1], [-2]]
    kernel = Gaussian(0.8) + Linear((1, 2))
    return nl.fit(x, y, kernel, gradients=gradients, precision="double-double")


def with_cheap():
    x, more = points(9, 2), points(30, 2, seed=1)
    s = nl.fit(x, 2 * wave(x) + x[:, 1] ** 2, cheap=(more, wave(more)), effort="low")
    assert "takes the error at held-out runs" in " ".join(str(s.report).split())
    return s


def corrected_field():
    x, more, t = points(7, 2), points(20, 2, seed=1), np.linspace(1, 2, 33)
    y = 1.3 * np.sin(np.outer(wave(x), t)) + x[:, :1] * t
    return nl.fit(x, y, cheap=(more, np.sin(np.outer(wave(more), t))), effort="low")


WARPED = Warped(InverseQuadratic((2.0, 3.0)), (Warp(0.0, 1.0, 1.5), Warp(0.0, 1.0, -0.5)))

MODELS = {
    "float64": lambda: given(2.3 * Matern(2.5, 0.4)),
    "double-double": lambda: given(Gaussian(1.0), 150),
    "warped": lambda: given(WARPED, 100, precision="double-double"),
    "logarithm": lambda: with_part(given(Matern(2.5, 0.4)), transform=Transform(-0.3)),
    "asinh": through_zero,
    "several": several,
    "learned": learned,
    "learned features": learned_features,
    "pieces": in_pieces,
    "sampled": sampled,
    "damped": damped,
    "field": field,
    "slopes": with_slopes,
    "cheap": with_cheap,
    "corrected field": corrected_field,
    "long form": long_form,
    "root and ratios": root_and_ratios,
    "steep start": steep_start,
    "curves in a root": curves_in_a_root,
    "compressed": lambda: given(Gaussian(1.0), 80).compress(1e-3),
    "broken line": broken_line,
    "patchwork": patchwork,
}
