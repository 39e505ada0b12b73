"""Small tables of runs that many tests share."""

import numpy as np
from scipy.stats import qmc


def halton(n, dim=2):
    """Points 1 to n of the unscrambled Halton sequence."""
    return qmc.Halton(dim, scramble=False).random(n + 1)[1:]


def smooth(x):
    return np.sin(3 * x[:, 0]) + x[:, 1] ** 2


def table(n):
    x = halton(n)
    return x, smooth(x)


def fresh(n=500, dim=2, margin=0.0):
    return np.random.default_rng(7).uniform(margin, 1 - margin, (n, dim))


def relative_error(predicted, true):
    return np.sqrt(np.mean((predicted - true) ** 2, axis=0)) / np.std(true, axis=0)
