"""The scale on which an output is fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..compute.expression import Expression, Term, maximum, minimum

_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True)
class Transform:
    """z = y if `unit` is 0. Otherwise z = log(t / (1 - t / span)), with t = (y - origin) / unit.

    So y keeps to one side of the origin, which a negative unit puts above it, and with a finite
    span it stays short of a second pole. If it is `odd`, z = asinh(t), which is a logarithm far to
    either side of the origin, and passes through it.
    """

    unit: float = 0.0
    origin: float = 0.0
    span: float = np.inf
    odd: bool = False
    lowest: float = -np.inf  # the z of the run nearest the origin, if that pole is only a guess
    highest: float = np.inf  # and of the run nearest the second pole

    @classmethod
    def between(cls, origin: float, far: float, y: np.ndarray) -> "Transform":
        """With poles that are guessed from the runs y. The far one may be infinite."""
        unit = float(np.quantile(y, 0.5, method="lower") - origin)
        plain = cls(unit, float(origin), float(abs((far - origin) / unit)))
        z = plain.forward(y)
        highest = float(z.max()) if np.isfinite(far) else np.inf
        return replace(plain, lowest=float(z.min()), highest=highest)

    @property
    def name(self) -> str:
        if self.odd:
            return "asinh"
        if self.span < np.inf:
            return "logit"
        return "shifted log" if self.origin else "log" if self.unit else "none"

    @property
    def words(self) -> str:
        if self.odd:
            return f", fitted to the asinh of the output over {self.unit:.4g}"
        if self.span < np.inf:
            far = self.origin + self.unit * self.span
            return f", fitted on a scale that levels off towards {self.origin:.4g} and {far:.4g}"
        if self.origin:
            return f", fitted to the logarithm of the output's distance from {self.origin:.4g}"
        return ", fitted to the logarithm of the output" if self.unit else ""

    @property
    def ceiling(self) -> float:
        """The z at which `back` stops growing, short of overflow."""
        return min(
            _LARGEST_EXPONENT - max(float(np.log(abs(self.unit))), 0), 40 + np.log(self.span)
        )

    def forward(self, y: np.ndarray) -> np.ndarray:
        if not self.unit:
            return y
        t = (y - self.origin) / self.unit
        return np.arcsinh(t) if self.odd else np.log(t) - np.log1p(-t / self.span)

    def back(self, z: np.ndarray) -> np.ndarray:
        return self._of_odds(self._odds(z)) if self.unit else z

    def formula(self, z: Expression) -> Expression:
        """`back` of a symbol."""
        return self._of_odds(self._odds_formula(z)) if self.unit else z

    def slope(self, z: np.ndarray) -> np.ndarray:
        """dy / dz."""
        return self._rate(self._odds(z)) if self.unit else np.ones_like(z)

    def slope_formula(self, z: Expression) -> Term:
        return self._rate(self._odds_formula(z)) if self.unit else 1.0

    def stretch(self, z: np.ndarray) -> np.ndarray:
        """The slope at which an error in z counts in y.

        The true one vanishes at a pole, and a model that ran into a guessed pole would be certain
        of it. So past the runs this stays as it is at the last of them.
        """
        return self.slope(np.clip(z, self.lowest, self.highest))

    def stretch_formula(self, z: Expression) -> Term:
        z = maximum(z, self.lowest) if self.lowest > -np.inf else z
        return self.slope_formula(minimum(z, self.highest) if self.highest < np.inf else z)

    def _odds(self, z: np.ndarray) -> np.ndarray:
        z = np.minimum(z, self.ceiling)
        return np.exp(np.maximum(z, -self.ceiling) if self.odd else z)

    def _odds_formula(self, z: Expression) -> Expression:
        z = minimum(z, self.ceiling)
        return (maximum(z, -self.ceiling) if self.odd else z).exp()

    def _of_odds(self, odds: Any) -> Any:
        if self.odd:
            return self.origin + self.unit / 2 * (odds - 1 / odds)
        return self.origin + self.unit * (
            odds / (1 + odds / self.span) if self.span < np.inf else odds
        )

    def _rate(self, odds: Any) -> Any:
        if self.odd:
            return self.unit / 2 * (odds + 1 / odds)
        return self.unit * odds / (1 + odds / self.span) ** 2
