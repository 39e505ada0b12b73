"""Metropolis-Hastings proposals, for posteriors that an ensemble alone explores too slowly.

Each takes the walkers' scores and gives new ones, with ln(q(old | new) / q(new | old)).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ...compute.threads import slices
from .posterior import CalibrationPosterior

Proposal = Callable[[np.ndarray, Any], tuple[np.ndarray, np.ndarray]]

_FREEDOM = 8  # of Student's t, whose tails cover what linearisation misses
_REACHES = (1.0, 0.3, 0.1)  # in scores, where the data set none. A curved ridge needs short ones
_NARROWER = 0.7  # components around draws, which are already spread as the posterior is
_ADDED = 128  # such draws
_STIFF = 5.0  # a direction in which the data are this many times as precise as the prior
_STRIDES = (0.1, 1.0)  # of the prior's width
_NEWTON_STEPS = 7
_ON_RIDGE = 1e-3  # standard deviations of the data


@dataclass(frozen=True, eq=False)
class Jump:
    """Draws from a mixture of Laplace approximations, so that walkers pass between answers."""

    centres: np.ndarray  # (c, d)
    axes: np.ndarray  # (c, d, d): orthonormal rows
    widths: np.ndarray  # (c, d): along those
    weights: np.ndarray  # (c,)

    @classmethod
    def around(cls, problem: CalibrationPosterior, centres: np.ndarray) -> Self:
        """Each keeps to its level, since the next may call for other inputs. One more does not."""
        jacobian = problem.linearised(centres, problem.std(centres))[1]
        centres, cells = problem.prior.cells(centres)
        reaches = [cells.clip(0, reach) for reach in _REACHES]
        if not problem.prior.is_continuous.all():
            reaches.append(np.full(cells.shape, max(_REACHES)))
        centres, jacobian = (np.concatenate([each] * len(reaches)) for each in (centres, jacobian))
        penalty = np.eye(problem.prior.dim) / np.vstack(reaches)[:, None]
        _, precisions, axes = _singular(np.hstack([jacobian, penalty]))
        return cls(centres, axes, 1 / precisions, np.full(len(centres), 1 / len(centres)))

    def draw(self, count: int, random: Any) -> np.ndarray:
        chosen = random.choice(len(self.weights), count, p=self.weights)
        normal = random.standard_normal((count, self.centres.shape[1]))
        offsets = normal * np.sqrt(_FREEDOM / random.chisquare(_FREEDOM, (count, 1)))
        turned = np.einsum("kj,kjd->kd", offsets * self.widths[chosen], self.axes[chosen])
        return self.centres[chosen] + turned

    def log_parts(self, z: np.ndarray) -> np.ndarray:
        """Each component's part of the density, up to one constant, (k, c)."""
        count, dim = self.centres.shape
        scaled = self.axes / self.widths[:, :, None]
        origins, turns = np.einsum("cjd,cd->jc", scaled, self.centres), scaled.T.reshape(dim, -1)
        squares = np.empty((len(z), count))
        for rows in slices(len(z), 32):  # which stay in cache
            offsets = (z[rows] @ turns).reshape(-1, dim, count) - origins
            squares[rows] = np.einsum("kjc,kjc->kc", offsets, offsets)
        heights = np.log(self.weights) - np.log(self.widths).sum(axis=1)
        return heights - (_FREEDOM + dim) / 2 * np.log1p(squares / _FREEDOM)

    def log_density(self, z: np.ndarray) -> np.ndarray:
        parts = self.log_parts(z)
        top = parts.max(axis=1)
        return top + np.log(np.exp(parts - top[:, None]).sum(axis=1))

    def weighed(self, z: np.ndarray, masses: np.ndarray) -> Self:
        """With the weights that suit a sample, by one step of expectation-maximisation.

        Every component keeps a little, so that an answer which the sample missed can be found.
        """
        shares = masses @ softmax(self.log_parts(z), axis=1)
        return replace(self, weights=0.9 * shares / shares.sum() + 0.1 / len(shares))

    def improved(self, problem: CalibrationPosterior, draws: np.ndarray) -> Self:
        """With narrower components at some of these draws too, and weights that suit the others."""
        new = self.around(problem, draws[:_ADDED])
        both = type(self)(
            np.vstack([self.centres, new.centres]),
            np.vstack([self.axes, new.axes]),
            np.vstack([self.widths, _NARROWER * new.widths]),
            np.append(self.weights, new.weights),
        )
        rest = draws[_ADDED:]
        for _ in range(3):
            both = both.weighed(rest, np.ones(len(rest)))
        return both

    def __call__(self, z: np.ndarray, random: Any) -> tuple[np.ndarray, np.ndarray]:
        new = self.draw(len(z), random)
        return new, self.log_density(z) - self.log_density(new)


