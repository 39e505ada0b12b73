"""Many outputs, a curve or a field for each run, through one kernel and a reduced basis."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import svd

from ..compute import memory
from ..data.observations import Observations
from ..data.sites import Fold
from ..expansions.base import Expansion, rms
from ..expansions.reduced import Reduced
from ..expansions.transform import Transform
from ..wording import counted
from .assessment import rounding_of
from .kernel.candidates import describe, relearned, search_kernels, solve_trial
from .kernel.trial import Trial
from .models import Model
from .target import transforms_for
from .task import Task

_SAMPLED = 500
_TRUNCATION = 0.25  # of each output's own held-out error


@dataclass(frozen=True)
class ReducedBasis:
    """The transformed outputs, as mean + coefficients @ modes."""

    transform: Transform
    mean: np.ndarray
    coefficients: np.ndarray  # (n, r)
    modes: np.ndarray  # (r, m)

    @staticmethod
    def of(y: np.ndarray, transform: Transform) -> "ReducedBasis":
        z = transform.forward(y)
        mean = np.where(np.ptp(z, axis=0) > 0, z.mean(axis=0), z[0])
        spread = rms(z - mean)
        # Small outputs count nearly as much as large ones, short of magnifying mere rounding.
        scale = np.where(spread > 0, np.maximum(spread, 0.1 * rms(spread)), 0)
        scaled = (z - mean) / np.where(scale > 0, scale, 1)
        modes, values, coefficients = svd(scaled.T, full_matrices=False, overwrite_a=True)
        return ReducedBasis(transform, mean, coefficients.T * values, modes.T * scale)

    def mixture(self, rng: np.random.Generator) -> np.ndarray:
        """One output that is as hard to learn as a typical part of the field."""
        return self.coefficients @ rng.choice([-1.0, 1.0], (len(self.modes), 1))


def _tuned(task: Task, rows: np.ndarray) -> tuple[Transform, Task, Trial]:
    """For each transform, a kernel tuned on a random mixture of modes and judged on them all.

    A sample of the outputs stands for the field. The task returned is that of the mixture.
    """
    rng, transforms = np.random.default_rng(task.settings.seed), transforms_for(task)
    y = task.y[:, rng.permutation(np.flatnonzero(np.ptp(task.y, axis=0)))[:_SAMPLED]]
    attempts = []
    for k, transform in enumerate(transforms):
        basis = ReducedBasis.of(y, transform)
        single = replace(task, y=basis.mixture(rng)).during(*np.divide([k, k + 1], len(transforms)))
        trial = search_kernels(single, single.subset(task.effort.searched), [Transform()])[0]
        solution = solve_trial(task, trial, Observations(task.x, basis.coefficients)[rows])[0]
        errors = solution.held_out @ basis.modes * transform.slope(transform.forward(y[rows]))
        attempts.append((rms(errors.ravel()), transform, single, trial))
    return min(attempts, key=lambda attempt: attempt[0])[1:]


def field_model(task: Task) -> Model:
    rows = task.subset(task.effort.solved)
    size = len(rows) * len(task.outputs)
    memory.require(80 * size, f"a field of {size:,} values", "use fewer runs or outputs")
    transform, mixture, trial = _tuned(task, rows)
    basis, z = ReducedBasis.of(task.y[rows], transform), transform.forward(task.y[rows])
    data = Observations(task.x[rows], basis.coefficients)
    whole, ridge = solve_trial(task, trial, data)
    held_out = whole.held_out @ basis.modes
    rank, truncation = _rank(basis, np.maximum(_TRUNCATION * rms(held_out), 8 * rounding_of(z)))
    reduced = Reduced(whole.expansion.first(rank), basis.modes[:rank].copy(), basis.mean)

    def relearn(fold: Fold) -> Expansion | None:
        if np.count_nonzero(rest := ~fold.held[rows]) < 2:
            return None
        coefficients = solve_trial(task, relearned(mixture, trial, rows, fold)[0], data[rest])[0]
        return replace(reduced, coefficients=coefficients.expansion.first(rank))

    solution = replace(
        whole,
        expansion=reduced,
        solver=f"{whole.solver}, once for all modes because there are many outputs",
        held_out=held_out,
        residuals=z - reduced.values(data.points),
        amplitude=np.sqrt(len(basis.modes)) * rms(whole.amplitude[:, None] * basis.modes),
    )
    return Model(
        rows,
        solution,
        transform,
        f"{counted(rank, 'mode')} that share {describe(trial, task.inputs)}",
        relearn,
        noise=ridge,
        ridge=ridge / trial.prior_variance,
        widening=trial.widening,
        truncation=truncation,
    )


def _rank(basis: ReducedBasis, allowed: np.ndarray) -> tuple[int, np.ndarray]:
    """The fewest modes that leave no output more than it is allowed, and what they leave."""
    energy = (rms(basis.coefficients)[:, None] * (basis.modes / (allowed + 1e-300))) ** 2
    tails = np.vstack([np.cumsum(energy[::-1], axis=0)[::-1], np.zeros(len(allowed))])
    rank = max(1, int(np.argmax(np.all(tails <= 1, axis=1))))
    return rank, np.sqrt(tails[rank]) * allowed
