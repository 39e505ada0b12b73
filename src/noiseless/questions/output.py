"""One output of a model, on the scale on which a threshold is compared with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from propcache.api import cached_property

from ..compute.threads import slices
from ..model.covariance import Nearness
from ..model.fitted import Fitted
from ..model.posterior import Posterior
from ..sampling.uncertainty import Candidates, Uncertainty, uncertainty_of
from .plateau import Plateau, plateau_at

_RANK = 64
_POINTS_PER_BLOCK = 2**16


class Quantity:
    """A function of a model whose error is taken to be normal, signed so that the tail which is
    asked about is the low one.
    """

    upper: bool  # whether that is the tail of its large values

    @property
    def fitted(self) -> Fitted:
        raise NotImplementedError

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def cost(self) -> float:
        raise NotImplementedError

    def values(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def spread(self, x: np.ndarray) -> np.ndarray:
        """Neither zero nor infinite, so that it can divide and multiply."""
        raise NotImplementedError

    def uncertainties(
        self, x: np.ndarray, pending: np.ndarray, rng: np.random.Generator
    ) -> list[Uncertainty]:
        """The independent sources of its error. At each point, one has the weight 1."""
        raise NotImplementedError

    def features(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Unit rows, whose inner products are the correlations of its errors at these points.

        What the sources leave out is given to them, since independent errors would all cancel.
        """
        parts = (e.features * e.weights[:, None] for e in self.uncertainties(x, x[:0], rng))
        features = np.column_stack([*parts, np.full(len(x), 1e-6)])
        return features / np.linalg.norm(features, axis=1, keepdims=True)

    @property
    def sign(self) -> float:
        return -1.0 if self.upper else 1.0

    def turned(self) -> Self:
        """With the other tail as the low one."""
        return replace(cast(Any, self), upper=not self.upper)

    def in_units(self, z: np.ndarray | float) -> np.ndarray:
        return self.sign * np.asarray(z)

    def threshold(self, y: float) -> float:
        """The z at or below which it is above y, or else at most y."""
        return float(np.nextafter(-y, -np.inf)) if self.upper else y

    def conditions(self, x: np.ndarray) -> np.ndarray:
        """(k, c): smooth functions, of which it is the greatest."""
        return self.values(x)[:, None]

    @property
    def branches(self) -> Sequence["Quantity"]:
        """Those of which it is the least. A search could lose one behind another."""
        return [self]

    @cached_property
    def values_at_runs(self) -> np.ndarray:
        return self.values(self.fitted.runs.x[self.fitted.used])

    @property
    def is_by_count(self) -> bool:
        """Whether only the number of runs speaks for it, as for a constant, which fits exactly."""
        return not np.ptp(self.values_at_runs)

    @property
    def of_runs(self) -> np.ndarray:
        """In its own units."""
        return self.in_units(self.values_at_runs)


