"""Many runs as a blend of small kernel sums, each solved alone in double-double."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..compute.doubledouble import DoubleDouble, Precision, rounded
from ..compute.expression import Expression, hypot, maximum, minimum
from ..compute.threads import slices, spread
from ..data.observations import Observations
from ..kernels import Kernel
from ..region.neighbours import tree_of
from .base import Expansion, rms
from .kernel import solve as dense
from .lowered import Blend, Step, applied, of_point
from .lowered_variance import Nearest, cell_weights, constants, total
from .partition import Partition
from .spectrum import LearnedSpectrum, kernel_spectrum

_POINTS_PER_TASK = 2**16


@dataclass(frozen=True, eq=False)
class Patchwork(Expansion):
    """The sum over the cells of a partition of the cell's weight times its own kernel sum."""

    partition: Partition  # of the coordinates (x - origin) * scale
    origin: np.ndarray
    scale: np.ndarray
    centres: np.ndarray  # (n, d)
    members: np.ndarray  # (cells, size): each patch's centres
    kernels: tuple[Kernel, ...]
    choices: np.ndarray  # (cells,): each patch's kernel
    weights: DoubleDouble  # (cells, size)
    offsets: DoubleDouble  # (cells,)
    accuracy: np.ndarray  # (cells, 3): as in `Patch`

    def _local(self, x: np.ndarray, cells: np.ndarray, slopes: bool) -> np.ndarray:
        """At each point, the values or the gradient of the patch paired with it, as columns."""
        out = np.empty((len(x), x.shape[1] if slopes else 1))
        for choice in np.unique(self.choices[cells]):
            pairs = np.flatnonzero(self.choices[cells] == choice)
            evaluator: Any = self.kernels[choice].on(x.shape[1])
            sums = (evaluator.slopes if slopes else evaluator.values).contract_groups(
                x[pairs], cells[pairs], self.centres, self.members, self.weights
            )
            out[pairs] = rounded(sums if slopes else sums + self.offsets[cells[pairs], None])
        return out

    def _values(self, x: np.ndarray) -> np.ndarray:
        points, cells, weights = self.partition.weights((x - self.origin) * self.scale)
        return np.bincount(points, weights * self._local(x[points], cells, False)[:, 0])

    def values(self, x: np.ndarray) -> np.ndarray:
        parts = spread(lambda rows: self._values(x[rows]), slices(len(x), _POINTS_PER_TASK))
        return np.concatenate([*parts, np.empty(0)])[:, None]

    def gradient(self, x: np.ndarray) -> np.ndarray:
        out = np.zeros(x.shape)
        if len(x):
            t = (x - self.origin) * self.scale
            points, cells, weights, rates = self.partition.weights(t, slopes=True)
            local = self._local(x[points], cells, False)[:, 0]
            excess = local - np.bincount(points, weights * local)[points]
            slopes = self._local(x[points], cells, True) + excess[:, None] * rates * self.scale
            np.add.at(out, points, weights[:, None] * slopes)
        return out[:, None]

    def cost(self) -> float:
        return 10 * self.members.shape[1] * self.kernels[0].on(len(self.scale)).cost

    def lowered(self, x: Step) -> Step:
        formulas = tuple(kernel.expression(x.width) for kernel in self.kernels)
        sums = self.choices, self.centres, self.members, self.weights, self.offsets
        return Blend(x, self.partition, self.origin, self.scale, formulas, *sums)

    def spectrum(self) -> LearnedSpectrum:
        commonest = np.bincount(self.choices).argmax()
        patch = self.members[np.argmax(self.choices == commonest)]
        whose = "the commonest kernel in one of its patches"
        return kernel_spectrum(self.kernels[commonest], self.centres[patch], 0, whose)

    @cached_property
    def _neighbours(self) -> Any:
        return tree_of((self.centres - self.origin) * self.scale)

    def variance(self, x: np.ndarray) -> np.ndarray:
        """Each patch's mean over its cell, shaped by the distance to the nearest run.

        The exact variance would cost a factorisation for every patch that a call touches.
        """
        if not len(x):
            return np.empty(0)
        t = (x - self.origin) * self.scale
        points, cells, weights = self.partition.weights(t)
        level, noise, reach = self.accuracy[cells].T
        ratio = np.minimum(self._neighbours.query(t)[0][points] / reach, 1e20)
        shape = ratio * np.maximum(ratio / 2, 1) ** 3
        return np.bincount(points, weights * np.hypot(level * shape, noise)) ** 2

    def lowered_variance(self, x: Step) -> Step:
        t = of_point(lambda x: (x - self.origin) * self.scale, x)
        ((distance, _),) = Nearest(t, self._neighbours.data, self.centres[:, :0], 1).neighbours

        def deviation(distance: Any, level: Any, noise: Any, reach: Any) -> Expression:
            ratio = minimum(distance / reach, 1e20)
            return hypot(level * ratio * maximum(ratio / 2, 1) ** 3, noise)

        deviations = applied(deviation, distance, *(constants(a, x) for a in self.accuracy.T))
        weights = cell_weights(self.partition, t)
        weighted = total(applied(lambda w, a: w * a, weights, deviations))
        return applied(lambda a, b: (a / b) ** 2, weighted, total(weights))


@dataclass(frozen=True)
class Patch:
    """One local solve. Its first runs are those of its cell, and only they are judged."""

    weights: DoubleDouble
    offset: DoubleDouble
    residuals: np.ndarray
    held_out: np.ndarray
    held_out_variance: np.ndarray
    level: float  # the expected RMS error over the cell
    noise: float  # what remains of it at the runs

    @property
    def error(self) -> float:
        """Between the lines of a grid, the held-out runs alone would flatter a flat kernel."""
        return max(float(rms(self.held_out)), self.level)


def solve_patch(
    kernel: Kernel, ridge: float, x: np.ndarray, z: np.ndarray, own: int, probes: np.ndarray
) -> Patch | None:
    """The first `own` of the runs lie in the cell, over which the probes are spread."""
    data, ridges = Observations(x, z[:, None]), np.full(len(x), ridge)
    solution = dense.solve(kernel, data, ridges, Precision.DOUBLE_DOUBLE, True, assessed=False)
    # A kernel that is too smooth for the patch has huge weights, whose rounding shows as jitter.
    if solution is None or not dense.meets_equations(solution, data.values, ridges, 1e-6):
        return None
    expansion: Any = solution.expansion
    held_out, variance = solution.held_out[:own, 0], solution.held_out_variance[:own]
    amplitude = float(rms(held_out / np.sqrt(variance))) + 1e-150
    over_cell = expansion.variance(probes).mean()
    return Patch(
        weights=expansion.weights,
        offset=expansion.offset,
        residuals=solution.residuals[:own, 0],
        held_out=held_out,
        held_out_variance=amplitude**2 * variance,
        level=amplitude * np.sqrt(over_cell),
        noise=amplitude * np.sqrt(ridge),
    )
