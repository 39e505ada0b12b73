"""What `moments` and `sobol` return."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..wording import counted

_MOST_PRINTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The surrogate's mean and variance over a domain: numbers, or (m,) if y had columns.

    The errors are estimates, and are those of integration alone. They leave out the surrogate's
    own error, which is `model_error` standard deviations by estimate.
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

    def __str__(self) -> str:
        shown = range(min(len(self.outputs), _MOST_PRINTED))
        blocks = ["\n".join(self._describe(k)) for k in shown]
        if rest := len(self.outputs) - len(shown):
            blocks.append(f"And {counted(rest, 'more output')}.")
        blocks += [textwrap.fill(f"Note: {note}", 100) for note in self.notes]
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
            f"{self.outputs[k]} over {self.domain}: mean {mean:.8g} ± {mean_error:.0e}, "
            f"variance {variance:.8g} ± {variance_error:.0e}",
            textwrap.fill(f"by {method}", 100, initial_indent="  ", subsequent_indent="  "),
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
        """The largest estimated error of integration among each output's indices."""
        return np.maximum(self.first_error, self.total_error).max(axis=-1)

    def _describe(self, k: int) -> list[str]:
        first, total = np.atleast_2d(self.first)[k], np.atleast_2d(self.total)[k]
        error, model_error = np.atleast_1d(self.error)[k], np.atleast_1d(self.model_error)[k]
        places = int(np.clip(1 - np.log10(np.nan_to_num(error + model_error) + 1e-16), 3, 10))
        width, column = max(map(len, ["input", *self.inputs])), places + 4
        lines = [f"  {'input':{width}}{'first':>{column}}{'total':>{column}}"]
        lines += [
            f"  {self.inputs[j]:{width}}{first[j]:{column}.{places}f}{total[j]:{column}.{places}f}"
            for j in np.argsort(-total, kind="stable")
        ]
        lines.append(
            f"  estimated errors: {error:.0e} from integration; "
            f"up to about {2 * model_error:.0e} from the surrogate"
        )
        return [*super()._describe(k), *lines]
