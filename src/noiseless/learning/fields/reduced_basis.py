"""Many outputs, a curve or a field for each run, through one kernel and a reduced basis.

A task here may have NaN among its outputs, as where a curve ends early. The gaps are filled from
the other runs and the run's own values, so that the completed field needs only one expansion.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import svd

from ...compute import memory
from ...data.fields import FEWEST_RUNS
from ...data.observations import Observations, Slopes
from ...expansions.base import Expansion, rms
from ...expansions.composite.reduced import Reduced
from ...expansions.transform import Transform
from ...wording import counted
from ..assessment.error_bars import rounding_of
from ..candidates.kernel.candidates import describe, relearned, search_kernels, solve_trial
from ..candidates.kernel.trial import Trial
from ..locations import Fold
from ..model import Model
from ..target import transforms_for
from ..task import Task

_SAMPLED = 500
_DRAWS = 4  # mixtures: on few runs, the kernel that suits one of them is much a matter of chance
_DRAWN_RUNS = 400  # in all of them together
_TRUNCATION = 0.25  # of each output's own held-out error
_TUNING_SHARE = 0.7  # of the runs, which the outputs that tune the kernel must have in common
_GUIDES = 4  # outputs from which a gap is filled
_CLEARLY = 1.5  # the factor that more of them must gain
_MOST_SOLVES = 8  # each pattern of gaps takes a solve; in all they cost this many of the largest


@dataclass(frozen=True)
class ReducedBasis:
    """Outputs as mean + coefficients @ modes."""

    mean: np.ndarray
    coefficients: np.ndarray  # (n, r)
    modes: np.ndarray  # (r, m)

    @staticmethod
    def of(z: np.ndarray, slopes: Slopes | None = None) -> "ReducedBasis":
        """The coefficients of any slopes follow those of the values."""
        mean = np.where(np.ptp(z, axis=0) > 0, z.mean(axis=0), z[0])
        spread = rms(z - mean)
        # Small outputs count nearly as much as large ones, short of magnifying mere rounding.
        scale = np.where(spread > 0, np.maximum(spread, 0.1 * rms(spread)), 0)
        rows = np.vstack([z - mean, slopes.values]) if slopes else z - mean
        scaled = rows / np.where(scale > 0, scale, 1)
        modes, values, coefficients = svd(scaled.T, full_matrices=False, overwrite_a=True)
        return ReducedBasis(mean, coefficients.T * values, modes.T * scale)

    def mixture(self, rng: np.random.Generator) -> np.ndarray:
        """One output that is as hard to learn as a typical part of the field."""
        return self.coefficients @ rng.choice([-1.0, 1.0], (len(self.modes), 1))


@dataclass(frozen=True, eq=False)
class SharedKernel:
    """The kernel and the transform of a field."""

    mixture: Task  # of the one output on which the kernel was tuned
    tuned_on: np.ndarray  # the runs at which that output is known
    rows: np.ndarray  # the runs that are solved for
    transform: Transform
    trial: Trial

    @classmethod
    def of(cls, task: Task) -> Self:
        """For each transform, kernels tuned on random mixtures of modes and judged on them all.

        A sample of the outputs stands for the field.
        """
        known, rng = np.isfinite(task.y), np.random.default_rng(task.settings.seed)
        plain = replace(task, y=np.where(known, task.y, np.nanmean(task.y, axis=0)))
        rows, transforms = _affordable(plain, known), transforms_for(plain)
        size = len(rows) * len(task.outputs)
        memory.require(80 * size, f"a field of {size:,} values", "use fewer runs or outputs")
        varying = np.flatnonzero(np.fmax.reduce(task.y) > np.fmin.reduce(task.y))
        complete, columns = _complete_block(known, rng.permutation(varying))
        y, judged = task.y[np.ix_(complete, columns)], np.isin(complete, rows)
        attempts = []
        transforms = transforms * int(np.clip(_DRAWN_RUNS // len(complete), 1, _DRAWS))
        for k, transform in enumerate(transforms):
            z, mixture = transform.forward(y), np.zeros((len(task.y), 1))
            mixture[complete] = (basis := ReducedBasis.of(z)).mixture(rng)
            single = replace(task, y=mixture).during(*np.divide([k, k + 1], len(transforms)))
            searched = complete[single.only(complete).subset(task.effort.searched)]
            trial = search_kernels(single, searched, [Transform()])[0]
            data = Observations(task.x[complete], basis.coefficients)[judged]
            errors = solve_trial(task, trial, data)[0].held_out @ basis.modes
            found = cls(single, complete[judged], rows, transform, trial)
            attempts.append((rms((errors * transform.slope(z[judged])).ravel()), found))
        return min(attempts, key=lambda attempt: attempt[0])[1]

    def model(
        self, z: np.ndarray, slopes: Slopes | None = None, less: np.ndarray | None = None
    ) -> Model:
        """Of these transformed outputs, which have a row for each of the task's runs, `less` what
        another model explains. Gaps are filled first, while the outputs are still a curve.
        """
        task, rows, trial = self.mixture, self.rows, self.trial
        z = z[rows]
        filled, errors = self._complete(z)
        z = z if less is None else z - less[rows]
        slopes = slopes and slopes.at(rows, len(task.y))
        basis = ReducedBasis.of(z, slopes)
        values, rates = np.split(basis.coefficients, [len(rows)])
        data = Observations(task.x[rows], values, replace(slopes, values=rates) if slopes else None)
        whole, ridge = solve_trial(task, trial, data)
        held_out = whole.held_out @ basis.modes
        amplitude = np.sqrt(len(basis.modes)) * rms(whole.amplitude[:, None] * basis.modes)
        # A filled gap makes its neighbours look easy to predict, so the filling's errors count too.
        misses = held_out.copy()
        misses[:, filled] = np.copysign(np.hypot(held_out[:, filled], errors), held_out[:, filled])
        amplitude[filled] = rms(misses[:, filled] / np.sqrt(whole.held_out_variance[:, None]))
        allowed = np.maximum(_TRUNCATION * rms(misses), 8 * rounding_of(z))
        rank, truncation = _rank(basis, allowed)
        reduced = Reduced(whole.expansion.first(rank), basis.modes[:rank].copy(), basis.mean)

        solution = replace(
            whole,
            expansion=reduced,
            solver=f"{whole.solver}, once for all modes because there are many outputs",
            held_out=held_out,
            residuals=z - reduced.values(data.points),
            amplitude=amplitude,
        ).with_misses(misses)
        return Model(
            rows,
            solution,
            self.transform,
            f"{counted(rank, 'mode')} that share {describe(trial, task)}",
            partial(self._without, data, reduced),
            noise=ridge,
            ridge=ridge / trial.prior_variance,
            widening=trial.widening,
            truncation=truncation,
        )

    def _without(self, data: Observations, reduced: Reduced, fold: Fold) -> Expansion | None:
        if np.count_nonzero(rest := ~fold.held[self.rows]) < 2 or fold.held[self.tuned_on].all():
            return None
        tuned = relearned(self.mixture, self.trial, self.tuned_on, fold)[0]
        coefficients = solve_trial(self.mixture, tuned, data[rest])[0].expansion
        return replace(reduced, coefficients=coefficients.first(len(reduced.modes)))

    def _complete(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fills the gaps of z, and returns which outputs had any, and the errors of the filling:
        held out at the runs that have the output, and as expected at the others.

        The other runs predict the missing values. They also miss the run's nearest outputs, by
        amounts that are known, and a regression on those corrects the prediction.
        """
        x, done = self.mixture.x[self.rows], np.isfinite(z).all(axis=0)
        if not (filled := ~done).any():
            return filled, np.zeros((len(z), 0))
        errors, gaps = np.zeros(z.shape), np.isnan(z)
        for known, columns in sorted(_patterns(~gaps), key=lambda pattern: -pattern[0].sum()):
            guides = np.flatnonzero(done)
            guides = guides[np.argsort(np.abs(guides - columns[0]), stable=True)[:_GUIDES]]
            basis = ReducedBasis.of(z[np.ix_(known, [*guides, *columns])])
            data = Observations(x[known], basis.coefficients)
            solution, ridge = solve_trial(self.mixture, self.trial, data)
            predicted = solution.expansion.values(x[~known]) @ basis.modes + basis.mean
            spread = np.sqrt(solution.held_out_variance[:, None])
            scores = solution.held_out @ basis.modes / spread
            weights, left = _regression(*np.hsplit(scores, [len(guides)]))
            missed = z[np.ix_(~known, guides)] - predicted[:, : len(guides)]
            z[np.ix_(~known, columns)] = predicted[:, len(guides) :] + missed @ weights
            inherited = (errors[:, guides] * gaps[:, guides])[~known] @ weights
            own = np.outer(np.sqrt(solution.expansion.variance(x[~known]) + ridge), rms(left))
            errors[np.ix_(~known, columns)] = np.hypot(inherited, own)
            errors[np.ix_(known, columns)], done[columns] = left * spread, True
        return filled, errors[:, filled]


