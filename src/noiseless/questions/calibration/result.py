"""What `calibrate` returns."""

from dataclasses import asdict, dataclass
from math import isnan
from typing import Any

import numpy as np

from ...arguments import number
from ...data.coding import by_input, decode
from ...data.conditions import Conditions, blanked, idle
from ...data.fields import Abscissa
from ...data.inputs import Input
from ...expansions.base import rms
from ...wording import aligned, counted, digits, wrapped
from ..ending import Ending
from .mcmc import Convergence
from .modes import Answer
from .posterior import LEAST_P_VALUE
from .prior import Prior

_MOST_PRINTED = 5  # answers, or levels


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Ending):
    """The inputs that explain some measurements, and how well those fix them.

    `surrogate` is the model that was calibrated.
    """

    inputs: tuple[str, ...]
    kinds: tuple[Input, ...]
    partly_idle: Conditions  # the inputs that apply at some levels only
    coded: np.ndarray  # `samples`, with each level as its code, and no blanks
    pieces: np.ndarray  # (k,): the answer to which each draw belongs
    answers: tuple[Answer, ...]  # the one with the greatest share first
    unfixed: tuple[str, ...]  # inputs that keep over half the spread of their prior
    conditions: tuple[str, ...]  # fixed inputs that differ between tests; x has the first test's
    outputs: tuple[str, ...]  # what each measurement is of. The next six have an entry for each
    columns: np.ndarray  # the position of that output in the model
    abscissa: Abscissa | None  # if they lie along a curve
    measured: np.ndarray
    sigma: np.ndarray
    predicted: np.ndarray  # at x
    model_error: np.ndarray  # an estimate of the standard deviation of that prediction
    p_value: float  # the chance of so poor a fit, if some inputs of the domain are the true ones
    convergence: Convergence
    prior: Prior
    warnings: tuple[str, ...] = ()  # why the result cannot be used as it stands
    notes: tuple[str, ...] = ()

    @property
    def x(self) -> np.ndarray:
        """The likeliest inputs, (d,)."""
        return self.answers[0].x

    @property
    def samples(self) -> np.ndarray:
        """Draws from the posterior, (k, d). With a category, it is an array of objects."""
        return decode(self.blanked, self.kinds)

    @property
    def blanked(self) -> np.ndarray:
        """`coded`, with NaN where an input does not apply."""
        return blanked(self.coded, self.partly_idle)

    @property
    def chances(self) -> dict[str, dict[Any, float]]:
        """The probability of each level of each category."""
        return {
            name: {level: float(np.mean(codes == k)) for k, level in enumerate(kind.levels)}
            for name, kind, codes in zip(self.inputs, self.kinds, self.blanked.T, strict=True)
            if kind.levels
        }

    def unwrap(self, coded: np.ndarray) -> np.ndarray:
        """The points, with each angle taken within half a turn of its likeliest value."""
        x, points = self.answers[0].coded, coded.copy()
        for k, kind in enumerate(self.kinds):
            if kind.period:
                points[:, k] -= kind.period * np.round((points[:, k] - x[k]) / kind.period)
        return points

    @property
    def chi_squared(self) -> float:
        """The misfit at x, given the noise and the model's error."""
        return self.answers[0].chi_squared

    @property
    def fits(self) -> bool:
        """Whether any inputs explain the measurements: `p_value` is at least 0.001."""
        return self.p_value >= LEAST_P_VALUE

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), each (d,), between which each input lies with this probability.

        An angle's interval may pass the end of its turn. A category's is NaN; see `chances`.
        Each is of the draws at which its input applies.
        """
        tail = (1 - number(level, "level", 0, 1)) / 2
        draws = self.unwrap(self.blanked)
        has_ends = np.isfinite(draws).any(axis=0) & [not kind.levels for kind in self.kinds]
        low, high = ends = np.full((2, len(self.kinds)), np.nan)
        ends[:, has_ends] = np.nanquantile(
            draws[:, has_ends], [tail, 1 - tail], axis=0, method="inverted_cdf"
        )
        return low, high

    def to_dict(self) -> dict[str, Any]:
        """Plain data, for JSON: all but the draws."""
        low, high = (
            {
                name: end
                for name, end in zip(self.inputs, ends.tolist(), strict=True)
                if not isnan(end)
            }
            for ends in self.interval()
        )
        answers = [
            {"x": by_input(blanked(each.coded, self.partly_idle), self.kinds, self.inputs)}
            | {"share": each.share, "chi_squared": each.chi_squared}
            for each in self.answers
        ]
        arrays = ("columns", "measured", "sigma", "predicted", "model_error")
        return {
            "question": "calibration",
            "x": answers[0]["x"],
            "low": low,
            "high": high,
            "level": 0.95,
            "chances": {
                name: {str(level): chance for level, chance in chances.items()}
                for name, chances in self.chances.items()
            },
            "fits": self.fits,
            "chi_squared": self.chi_squared,
            "p_value": self.p_value,
            "conditions": list(self.conditions),
            "unfixed": list(self.unfixed),
            "answers": answers,
            "outputs": list(self.outputs),
            **{name: getattr(self, name).tolist() for name in arrays},
            "convergence": asdict(self.convergence),
            "warnings": list(self.warnings),
            "notes": list(self.notes),
            **(self._ending if self.reason else {}),
        }

    def __str__(self) -> str:
        check, misses = self.convergence, (self.measured - self.predicted) / self.sigma
        lines = [
            f"{'Calibrated' if self.fits else 'No fit'} to "
            f"{counted(len(self.outputs), 'measurement')}, with {self.prior.words} as the prior",
            *aligned(self._input_rows()),
            f"  chi-squared {self.chi_squared:.3g} (p = {self.p_value:.2g}); the RMS miss is "
            f"{rms(misses):.2g} times sigma",
            f"  {counted(len(self.samples), 'draw')} from chains worth {check.effective:,} "
            f"independent ones; R-hat {check.r_hat:.3f}",
        ]
        if len(self.answers) > 1:
            lines += ["", f"There are {len(self.answers)} separate answers:"]
            lines += aligned(self._answer_rows())
        remarks = [wrapped("", self._ending_in_words)] if self.reason else []
        remarks += [wrapped("Warning: ", each) for each in self.warnings]
        remarks += [wrapped("Note: ", each) for each in self.notes]
        return "\n\n".join(["\n".join(lines), *remarks])

    def __repr__(self) -> str:
        return str(self)

    def _input_rows(self) -> list[list[str]]:
        rows, (low, high) = [["input", "likeliest", "95% interval", ""]], self.interval()
        for k, name in enumerate(self.inputs):
            ends = "" if isnan(low[k]) else f"{self._shown(k, low[k])} to {self._shown(k, high[k])}"
            if chances := self.chances.get(name):
                likely = sorted(chances.items(), key=lambda item: -item[1])[:_MOST_PRINTED]
                ends = ", ".join(f"{level} {chance:.0%}" for level, chance in likely if chance)
            remark = "not fixed by the data" if name in self.unfixed else ""
            likeliest = self._entry(k, self.answers[0])
            likeliest = "as in each test" if name in self.conditions else likeliest
            rows.append([name, likeliest, ends if k in self.prior.free else "held", remark])
        return rows

    def _answer_rows(self) -> list[list[str]]:
        answers = self.answers[:_MOST_PRINTED]
        return [
            ["share", *(f"{each.share:.0%}" for each in answers)],
            *([self.inputs[k], *(self._entry(k, a) for a in answers)] for k in self.prior.free),
            ["chi-squared", *(f"{each.chi_squared:.3g}" for each in answers)],
        ]

    def _entry(self, k: int, answer: Answer) -> str:
        is_idle = idle(answer.coded, self.partly_idle)[k]
        return "does not apply" if is_idle else self._shown(k, answer.coded[k])

    def _shown(self, k: int, value: float) -> str:
        """To about two digits of the width of the first answer."""
        if not self.kinds[k].is_continuous:
            return self.kinds[k].spelled(value)
        width = np.ptp(self.unwrap(self.coded)[self.pieces == self.pieces.min(), k])
        return f"{value:.{digits(value, width / 10)}g}"
