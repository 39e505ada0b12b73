"""Many outputs, a curve or a field for each run, through one kernel and a reduced basis."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import svd

from ..compute import memory
from ..expansions.base import rms
from ..expansions.dense import KernelSum
from ..expansions.reduced import Reduced
from ..model.report import Account
from ..model.response import Transform
from ..wording import counted
from .calibration import Learned, calibrated, deviation, rounding_of, typical_error
from .effort import Effort
from .kernel_models import describe, search_kernels, solve_trial, transforms_for
from .task import Task, share
from .trial import Trial

_SAMPLED = 500
_TRUNCATION = 0.25  # of each output's own held-out error


@dataclass(frozen=True)
class Modes:
    """The transformed outputs, as mean + coefficients @ modes."""

    transform: Transform
    mean: np.ndarray
    coefficients: np.ndarray  # (n, r)
    modes: np.ndarray  # (r, m)

    @staticmethod
    def of(y: np.ndarray, transform: Transform) -> "Modes":
        z = transform.forward(y)
        mean = np.where(np.ptp(z, axis=0) > 0, z.mean(axis=0), z[0])
        spread = rms(z - mean)
        # Small outputs count nearly as much as large ones, short of magnifying mere rounding.
        scale = np.where(spread > 0, np.maximum(spread, 0.1 * rms(spread)), 0)
        scaled = (z - mean) / np.where(scale > 0, scale, 1)
        modes, values, coefficients = svd(scaled.T, full_matrices=False, overwrite_a=True)
        return Modes(transform, mean, coefficients.T * values, modes.T * scale)

    def mixture(self, rng: np.random.Generator) -> np.ndarray:
        """One output that is as hard to learn as a typical part of the field."""
        return self.coefficients @ rng.choice([-1.0, 1.0], (len(self.modes), 1))


def _tuned(task: Task) -> tuple[Transform, Trial]:
    """For each transform, a kernel tuned on a random mixture of modes and judged on them all.

    A sample of the outputs stands for the field.
    """
    rng, transforms = np.random.default_rng(task.settings.seed), transforms_for(task)
    y = task.y[:, rng.permutation(np.flatnonzero(np.ptp(task.y, axis=0)))[:_SAMPLED]]
    attempts = []
    for k, transform in enumerate(transforms):
        basis = Modes.of(y, transform)
        progress = share(task.progress, k / len(transforms), (k + 1) / len(transforms))
        single = replace(task, y=basis.mixture(rng), progress=progress)
        trial = search_kernels(single, single.subset(Effort.of(task).searched), [Transform()])[0]
        solution = solve_trial(task, trial, np.arange(len(y)), basis.coefficients)[0]
        errors = solution.held_out @ basis.modes * transform.slope(transform.forward(y))
        attempts.append((rms(errors.ravel()), transform, trial))
    return min(attempts, key=lambda attempt: attempt[0])[1:]


def learn_field(task: Task) -> Learned:
    rows = task.subset(Effort.of(task).solved)
    y = task.y[rows]
    memory.require(80 * y.size, f"a field of {y.size:,} values", "use fewer runs or outputs")
    solved = replace(task, x=task.x[rows], y=y)
    transform, trial = _tuned(solved)
    basis, z = Modes.of(y, transform), transform.forward(y)
    latent, ridge = solve_trial(solved, trial, np.arange(len(y)), basis.coefficients)

    held_out = latent.held_out @ basis.modes
    rank, truncation = _rank(basis, np.maximum(_TRUNCATION * rms(held_out), 8 * rounding_of(z)))
    expansion = latent.expansion
    assert isinstance(expansion, KernelSum) and expansion.offset is not None
    leading = replace(
        expansion, weights=expansion.weights[:rank].copy(), offset=expansion.offset[:rank]
    )
    reduced = Reduced(leading, basis.modes[:rank].copy(), basis.mean)
    solution = replace(
        latent, expansion=reduced, held_out=held_out, residuals=z - reduced.values(task.x[rows])
    )
    response = calibrated(solution, transform, z, ridge, trial.caution)
    response = replace(response, floor=np.hypot(response.floor, truncation))

    spread, predicted = deviation(task.y), np.full(task.y.shape, np.nan)
    predicted[rows] = transform.back(z - held_out)
    error = typical_error(
        solution, transform, y, ridge, task.probes[: max(256, 2**21 // y.shape[1])]
    )
    subset = f", on {len(rows):,} of the runs, chosen at random" * (len(rows) < len(task.x))
    account = Account(
        outputs=task.outputs,
        runs=len(rows),
        error=np.hypot(error, truncation * rms(transform.slope(z))) / spread,
        held_out_error=rms(y - predicted[rows]) / spread,
        residual=rms(y - transform.back(z - solution.residuals)) / spread,
        model=f"{counted(rank, 'mode')} that share {describe(trial, task.inputs)}{transform.words}",
        solver=f"{latent.solver}{subset}, once for all modes because there are many outputs",
        precision=str(latent.precision),
        ridge=ridge / trial.size,
        transform=transform.name,
        limit=f"the number of runs; the modes left out add at most {_TRUNCATION:.0%} to any "
        f"output's held-out error, and count in its intervals",
    )
    return Learned(response, account, predicted)


def _rank(basis: Modes, allowed: np.ndarray) -> tuple[int, np.ndarray]:
    """The fewest modes that leave no output more than it is allowed, and what they leave."""
    energy = (rms(basis.coefficients)[:, None] * (basis.modes / (allowed + 1e-300))) ** 2
    tails = np.vstack([np.cumsum(energy[::-1], axis=0)[::-1], np.zeros(len(allowed))])
    rank = max(1, int(np.argmax(np.all(tails <= 1, axis=1))))
    return rank, np.sqrt(tails[rank]) * allowed