@dataclass(frozen=True, eq=False)
class Slide:
    """Steps along a thin, curved ridge, as when only a product of two inputs is measured.

    It moves in the directions that the data leave loose, and then solves in the stiff ones for
    residuals near those that it had. That is a plain move in straightened coordinates, whose
    Jacobian enters the ratio. A step that cannot be retraced is refused, as by Zappa, Holmes-Cerfon
    and Goodman.
    """

    problem: CalibrationPosterior
    points: np.ndarray  # (c, d): at each of which the rest was found
    combinations: np.ndarray  # (c, s, m): of the residuals, which are solved for
    stiff: np.ndarray  # (c, s, d): orthonormal rows
    loose: np.ndarray  # (c, d - s, d)

    @classmethod
    def around(cls, problem: CalibrationPosterior, z: np.ndarray) -> Self | None:
        """With the directions that hold at these points, or None if they lie on no ridge."""
        std = problem.std(z)
        jacobian = problem.jacobian(z)
        left, precisions, axes = _singular(jacobian / np.hypot(1, std)[:, :, None])
        count = int(np.median(np.sum(precisions > _STIFF, axis=1)))
        if count in (0, z.shape[1]):
            return None
        combinations = left[:, :, :count].swapaxes(1, 2) / np.hypot(1, std)[:, None]
        return cls(problem, z.copy(), combinations, axes[:, :count], axes[:, count:])

    @property
    def shares(self) -> dict[Proposal, float]:
        """Its two proposals, and how much of the time each is made."""
        return {self.walk: 0.45, self.leap: 0.25}

    def walk(self, z: np.ndarray, random: Any) -> tuple[np.ndarray, np.ndarray]:
        """A Crank-Nicolson step, which leaves the prior of the loose directions as it is."""
        chosen = random.choice(len(self.points), len(z))
        loose = self.loose[chosen]
        old = np.einsum("kjd,kd->kj", loose, z)
        stride = random.uniform(*_STRIDES, (len(z), 1))
        new = np.sqrt(1 - stride**2) * old + stride * random.standard_normal(old.shape)
        moved, ratio = self._moved(z, np.einsum("kj,kjd->kd", new - old, loose), chosen, random)
        return moved, ratio + np.sum(new**2 - old**2, axis=1) / 2

    def leap(self, z: np.ndarray, random: Any) -> tuple[np.ndarray, np.ndarray]:
        """Takes the offset from the nearest of the points to another, perhaps on another ridge."""
        chosen, targets = random.choice(len(self.points), (2, len(z)))
        step = self.points[targets] - self.points[self._nearest(z)]
        moved, ratio = self._moved(z, step, chosen, random)
        return moved, np.where(self._nearest(moved) == targets, ratio, -np.inf)

    def _moved(
        self, z: np.ndarray, step: np.ndarray, chosen: np.ndarray, random: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        combinations, stiff = self.combinations[chosen], self.stiff[chosen]
        old_aim = combinations @ self.problem.residuals(z)[:, :, None]
        new_aim = old_aim + random.standard_normal(old_aim.shape) / np.sqrt(stiff.shape[1])

        def onto_ridge(
            point: np.ndarray, aim: np.ndarray, rows: np.ndarray
        ) -> tuple[np.ndarray, ...]:
            """Newton's method for these walkers: the points, the slopes, and which arrived."""
            slopes, arrived = np.zeros((len(z), *2 * stiff.shape[1:2])), np.zeros(len(z), bool)
            for _ in range(_NEWTON_STEPS):
                if not len(rows):
                    break
                residuals = self.problem.residuals(point[rows])[:, :, None]
                gap = combinations[rows] @ residuals - aim[rows]
                jacobian = self.problem.jacobian(point[rows])
                slopes[rows] = combinations[rows] @ jacobian @ stiff[rows].swapaxes(1, 2)
                regular = np.linalg.slogdet(slopes[rows])[0] != 0
                arrived[rows] = regular & (np.abs(gap).max(axis=(1, 2)) < _ON_RIDGE)
                rows, gap = (each[regular & ~arrived[rows]] for each in (rows, gap))
                change = np.clip(np.linalg.solve(slopes[rows], gap), -1, 1)
                point[rows] -= np.sum(change * stiff[rows], axis=1)
            return point, slopes, arrived

        new, new_slopes, arrived = onto_ridge(z + step, new_aim, np.arange(len(z)))
        back, old_slopes, returned = onto_ridge(new - step, old_aim, np.flatnonzero(arrived))
        miss = old_slopes @ stiff @ (back - z)[:, :, None]
        sound = returned & (np.abs(miss).max(axis=(1, 2)) < 10 * _ON_RIDGE)
        ratio = np.full(len(z), -np.inf)
        old_size, new_size = (np.linalg.slogdet(s[sound])[1] for s in (old_slopes, new_slopes))
        ratio[sound] = old_size - new_size
        return np.where(sound[:, None], new, z), ratio

    def _nearest(self, z: np.ndarray) -> np.ndarray:
        return cdist(z, self.points).argmin(axis=1)


def _singular(jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The singular value decomposition, with all d right vectors even if m < d."""
    count, rows, dim = jacobian.shape
    padded = np.hstack([jacobian, np.zeros((count, max(dim - rows, 0), dim))])
    left, singular, right = np.linalg.svd(padded, full_matrices=False)
    return left[:, :rows], singular, right
