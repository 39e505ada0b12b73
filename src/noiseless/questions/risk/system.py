"""Several ways to fail, as one margin whose parts each keep their own model and error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ...model.fitted import Fitted
from ...sampling.uncertainty import Uncertainty
from ..output import Output, Quantity, compared_with
from .event import Mode

_ENDLESS = 1e30  # the margin of a mode that the model's form rules out


@dataclass(frozen=True, eq=False)
class JoinedModes(Quantity):
    """The least of the modes' margins or, if all must fail, the greatest. It fails at zero or less.

    Each margin is in its output's standard deviations, which sets no sign and so no probability.
    """

    modes: tuple[tuple[Output, float], ...]  # each fails at or below its threshold
    is_series: bool
    upper: bool = False

    @property
    def fitted(self) -> Fitted:
        return self.modes[0][0].fitted

    @property
    def name(self) -> str:
        return f"the {'least' if self.is_series else 'greatest'} margin"

    @property
    def cost(self) -> float:
        return sum(output.cost for output, _ in self.modes)

    @cached_property
    def _units(self) -> np.ndarray:
        return np.array([output.values_at_runs.std() or 1.0 for output, _ in self.modes])

    def _margins(self, x: np.ndarray) -> np.ndarray:
        margins = np.column_stack([output.values(x) - z for output, z in self.modes]) / self._units
        return margins.clip(-_ENDLESS, _ENDLESS) * self.sign

    @property
    def _is_least(self) -> bool:
        return self.is_series != self.upper

    def values(self, x: np.ndarray) -> np.ndarray:
        return (np.min if self._is_least else np.max)(self._margins(x), axis=1)

    def conditions(self, x: np.ndarray) -> np.ndarray:
        return super().conditions(x) if self._is_least else self._margins(x)

    def _deciding(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mode whose error could most easily change the outcome, and the joint spread.

        That need not be the mode with the least margin, and the spread is scaled to match.
        """
        margins = self._margins(x)
        spreads = np.column_stack([output.spread(x) for output, _ in self.modes]) / self._units
        pick = np.argmin if self._is_least else np.argmax
        rows, mode = np.arange(len(x)), pick(margins / spreads, axis=1)
        own, joint = margins[rows, mode], margins[rows, pick(margins, axis=1)]
        ratio = np.divide(joint, own, np.ones(len(x)), where=own != 0)
        return mode, spreads[rows, mode] * ratio.clip(1e-50)

    def spread(self, x: np.ndarray) -> np.ndarray:
        return self._deciding(x)[1]

    def uncertainties(
        self, x: np.ndarray, pending: np.ndarray, rng: np.random.Generator
    ) -> list[Uncertainty]:
        """Each counts where its mode decides. A run anywhere tells of them all."""
        mode = self._deciding(x)[0]
        return [
            replace(self.modes[k][0].uncertainty(x, pending, rng), weights=1.0 * (mode == k))
            for k in np.unique(mode)
        ]

    @property
    def branches(self) -> Sequence[Quantity]:
        return [replace(self, modes=(each,)) for each in self.modes] if self._is_least else [self]


def margin_of(fitted: Fitted, modes: Sequence[Mode], when: str | None) -> tuple[Quantity, float]:
    """A quantity, and in its own units the threshold past which its low tail is the event."""
    outputs = [
        replace(compared_with(mode.threshold, fitted, mode.output), upper=mode.above)
        for mode in modes
    ]
    if len(modes) == 1:
        return outputs[0], modes[0].threshold
    pairs = zip(outputs, modes, strict=True)
    return JoinedModes(tuple((o, o.threshold(m.threshold)) for o, m in pairs), when == "any"), 0.0
