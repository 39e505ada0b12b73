"""What an analysis of variance integrates, and its integrals, however they were found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..expansions.base import binary_scale
from ..expansions.structure import Structure
from ..model.posterior import Posterior

Function = Callable[[np.ndarray], np.ndarray]  # from points (k, d) to values (k, m)

CONVERGED = 1e-13  # for outputs of unit variance; rounding leaves little more to gain
_ROUNDING = 8 * 2.0**-52


@dataclass(frozen=True, eq=False)
class Standardised:
    """A model's (outputs - centre) / unit, whose squares neither cancel, overflow nor vanish."""

    part: Posterior
    active: np.ndarray  # the inputs that it sees
    centre: np.ndarray  # (m,)
    unit: np.ndarray  # (m,): powers of two
    structure: Structure  # of the part, in its own units

    @classmethod
    def on(cls, part: Posterior, active: np.ndarray, points: np.ndarray) -> Self:
        values = part.values(seen := points[:, active])
        centre = np.where(np.ptp(values, axis=0) > 0, values.mean(axis=0), values[0])
        return cls(part, active, centre, binary_scale(values - centre), part.structure(seen))

    @property
    def noise(self) -> np.ndarray:
        """About the rounding error of a value, which no rule of quadrature can see past."""
        return self.structure.rounding / self.unit

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (self.part.values(x[:, self.active]) - self.centre) / self.unit


@dataclass(frozen=True, eq=False)
class Integrals:
    """Columns are outputs. The rows are the mean, the variance, and then, unless only moments
    were asked for, Var E[f | x_k] for each input and E Var[f | all but x_k] for each input.
    """

    values: np.ndarray
    errors: np.ndarray  # absolute, and themselves estimates
    method: str

    @property
    def relative_errors(self) -> np.ndarray:
        """In units of the standard deviation for the mean, and of the variance for the rest."""
        variance = np.maximum(np.abs(self.values[1]), CONVERGED**2)
        return np.vstack([self.errors[0] / np.sqrt(variance), self.errors[1:] / variance])

    @property
    def error(self) -> float:
        return float(self.relative_errors.max())


def refined(
    integrate: Callable[[int], tuple[np.ndarray, np.ndarray]], least: int, most: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Values and errors from ever finer rules, and the size of the last.

    `integrate` gives the values for a size of rule, and their rounding error. The error of a rule
    is taken to be its distance from the one before, which overstates it if convergence is quick.
    Where it is slow, two rules can agree by chance, so the step before counts too, discounted by
    the rate that the whole sequence shows.
    """
    sizes = [most]
    while sizes[-1] > least or len(sizes) < 3:
        sizes.append(min(sizes[-1] - 1, round(sizes[-1] / 1.6)))
    values, steps = integrate(sizes.pop())[0], []
    for size in reversed(sizes):
        coarse, (values, rounding) = values, integrate(size)
        noise = rounding + _ROUNDING * _sizes(values)
        steps.append(np.abs(values - coarse))
        if Integrals(values, np.maximum(steps[-1] - 2 * noise, 0), "").error < CONVERGED:
            return values, steps[-1] + noise, size
    rate = np.minimum(steps[-1].max(axis=0) / (steps[-2].max(axis=0) + 1e-300), 1)
    return values, np.maximum(2 * steps[-1], rate * steps[-2]) + noise, size


def _sizes(values: np.ndarray) -> np.ndarray:
    """How far each integral moves if f moves by its own size."""
    mean, variances = np.abs(values[0]), np.abs(values[1:])
    return np.vstack([mean + np.sqrt(variances[0]), np.sqrt(variances[0] * variances)])


def best_of(estimates: Sequence[Integrals]) -> Integrals:
    """Each integral from the method that claims the least error in it."""
    values, errors = np.array([(each.values, each.errors) for each in estimates]).swapaxes(0, 1)
    chosen = np.where(np.isfinite(errors), errors, np.inf).argmin(axis=0)[None]
    return Integrals(
        np.take_along_axis(values, chosen, 0)[0],
        np.take_along_axis(errors, chosen, 0)[0],
        ", and ".join(estimates[k].method for k in np.unique(chosen)),
    )