@dataclass(frozen=True, eq=False)
class Output(Quantity):
    """On the scale on which it was fitted."""

    _fitted: Fitted
    column: int
    upper: bool

    @property
    def fitted(self) -> Fitted:
        return self._fitted

    @property
    def cost(self) -> float:
        return self.part.cost()

    @cached_property
    def part(self) -> Posterior:
        return self.fitted.posterior_of(self.column)

    @property
    def name(self) -> str:
        return self.fitted.runs.outputs[self.column]

    @property
    def sign(self) -> float:
        return -1.0 if self.upper != (self.part.transform.unit < 0) else 1.0

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.sign * self._column(self.part.transformed, x)

    def spread(self, x: np.ndarray) -> np.ndarray:
        size = float(np.abs(self.values_at_runs).max()) or 1.0
        return np.clip(self._spread(x), 1e-50 * size, 1e50 * size)

    def _spread(self, x: np.ndarray) -> np.ndarray:
        return self._column(self.part.spread, x)

    def _column(self, function: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(self.fitted.response.seen(x))
        blocks = slices(len(x), _POINTS_PER_BLOCK)
        return np.concatenate([np.empty(0), *(function(x[rows])[:, 0] for rows in blocks)])

    def in_units(self, z: np.ndarray | float) -> np.ndarray:
        y = self.part.transform.back(self.sign * np.asarray(z))
        return np.clip(y, *self.part.bounds or (-np.inf, np.inf))

    def threshold(self, y: float) -> float:
        """It is infinite if the model's transform or bounds keep the output to one side."""
        low, high = self.part.bounds or (-np.inf, np.inf)
        with np.errstate(all="ignore"):
            z = self.sign * float(self.part.transform.forward(np.array(y)))
        if not (np.isfinite(z) and low <= y < high):
            return np.inf if (y < self.in_units(0.0)) == self.upper else -np.inf
        return float(np.nextafter(z, -np.inf)) if self.upper else z

    def score_of(self, y: float, x: np.ndarray) -> np.ndarray:
        """The normal score of the chance that it lies at or below the threshold of y."""
        room, spread = self.threshold(y) - self.values(x), self._spread(x)
        with np.errstate(all="ignore"):  # a tie with no error at all is 0 / 0, and at the threshold
            return np.nan_to_num(room / np.minimum(spread, 1e300), nan=np.inf).clip(-1e100, 1e100)

    def uncertainties(
        self, x: np.ndarray, pending: np.ndarray, rng: np.random.Generator
    ) -> list[Uncertainty]:
        return [self.uncertainty(x, pending, rng)]

    def uncertainty(
        self, x: np.ndarray, pending: np.ndarray, rng: np.random.Generator
    ) -> Uncertainty:
        """Of the errors at x, each over its own deviation, once the pending runs are in."""
        seen = np.ascontiguousarray(self.fitted.response.seen(np.vstack([x, pending])))
        scale = self.fitted.deviations[self.column]
        std = np.clip(self.part.std(seen)[:, 0] / scale, 1e-50, 1e50)
        at = Candidates(seen, std**-2.0, len(pending), Nearness.of(self.fitted), _RANK, rng)
        whole = uncertainty_of(self.part, np.array([scale]), at)
        return Uncertainty(
            (whole.features / std[:, None])[: len(x)],
            (whole.noise / std**2)[: len(x)],
            np.ones(len(x)),
        )


class InUnits(Output):
    """In its own units, where its error can take it past what the model's form allows."""

    sign, in_units, threshold = Quantity.sign, Quantity.in_units, Quantity.threshold

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.sign * self._column(self.part.values, x)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        slopes, response = np.zeros(x.shape), self.fitted.response
        slopes[:, response.active] = self.part.gradient(response.seen(x))[:, 0]
        return self.sign * slopes

    def _spread(self, x: np.ndarray) -> np.ndarray:
        return self._column(self.part.std, x)


class Resting(Output):
    """On a floor or a ceiling that no run has passed, and that the fit takes for a bound."""

    is_by_count = True


@dataclass(frozen=True, eq=False)
class Continued(InUnits):
    """It passes through a plateau, and is of use only for its side of the threshold there."""

    plateau: Plateau

    @cached_property
    def part(self) -> Posterior:
        return self.plateau.margin


def compared_with(y: float, fitted: Fitted, column: int) -> Output:
    """The output's lower tail. What the user declared of its range can rule out a threshold, but a
    logarithm or a floor that the fit only guessed at cannot.
    """
    if plateau := plateau_at(y, fitted, column):
        return Continued(fitted, column, False, plateau)
    transform, (low, high) = fitted.settings.options(column)
    output, is_declared = Output(fitted, column, False), transform == "log" or not low <= y < high
    ends = np.array(output.part.bounds or (np.nan,))
    is_plateau = np.isin(
        ends[np.abs(ends - y) <= np.spacing(abs(y))], fitted.runs.y[:, column]
    ).any()
    if is_declared or np.isfinite(output.threshold(y)):
        return output
    return (Resting if is_plateau else InUnits)(fitted, column, False)
