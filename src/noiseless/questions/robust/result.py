"""What `minimize` and `maximize` return when some inputs are noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...wording import listed
from ..optimum.result import Optimum
from ..risk.result import Probability


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RobustOptimum(Optimum):
    """The best design over the noise. It is a prediction, even from a campaign.

    `x` and `design` have only the inputs that are chosen. `value` and `y` are means over the noise,
    and `interval` is estimated to hold the simulation's mean at 95%.

    Attributes:
        noise: The inputs that vary.
        risk: How often each limit may fail; None if the limits are on the means.
        risks: With a risk, the `Probability` that each limit fails, by output.
    """

    noise: tuple[str, ...]
    risk: float | None
    risks: dict[str, Probability]
    _is_feasible: bool

    @property
    def feasible(self) -> bool:
        return self._is_feasible

    @property
    def chance(self) -> float:
        """With a risk, a lower estimate of the chance that one run there meets every limit."""
        if self.risk is None:
            return super().chance
        return max(1 - sum(each.value for each in self.risks.values()) - self.failure_chance, 0)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"noise": list(self.noise), "risk": self.risk}

    def _limits(self) -> list[dict[str, Any]]:
        limits = super()._limits()
        for limit in limits if self.risks else ():
            own = self.risks[limit["output"]]
            limit |= {"chance": 1 - own.value, "fails": [own.value, own.low, own.high]}
        return limits

    @property
    def _subject(self) -> str:
        return f"mean of {self.objective} over {listed(self.noise, 6)}"

    def _standing(self, limit: dict[str, Any]) -> str:
        if "fails" not in limit:
            return f"in the mean {super()._standing(limit)}"
        value, low, high = np.char.mod("%.3g", limit["fails"])
        return f"it fails with a chance of {value} (95%: {low} to {high}), of {self.risk:g} allowed"