def _regression(guides: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights on as many of the first guides as clearly help, and the leave-one-out residuals."""
    weights, left = np.zeros((guides.shape[1], targets.shape[1])), targets
    for count in range(1, 1 + min(guides.shape[1], len(guides) // 2 - 1)):
        inverse = np.linalg.pinv(some := guides[:, :count])
        leverage = np.minimum(np.einsum("ij,ji->i", some, inverse), 1 - 1e-9)
        residuals = (targets - some @ (inverse @ targets)) / (1 - leverage[:, None])
        if _CLEARLY * rms(residuals.ravel()) < rms(left.ravel()):
            weights[:count], left = inverse @ targets, residuals
    return weights, left


def _patterns(known: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Of the outputs with gaps: each set of runs that some of them have, and those outputs."""
    whole = known.all(axis=0)
    columns: dict[bytes, list[int]] = {}
    for k in np.flatnonzero(~whole).tolist():
        columns.setdefault(known[:, k].tobytes(), []).append(k)
    return ((known[:, alike[0]], np.array(alike)) for alike in columns.values())


def _affordable(task: Task, known: np.ndarray) -> np.ndarray:
    """The runs to solve for, among them a few of every output."""
    patterns = [np.flatnonzero(runs)[:FEWEST_RUNS] for runs, _ in _patterns(known)]
    share = min(1, _MOST_SOLVES / (1 + len(patterns))) ** (1 / 3)
    return np.unique(np.concatenate([task.subset(int(share * task.effort.solved)), *patterns]))


def _complete_block(known: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs, and some of these outputs that they all have. The best known outputs are preferred."""
    counts = known[:, columns].sum(axis=0)
    columns = columns[np.argsort(-counts, stable=True)]
    common = np.logical_and.accumulate(known[:, columns], axis=1)
    enough = max(_TUNING_SHARE * counts.max(), FEWEST_RUNS)
    width = max(1, int(np.sum(common.sum(axis=0) >= enough)))
    return np.flatnonzero(common[:, width - 1]), columns[:width][:: 1 + (width - 1) // _SAMPLED]


def _rank(basis: ReducedBasis, allowed: np.ndarray) -> tuple[int, np.ndarray]:
    """The fewest modes that leave no output more than it is allowed, and what they leave."""
    energy = (rms(basis.coefficients)[:, None] * (basis.modes / (allowed + 1e-300))) ** 2
    tails = np.vstack([np.cumsum(energy[::-1], axis=0)[::-1], np.zeros(len(allowed))])
    rank = max(1, int(np.argmax(np.all(tails <= 1, axis=1))))
    return rank, np.sqrt(tails[rank]) * allowed
