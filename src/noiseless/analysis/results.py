"""What `moments` and `sobol` return."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..wording import aligned, counted, digits, wrapped

_MOST_PRINTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The mean and variance over a domain: numbers, or (m,) if y had columns.

    The errors are estimates of how far the simulation's figures may lie from these. They add the
    surrogate's own error, of `model_error` standard deviations, to that of integration.
    `of_surrogate` holds the same figures with the errors of integration alone.
    """

    outputs: tuple[str, ...]
    mean: Any
    variance: Any
    mean_error: Any
    variance_error: Any
    model_error: Any
    method: Any  # in words; one for each output if there are several
    domain: str  # in words
    notes: tuple[str, ...]  # where the domain is not the region of the runs
    of_surrogate: Any = field(default=None, kw_only=True)

    @np.errstate(over="ignore")
    def allowing_for(self, rmse: Any) -> Self:
        """With errors that hold for any function within this RMSE of the surrogate.

        Its mean and its standard deviation each differ by no more than that.
        """
        # Capped, so that an RMSE of zero adds nothing to a variance that has overflowed.
        deviation = np.sqrt(np.minimum(self.variance, np.finfo(float).max))
        return replace(
            self,
            mean_error=self.mean_error + rmse,
            variance_error=self.variance_error + rmse * (2 * deviation + rmse),
            of_surrogate=self,
        )

    def __str__(self) -> str:
        shown = range(min(len(self.outputs), _MOST_PRINTED))
        blocks = ["\n".join(self._describe(k)) for k in shown]
        if rest := len(self.outputs) - len(shown):
            blocks.append(f"And {counted(rest, 'more output')}.")
        blocks += [wrapped("Note: ", note) for note in self.notes]
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return str(self)

    def _describe(self, k: int) -> list[str]:
        mean, variance, mean_error, variance_error, method = (
            np.atleast_1d(each)[k]
            for each in (
                self.mean,
                self.variance,
                self.mean_error,
                self.variance_error,
                self.method,
            )
        )
        return [
            f"{self.outputs[k]} over {self.domain}: mean {_with_error(mean, mean_error)}, "
            f"variance {_with_error(variance, variance_error)}",
            wrapped("  ", f"by {method}"),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Sobol(Moments):
    """Sobol indices, (d,), or (m, d) if y had columns, and the moments that they divide.

    `first` is the share of the variance that an input explains alone, and `total` the share that
    it has any part in. An output that does not vary has indices of zero.
    """

    inputs: tuple[str, ...]
    first: np.ndarray
    total: np.ndarray
    first_error: np.ndarray
    total_error: np.ndarray

    @property
    def error(self) -> Any:
        """The largest estimated error among each output's indices."""
        return np.maximum(self.first_error, self.total_error).max(axis=-1)

    @np.errstate(divide="ignore", over="ignore", invalid="ignore")
    def allowing_for(self, rmse: Any) -> Self:
        """An index is the squared sine of the angle between the centred output and a subspace.

        An error of r standard deviations turns the output by at most arcsin(r).
        """
        ratio = np.where(rmse > 0, rmse / np.sqrt(self.variance), 0)
        turn = np.arcsin(np.fmin(ratio, 1))[..., None]

        def widened(shares: np.ndarray, errors: np.ndarray) -> np.ndarray:
            angle = np.arcsin(np.sqrt(shares))
            ends = np.sin(np.clip([angle - turn, angle + turn], 0, np.pi / 2)) ** 2
            return np.minimum(errors + np.abs(ends - np.sin(angle) ** 2).max(axis=0), 1)

        return replace(
            super().allowing_for(rmse),
            first_error=widened(self.first, self.first_error),
            total_error=widened(self.total, self.total_error),
        )

    def _describe(self, k: int) -> list[str]:
        first, total = np.atleast_2d(self.first)[k], np.atleast_2d(self.total)[k]
        error, integration = (np.atleast_1d(e.error)[k] for e in (self, self.of_surrogate or self))
        places = int(np.clip(1 - np.log10(np.nan_to_num(error) + 1e-16), 3, 10))
        rows = [
            [self.inputs[j], f"{first[j]:.{places}f}", f"{total[j]:.{places}f}"]
            for j in np.argsort(-total, kind="stable")
        ]
        lines = aligned([["input", "first", "total"], *rows])
        lines.append(
            f"  each within about {error:.0e}, of which {integration:.0e} is from integration"
        )
        return [*super()._describe(k), *lines]


def _with_error(value: float, error: float) -> str:
    return f"{value:.{digits(value, error)}g} ± {error:.0e}"
